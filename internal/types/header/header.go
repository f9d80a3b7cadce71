// Package header writes a C header whose types have the sizes and offsets of
// those in a graph.
//
// A graph says where each member is, but not why: it has no packing, and from CTF
// no alignment. So each struct is laid out here as the target's compiler would do
// it, and gets padding, or is packed, only if that comes out differently.
//
// The steps are to find what the roots need (needs.go), to name it (names.go),
// to order and lay it out (order.go, fields.go, layout.go), and to print it (print.go).
package header

import (
	"bufio"
	"debug/elf"
	"io"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// Symbol is a variable, or a function if its Type is one.
type Symbol struct {
	Name        string
	Type        *ctype.Type
	Local       bool // it cannot be declared extern, so only its types are written
	ThreadLocal bool
}

// Contents is what a header must have. What these need comes with them.
type Contents struct {
	Types   []*ctype.Type
	Symbols []Symbol
	// InUse holds the types that get first choice of a name that several have.
	InUse map[*ctype.Type]bool
	// OtherOrder is the byte order that the target does not use: "big-endian" or "little-endian".
	OtherOrder string
	// PassedOtherwise holds the structs and unions that may not be passed as a C struct of their members is.
	PassedOtherwise map[*ctype.Type]bool
	Assert          bool // end with a _Static_assert for each size and offset
}

type writer struct {
	g          *ctype.Graph
	target     target
	assert     bool
	otherOrder string
	err        error

	passedOtherwise map[*ctype.Type]bool

	nodes   map[*ctype.Type]*node
	reached []*node // in order of discovery
	ordered []*node // each after what it needs
	// voided holds the pointers that are written as void * to break a cycle.
	voided map[*ctype.Type]bool

	tags, ordinary *scope
	blobs          map[uint64]string // the tag of the struct that stands for so many bytes
	assertions     strings.Builder
	// attributes holds those that the header uses, and that a compiler may not know.
	attributes map[string]bool
}

// node is what is known of one struct, union, enum, forward, typedef or function type.
type node struct {
	*ctype.Type
	defined bool // a pointer's target may be only declared
	uses    int  // of an anonymous type: how many declarators would spell it out
	inlined int  // how often it is an anonymous member
	visits  int  // how often its own declarators were counted in uses
	state   [2]visitState

	name        string // empty for a type that is spelt out in place
	enumerators []string

	fields      []field
	packed      bool
	aligned     bool // it needs an attribute to get its Align
	reversed    bool // its numbers have the other byte order
	hasStandIns bool // see passing.go
	embedded    bool // another struct holds it by value
	align       alignment
}

// Write writes the header for a graph that is not a child and knows the size of
// its pointers. A machine of 0 means that the target is not known.
func Write(out io.Writer, g *ctype.Graph, machine elf.Machine, c Contents) error {
	w := &writer{
		g: g, target: targetOf(machine, g.PointerSize()), assert: c.Assert, passedOtherwise: c.PassedOtherwise, otherOrder: c.OtherOrder,
		nodes: map[*ctype.Type]*node{}, voided: map[*ctype.Type]bool{}, blobs: map[uint64]string{},
		attributes: map[string]bool{}, tags: newScope(), ordinary: newScope(),
	}
	externs, omitted := w.chooseExterns(c.Symbols)
	w.reach(c.Types, c.Symbols)
	if w.err != nil {
		return w.err
	}
	w.nameAll(c.InUse)
	w.order()
	var body strings.Builder
	w.printDefinitions(&body)
	w.printExterns(&body, externs, omitted)
	if w.err != nil {
		return w.err
	}
	buffered := bufio.NewWriter(out)
	for _, part := range w.guarded(w.declarations(), body.String(), w.assertions.String()) {
		_, _ = buffered.WriteString(part)
	}
	return buffered.Flush()
}

// chooseExterns runs before any type is named, since a symbol cannot be renamed.
func (w *writer) chooseExterns(symbols []Symbol) (externs []Symbol, omitted int) {
	for _, s := range symbols {
		switch {
		case s.Local, s.Name == "main", w.ordinary.taken[s.Name]:
		case s.Name != identifier(s.Name) || isReserved(s.Name) || isIntrinsic(s.Name) || !w.declarable(s.Type):
			omitted++
		default:
			w.ordinary.claim(s.Name)
			externs = append(externs, s)
		}
	}
	return externs, omitted
}

func (w *writer) node(t *ctype.Type) *node {
	n := w.nodes[t]
	if n == nil {
		n = &node{Type: t}
		w.nodes[t] = n
		w.reached = append(w.reached, n)
	}
	return n
}

func (w *writer) resolved(id ctype.ID) *ctype.Type { return w.g.Type(w.g.Resolve(id)) }

func (w *writer) sized(id ctype.ID) bool {
	_, err := w.g.Size(id)
	return err == nil
}
