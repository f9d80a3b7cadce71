package calls

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"text/scanner"
)

// largestSource is the size of the largest file that is read.
const largestSource = 64 << 20

// writtenCall is a name that a parenthesis follows, in the body of a C or C++ function.
type writtenCall struct {
	name                string
	line, column, paren int // the last is a column too
}

// sourceText is a source file. It has no lines if it cannot be read, or is newer than the code.
type sourceText struct {
	text   []byte
	starts []int // of each line
	bodies map[int][]writtenCall
}

func (m *Module) sourceText(path string) *sourceText {
	s := m.sources[path]
	if s != nil {
		return s
	}
	s = &sourceText{bodies: map[int][]writtenCall{}}
	m.sources[path] = s
	code, err := os.Stat(m.path)
	if err != nil {
		return s
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestSource && !info.ModTime().After(code.ModTime()) {
		text, _ := os.ReadFile(path) // with no text, the code alone decides
		s.setText(text)
	}
	return s
}

func (s *sourceText) setText(text []byte) {
	s.text = text
	start := 0
	for line := range bytes.Lines(text) {
		s.starts, start = append(s.starts, start), start+len(line)
	}
}

// callsFrom lists the calls from the first brace at or after a line, up to the brace that closes it. It goes on at least to the last line.
func (s *sourceText) callsFrom(first, last int) []writtenCall {
	calls, isKnown := s.bodies[first]
	if isKnown || first < 1 || first > len(s.starts) {
		return calls
	}
	var in scanner.Scanner
	in.Init(bytes.NewReader(s.text[s.starts[first-1]:]))
	in.Error = func(*scanner.Scanner, string) {} // C's literals are not all Go's
	var word writtenCall
	depth, isInBody := 0, false
	inAssertion := 0 // how many parentheses deep. The build may have left it out.
	for token := in.Scan(); token != scanner.EOF; token = in.Scan() {
		line := first + in.Line - 1
		if isInBody && depth <= 0 && line > last {
			break
		}
		switch {
		case token == scanner.Ident:
			word = writtenCall{name: in.TokenText(), line: line, column: in.Column}
			continue
		case token == '(' && (inAssertion > 0 || strings.Contains(strings.ToLower(word.name), "assert")):
			inAssertion++
		case token == ')' && inAssertion > 0:
			inAssertion--
		case token == ')': // as in (*f)(x)
			continue
		case token == '(' && isInBody && word.name != "" && !isKeyword(word.name):
			word.paren = in.Column
			calls = append(calls, word)
		case token == '{':
			depth, isInBody = depth+1, true
		case token == '}':
			depth--
		}
		word.name = ""
	}
	s.bodies[first] = calls
	return calls
}

func isKeyword(name string) bool {
	return slices.Contains([]string{"if", "for", "while", "switch", "return", "sizeof", "catch"}, name) || strings.HasPrefix(name, "__builtin_expect")
}
