// Package dedup merges the types of many units into one graph in which no two
// are the same.
//
// Two types are the same when they agree in kind, name, size and layout, and
// all that they refer to is the same in turn, however far one follows it. A
// forward is the same as the definition of its name if there is just one.
//
// Types form cycles, so "the same" cannot be computed from the bottom up. It is
// found in two steps.
//
// First each unit, in parallel, gives each type a shape: its contents, with
// every reference replaced by the shape of its target, except that a named
// struct, union or enum counts as a mere forward. That cuts C's cycles. In
//
//	a.c: struct node { struct item *p; };  struct item { int v; };
//	b.c: struct node { struct item *p; };  struct item { long v; };
//
// the two nodes have one shape, and item has two. Types of different shapes
// differ. Types of one shape are the same unless they can reach a name that has
// several shapes, and in real programs few can.
//
// Second, those few are told apart by partition refinement (refine.go), which
// here splits the pointers by their targets and then the nodes by their pointers.
package dedup

import (
	"hash/maphash"
	"unsafe"

	"github.com/innards-dev/innards/ctype"
)

// Set collects units. Its methods other than Merge may be called concurrently.
type Set struct {
	names  interner
	shapes interner
	units  []shapedUnit
}

// shapedUnit is all that is kept of a unit.
type shapedUnit struct {
	// states has the shape of each node, by Ref, or 0 if it has none. Merge
	// replaces some with numbers beyond the shapes; see merger.
	states []uint32
	// edges has the targets of the open references of each node in turn.
	edges  []Ref
	traits []Trait
}

// NewSet returns a set with room for that many units.
func NewSet(units int) *Set {
	s := &Set{units: make([]shapedUnit, units)}
	seed := maphash.MakeSeed()
	s.names.init(seed)
	s.shapes.init(seed)
	return s
}

// Name is a string that is known to a Set. Zero is the empty string. Names are
// numbered from 1 in the order in which they are first seen.
type Name uint32

// Name returns the number of a string, which it copies if it is new.
func (s *Set) Name(text string) Name {
	if text == "" {
		return 0
	}
	return Name(s.names.intern(text))
}

// Text returns the string that a Name stands for.
func (s *Set) Text(name Name) string { return s.names.text(uint32(name)) }

// A shape is a list of Fields: the two below, then the node's own. Its Type
// fields hold shape numbers, with this bit on those that are open: the shape
// alone does not say which type they lead to.
const (
	open Ref = 1 << 31
	// anyShape stands for a type on or above a cycle that no name cuts.
	anyShape = ^Ref(0)

	shapeHeadLen = 2
	reversedBit  = 1 << 16
)

func shapeHead(n *Node) (first, second Field) {
	traits := Name(n.Kind) | Name(n.Detail)<<8 | Name(n.Bits)<<16
	more := uint64(n.BitOffset) | uint64(n.Convention)<<8 | uint64(n.Extras)<<32
	if n.Reversed {
		more |= reversedBit
	}
	return Field{Name: n.Name, Type: n.Ref, Value: n.Size}, Field{Name: traits, Type: n.Index, Value: more}
}

func nodeOf(shape []Field) Node {
	traits, more := shape[1].Name, shape[1].Value
	return Node{
		Kind: ctype.Kind(traits), Detail: uint8(traits >> 8), Bits: uint16(traits >> 16),
		BitOffset: uint8(more), Name: shape[0].Name, Size: shape[0].Value,
		Convention: ctype.Convention(more >> 8), Reversed: more&reversedBit != 0, Extras: uint32(more >> 32),
	}
}

// Field has no padding, so equal shapes have equal bytes.
const fieldSize = int(unsafe.Sizeof(Field{}))

func shapeText(shape []Field) string {
	return unsafe.String((*byte)(unsafe.Pointer(&shape[0])), len(shape)*fieldSize)
}

func (s *Set) shape(number uint32) []Field {
	text := s.shapes.text(number)
	return unsafe.Slice((*Field)(unsafe.Pointer(unsafe.StringData(text))), len(text)/fieldSize)
}

// forwardShape returns the shape of a forward to the named struct, union or enum n.
func forwardShape(n *Node, scratch *[shapeHeadLen]Field) string {
	scratch[0], scratch[1] = shapeHead(&Node{Kind: ctype.Forward, Detail: uint8(n.Kind), Name: n.Name})
	return shapeText(scratch[:])
}
