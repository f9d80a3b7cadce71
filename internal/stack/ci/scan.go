package ci

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner splits a text into words, strings and punctuation. What it returns shares the text.
type scanner struct {
	*File
	at int
}

// skipSpace passes over comments too, and over the zeros with which a linker may pad a section.
func (s *scanner) skipSpace() {
	for s.at < len(s.text) {
		switch rest := s.text[s.at:]; {
		case rest[0] == ' ' || rest[0] == 0 || ('\t' <= rest[0] && rest[0] <= '\r'):
			s.at++
		case rest[0] == '#' || strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			s.at += len(comment)
		case rest[0] < utf8.RuneSelf:
			return
		default:
			r, size := utf8.DecodeRuneInString(rest)
			if !unicode.IsSpace(r) && r != '\ufeff' {
				return
			}
			s.at += size
		}
	}
}

func (s *scanner) atEnd() bool {
	s.skipSpace()
	return s.at == len(s.text)
}

func (s *scanner) take(c byte) bool {
	if s.atEnd() || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) word() string {
	s.skipSpace()
	start := s.at
	for s.at < len(s.text) && isWordByte(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

func isWordByte(c byte) bool {
	return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9') || c == '_'
}

// value reads an attribute's value: a word, or a string. GCC escapes nothing in a string.
func (s *scanner) value(key string) (string, error) {
	if !s.take('"') {
		if word := s.word(); word != "" {
			return word, nil
		}
		return "", s.expected("a string in straight double quotes after " + key)
	}
	value, _, closed := strings.Cut(s.text[s.at:], `"`)
	if !closed || (key != "virtuals" && strings.Contains(value, "\n")) {
		return "", s.errorf(s.at, "the %s has no closing quote", key)
	}
	s.at += len(value) + 1
	return strings.TrimSpace(value), nil
}

func (s *scanner) expected(what string) error {
	if s.atEnd() {
		return s.errorf(len(strings.TrimRight(s.text, "\n")), "expected %s, but the text ends", what)
	}
	found, _, _ := strings.Cut(s.text[s.at:min(s.at+24, len(s.text))], "\n")
	return s.errorf(s.at, "expected %s, found %s", what, strconv.Quote(found))
}
