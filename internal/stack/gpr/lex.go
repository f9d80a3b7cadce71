package gpr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	word                // a name, a keyword or a number
	literal
	delimiter
)

type token struct {
	kind tokenKind
	text string // without a literal's quotes
	line int
}

func (t token) String() string {
	if t.kind == endOfFile {
		return "the end of the file"
	}
	return fmt.Sprintf("%q", t.text)
}

// tokenize splits a project file. The last token is its end.
func tokenize(path, text string) (tokens []token, err error) {
	line := 0
	for rest := range strings.Lines(text) {
		line++
		for {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
			if rest == "" || strings.HasPrefix(rest, "--") {
				break
			}
			t := token{line: line}
			t.kind, t.text, rest, err = cutToken(rest)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, line, err)
			}
			tokens = append(tokens, t)
		}
	}
	return append(tokens, token{line: max(line, 1)}), nil
}

func cutToken(s string) (kind tokenKind, text, rest string, err error) {
	r, _ := utf8.DecodeRuneInString(s)
	switch {
	case r == '"':
		return cutLiteral(s)
	case isWordRune(r):
		rest = strings.TrimLeftFunc(s, isWordRune)
		return word, s[:len(s)-len(rest)], rest, nil
	case strings.HasPrefix(s, ":=") || strings.HasPrefix(s, "=>"):
		return delimiter, s[:2], s[2:], nil
	case strings.ContainsRune("();,&.':|", r):
		return delimiter, s[:1], s[1:], nil
	}
	return 0, "", "", fmt.Errorf("unexpected character %q", r)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// cutLiteral reads a string, in which a quote is written twice.
func cutLiteral(s string) (kind tokenKind, text, rest string, err error) {
	for end := 1; end < len(s); end++ {
		if strings.HasPrefix(s[end:], `""`) {
			end++
		} else if s[end] == '"' {
			return literal, strings.ReplaceAll(s[1:end], `""`, `"`), s[end+1:], nil
		}
	}
	return 0, "", "", errors.New("the string has no closing quote")
}
