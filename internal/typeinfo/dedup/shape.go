package dedup

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
)

// Shaper adds units to a Set. Each goroutine needs its own.
type Shaper struct {
	set  *Set
	unit *Unit

	shapes []uint32 // by Ref: the node's own shape
	seenAs []Ref    // by Ref: what stands for the node in other shapes; 0 until known
	stack  []Ref
	shape  []Field
	edges  []Ref
	head   [shapeHeadLen]Field

	previous   uint32   // the last shape seen
	successors []uint32 // by shape: the one that came next last time
}

// NewShaper returns a Shaper that adds to s.
func (s *Set) NewShaper() *Shaper { return &Shaper{set: s} }

// Add makes u the set's unit of that index, and keeps no reference to it. The
// result lists types in the order of the indexes, whenever units are added.
func (s *Shaper) Add(index int, u *Unit) {
	s.unit = u
	s.shapes = make([]uint32, len(u.Nodes))
	s.seenAs = slices.Grow(s.seenAs[:0], len(u.Nodes))[:len(u.Nodes)]
	for i := range u.Nodes {
		s.seenAs[i] = 0
		if u.Nodes[i].isNamedTag() {
			s.seenAs[i] = s.intern(forwardShape(&u.Nodes[i], &s.head)) | open
		}
	}
	s.edges = s.edges[:0]
	for i := range u.Nodes {
		n := &u.Nodes[i]
		if n.Kind == Omitted {
			continue
		}
		if s.shapes[i] == 0 && !s.tryShape(Ref(i)) {
			s.shapeDepthFirst(Ref(i))
		}
		s.keepEdge(n.Ref)
		s.keepEdge(n.Index)
		for _, f := range u.FieldsOf(n) {
			s.keepEdge(f.Type)
		}
	}
	s.set.units[index] = shapedUnit{states: s.shapes, edges: slices.Clone(s.edges), traits: slices.Clone(u.Traits)}
}

// intern first tries the shape that came next the last time. Units include the
// same headers, so that is mostly right, and it spares a hash and a cache miss.
func (s *Shaper) intern(shape string) Ref {
	if missing := int(s.previous) + 1 - len(s.successors); missing > 0 {
		s.successors = append(s.successors, make([]uint32, missing)...)
	}
	next := &s.successors[s.previous]
	if s.set.shapes.text(*next) != shape {
		*next = s.set.shapes.intern(shape)
	}
	s.previous = *next
	return Ref(*next)
}

func (s *Shaper) keepEdge(target Ref) {
	if s.seenAs[target]&open != 0 {
		s.edges = append(s.edges, target)
	}
}

// tryShape gives a node its shape, or pushes the targets that need theirs first.
func (s *Shaper) tryShape(ref Ref) bool {
	n := &s.unit.Nodes[ref]
	if s.seenAs[ref] == 0 {
		s.seenAs[ref] = anyShape // whoever meets this before it is replaced is on a cycle
	}
	first, second := shapeHead(n)
	shape := append(append(s.shape[:0], first, second), s.unit.FieldsOf(n)...)
	s.shape = shape
	var highest Ref
	waiting := len(s.stack)
	for i := range shape {
		target := shape[i].Type
		seenAs := s.seenAs[target]
		if seenAs == 0 && target != 0 {
			s.stack = append(s.stack, target)
		}
		shape[i].Type, highest = seenAs, max(highest, seenAs)
	}
	if len(s.stack) > waiting {
		return false
	}
	number := s.intern(shapeText(shape))
	s.shapes[ref] = uint32(number)
	switch {
	case n.isNamedTag(), highest == anyShape:
	case n.Kind == ctype.Forward:
		s.seenAs[ref] = number | open
	default:
		s.seenAs[ref] = number | highest&open
	}
	return true
}

// shapeDepthFirst works off the targets that tryShape pushed for root, then root.
func (s *Shaper) shapeDepthFirst(root Ref) {
	for len(s.stack) > 0 {
		top := len(s.stack) - 1
		if ref := s.stack[top]; s.shapes[ref] != 0 || s.tryShape(ref) {
			s.stack = s.stack[:top]
		}
	}
	s.tryShape(root)
}
