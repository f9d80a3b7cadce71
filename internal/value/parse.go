package value

import (
	"slices"
	"strings"
)

// The grammar is C's, less the binary operators. So a name in parentheses is a
// type exactly when an operand follows, and parsing needs no types.
//
//	expression = unary ["@" number]
//	unary      = ("*" | "&" | "(" type ")") unary | postfix
//	postfix    = primary {"." word | "->" word | "[" unary "]"}
//	primary    = ["-"] number | {scope ":"} name | "(" expression ")"
//	type       = word {word} {"*"} ["(*)" "[" number "]" {"[" number "]"}]

// Expression is a parsed expression.
type Expression struct {
	text string
	root *node
}

type operator uint8

const (
	opNumber operator = iota
	opVariable
	opMember
	opIndex
	opDereference
	opAddress
	opCast
	opRepeat
)

type node struct {
	op             operator
	operand, index *node
	number         uint64 // opNumber, in two's complement if negative; opRepeat
	negative       bool
	member         string
	variable       reference
	cast           typeName
}

// reference names a symbol, as in "libx.so:table.c:count".
type reference struct {
	scopes []string // each a module, a source file or a function
	name   string
}

func (r reference) String() string {
	name := r.name
	if p := (parser{text: name}); p.symbol() != name || p.err != nil {
		name = "'" + name + "'"
	}
	return strings.Join(append(slices.Clone(r.scopes), name), ":")
}

// typeName is the type of a cast.
type typeName struct {
	words      []string // without qualifiers
	pointers   int
	dimensions []uint64 // if any, the type points to such an array of the above
}

// Parse reads a C expression.
func Parse(text string) (*Expression, error) {
	p := parser{text: text}
	root := p.expression()
	if p.rest() != "" {
		p.expected("'.', '->', '[' or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expression{text: strings.TrimSpace(text), root: root}, nil
}

func (p *parser) expression() *node {
	n := p.unary()
	if p.take("@") {
		return &node{op: opRepeat, operand: n, number: p.count()}
	}
	return n
}

func (p *parser) unary() *node {
	switch {
	case !p.spendOperator():
		return nil
	case p.take("*"):
		return &node{op: opDereference, operand: p.unary()}
	case p.take("&"):
		return &node{op: opAddress, operand: p.unary()}
	case p.atCast():
		return &node{op: opCast, cast: p.typeName(), operand: p.unary()}
	}
	return p.postfix(p.primary())
}

func (p *parser) postfix(n *node) *node {
	for {
		switch {
		case p.take("."):
			n = &node{op: opMember, operand: n, member: p.word("a member's name")}
		case p.take("->"):
			n = &node{op: opMember, operand: &node{op: opDereference, operand: n}, member: p.word("a member's name")}
		case p.take("["):
			n = &node{op: opIndex, operand: n, index: p.unary()}
			p.need("]")
		default:
			return n
		}
		p.spendOperator()
	}
}

func (p *parser) primary() *node {
	if p.take("(") {
		defer p.need(")")
		return p.expression()
	}
	scopes := p.scopes()
	switch {
	case scopes == nil && p.take("-"):
		return &node{op: opNumber, number: -p.number(63), negative: true}
	case scopes == nil && startsWith(p.rest(), isDigit):
		return &node{op: opNumber, number: p.number(64)}
	}
	return &node{op: opVariable, variable: reference{scopes, p.symbol()}}
}

func (p *parser) scopes() (scopes []string) {
	for {
		rest := p.rest()
		n := span(rest, func(c byte) bool { return !isSpace(c) && !strings.ContainsRune(":()[]*&@'>", rune(c)) })
		if n == 0 || !strings.HasPrefix(rest[n:], ":") || strings.HasPrefix(rest[n:], "::") {
			return scopes
		}
		scopes, p.pos = append(scopes, rest[:n]), p.pos+n+1
	}
}

// symbol reads a name, which may be C++'s "space::name", gcc's "name.0", or anything in quotes.
func (p *parser) symbol() string {
	if p.take("'") {
		name := p.run(func(c byte) bool { return c != '\'' })
		if name == "" {
			p.expected("a name")
		}
		p.need("'")
		return name
	}
	name := p.qualifiedWord("a name or a number")
	if after, dotted := strings.CutPrefix(p.text[p.pos:], "."); dotted && startsWith(after, isDigit) {
		p.pos++
		name += "." + p.run(isDigit)
	}
	return name
}

func (p *parser) qualifiedWord(what string) string {
	name := p.word(what)
	for p.take("::") {
		name += "::" + p.word("a name")
	}
	return name
}

// typeWord reads a keyword or the name of a type, which may have a template's arguments or be in quotes.
func (p *parser) typeWord() string {
	if strings.HasPrefix(p.rest(), "'") {
		return p.symbol()
	}
	p.take("::")
	name := p.word("a type") + p.templateArguments()
	for p.take("::") {
		name += "::" + p.word("a name") + p.templateArguments()
	}
	return name
}

func (p *parser) templateArguments() string {
	if !strings.HasPrefix(p.rest(), "<") {
		return ""
	}
	depth := 0
	text := p.run(func(c byte) bool {
		switch c {
		case '<':
			depth++
		case '>':
			depth--
		}
		return depth > 0
	})
	p.need(">")
	return text + ">"
}

func startsType(c byte) bool { return isLetter(c) || c == '\'' || c == ':' }

// atCast looks ahead for "(word word", "(word *", "(word (", or "(word)" and an operand.
func (p *parser) atCast() bool {
	ahead := *p
	if !ahead.take("(") || !startsWith(ahead.rest(), startsType) {
		return false
	}
	ahead.typeWord()
	if ahead.take(")") {
		return startsWith(ahead.rest(), func(c byte) bool { return isWordPart(c) || strings.ContainsRune("*&('-", rune(c)) }) && !ahead.take("->")
	}
	return startsWith(ahead.rest(), isLetter) || ahead.take("*") || ahead.take("(")
}

func (p *parser) typeName() (t typeName) {
	p.need("(")
	for p.skipQualifiers(); len(t.words) == 0 || startsWith(p.rest(), isLetter); p.skipQualifiers() {
		t.words = append(t.words, p.typeWord())
	}
	for ; p.take("*") && p.spendOperator(); p.skipQualifiers() {
		t.pointers++
	}
	if p.take("(") {
		p.need("*")
		p.need(")")
		for p.need("["); p.spendOperator(); {
			t.dimensions = append(t.dimensions, p.count())
			p.need("]")
			if !p.take("[") {
				break
			}
		}
	}
	p.need(")")
	return t
}

func (p *parser) skipQualifiers() {
	for {
		rest := p.rest()
		word := rest[:span(rest, isWordPart)]
		if word != "const" && word != "volatile" && word != "restrict" {
			return
		}
		p.pos += len(word)
	}
}
