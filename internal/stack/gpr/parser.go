package gpr

import (
	"fmt"
	"strings"
)

// maxNesting is far above any real project's, and keeps a damaged one from exhausting the stack.
const maxNesting = 200

// parser evaluates a project file as it reads it, which the language allows:
// everything is declared before its use.
type parser struct {
	*loader
	project *project
	scope   *scope // the project's, or that of the package being read
	tokens  []token
	last    token
	skipped bool // in an alternative that the scenario does not choose
	nesting int
	// err is the first error. It ends the tokens, so that every loop stops and callers need not check.
	err error
}

func (p *parser) failAt(t token, format string, args ...any) {
	p.stop(fmt.Errorf("%s:%d: %w", p.project.path, t.line, fmt.Errorf(format, args...)))
}

func (p *parser) fail(format string, args ...any) { p.failAt(p.last, format, args...) }

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens, p.skipped = p.tokens[len(p.tokens)-1:], true
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	p.last = p.peek()
	if p.last.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

// sees reports whether a keyword or delimiter comes next.
func (p *parser) sees(text string) bool {
	return p.peek().kind != literal && strings.EqualFold(p.peek().text, text)
}

func (p *parser) take(text string) bool {
	found := p.sees(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	switch {
	case p.take(text):
	case text == ";": // it belongs on the line before
		p.fail("expected \";\" before %s", p.peek())
	default:
		p.failAt(p.peek(), "expected %q, found %s", text, p.peek())
	}
}

func (p *parser) expectKind(kind tokenKind, what string) string {
	if p.peek().kind != kind {
		p.failAt(p.peek(), "expected %s, found %s", what, p.peek())
	}
	return p.next().text
}

func (p *parser) literal() string { return p.expectKind(literal, "a string") }

// identifier returns a name in lower case, since case does not matter.
func (p *parser) identifier() string { return strings.ToLower(p.expectKind(word, "a name")) }

func (p *parser) dottedName() string {
	parts := []string{p.identifier()}
	for p.take(".") {
		parts = append(parts, p.identifier())
	}
	return strings.Join(parts, ".")
}

// nest counts a level of recursion until the function that it returns is called.
func (p *parser) nest() (leave func()) {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail("nested more than %d deep", maxNesting)
	}
	return func() { p.nesting-- }
}
