package value

import (
	"fmt"
	"strconv"
	"strings"
)

// maxOperators bounds the depth of an expression, and so of all that walks it.
const maxOperators = 200

// parser reads straight from the text, since a file name is one token only before a colon.
type parser struct {
	text      string
	pos       int
	operators int
	err       error // the first; pos is then at the end
}

// number reads an integer constant of C that fits in so many bits.
func (p *parser) number(bits int) uint64 {
	rest := p.rest()
	token := rest[:span(rest, isWordPart)]
	n, err := strconv.ParseUint(strings.TrimRight(token, "uUlL"), 0, bits)
	if err != nil {
		p.expected(fmt.Sprintf("an integer of at most %d bits", bits))
		return 0
	}
	p.pos += len(token)
	return n
}

func (p *parser) count() uint64 {
	n := p.number(32)
	if n == 0 {
		p.fail("a length must be at least 1")
	}
	return n
}

func (p *parser) word(what string) string {
	if !startsWith(p.rest(), isLetter) {
		p.expected(what)
	}
	return p.run(isWordPart)
}

func (p *parser) spendOperator() bool {
	p.operators++
	if p.operators > maxOperators {
		p.fail(fmt.Sprintf("more than %d operators", maxOperators))
	}
	return p.err == nil
}

// rest skips spaces, and returns what is left.
func (p *parser) rest() string {
	p.run(isSpace)
	return p.text[p.pos:]
}

func (p *parser) run(belongs func(byte) bool) string {
	start := p.pos
	p.pos += span(p.text[start:], belongs)
	return p.text[start:p.pos]
}

func (p *parser) take(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.pos += len(token)
	}
	return found
}

func (p *parser) need(token string) {
	if !p.take(token) {
		p.expected("'" + token + "'")
	}
}

func (p *parser) expected(what string) { p.fail("expected " + what) }

func (p *parser) fail(cause string) {
	if p.err == nil {
		p.err = fmt.Errorf("%.200q: column %d: %s", p.text, p.pos+1, cause)
	}
	p.pos = len(p.text)
}

func span(s string, belongs func(byte) bool) (n int) {
	for n < len(s) && belongs(s[n]) {
		n++
	}
	return n
}

func startsWith(s string, belongs func(byte) bool) bool { return s != "" && belongs(s[0]) }

func isSpace(c byte) bool { return c == ' ' || ('\t' <= c && c <= '\r') }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLetter(c byte) bool {
	return ('a' <= c|0x20 && c|0x20 <= 'z') || c == '_' || c == '$' || c >= 0x80
}
func isWordPart(c byte) bool { return isLetter(c) || isDigit(c) }
