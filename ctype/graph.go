package ctype

import (
	"errors"
	"iter"
	"slices"
	"sync"
)

// The causes that callers may want to tell apart, with errors.Is.
var (
	ErrNotFound   = errors.New("not found")
	ErrAmbiguous  = errors.New("is ambiguous")
	ErrIncomplete = errors.New("has no size")
	ErrNoParent   = errors.New("is in the parent, which is not attached")
)

// Graph is a set of types that refer to one another. A child graph holds only
// what its parent lacks, and may refer to the parent's types.
//
// A graph that is no longer being changed is safe for concurrent use.
type Graph struct {
	pointerSize int
	base        ID // None or ChildBase
	parent      *Graph
	types       []Type

	mu    sync.Mutex
	names map[nameKey][]ID // of this graph's own types; built when first needed
}

// New returns an empty graph for a target whose pointers have that many bytes.
// A size of 0 means that it is not known.
func New(pointerSize int) *Graph { return &Graph{pointerSize: pointerSize} }

// NewChild is like [New] for a child graph. Attach its parent with [Graph.SetParent].
func NewChild(pointerSize int) *Graph { return &Graph{pointerSize: pointerSize, base: ChildBase} }

// PointerSize returns the size of a pointer in bytes, or 0 if it is not known.
func (g *Graph) PointerSize() int { return g.pointerSize }

// IsChild reports whether g is a child graph.
func (g *Graph) IsChild() bool { return g.base == ChildBase }

// Parent returns the graph attached by [Graph.SetParent], or nil.
func (g *Graph) Parent() *Graph { return g.parent }

// SetParent attaches a child graph to its parent, which must hold every type
// that the child refers to.
func (g *Graph) SetParent(parent *Graph) error {
	switch {
	case !g.IsChild():
		return errors.New("only a child has a parent")
	case parent.IsChild():
		return errors.New("a child cannot be a parent")
	}
	previous := g.parent
	g.parent = parent
	if err := g.Check(); err != nil {
		g.parent = previous
		return err
	}
	return nil
}

// Len returns the number of g's own types.
func (g *Graph) Len() int { return len(g.types) }

// Last returns the ID of the last type added, or None.
func (g *Graph) Last() ID {
	if len(g.types) == 0 {
		return None
	}
	return g.base + ID(len(g.types))
}

// Grow makes room for n more types.
func (g *Graph) Grow(n int) { g.types = slices.Grow(g.types, n) }

// Add appends a type and returns its ID. It may refer to types not yet added.
func (g *Graph) Add(t Type) ID {
	g.types = append(g.types, t)
	g.names = nil
	return g.Last()
}

// Type returns the type with that ID, or nil if neither g nor its parent has
// one. The pointer is good until the next Add.
func (g *Graph) Type(id ID) *Type {
	if id&ChildBase != g.base {
		if g.parent == nil {
			return nil
		}
		g = g.parent
	}
	if index := uint64(id-g.base) - 1; index < uint64(len(g.types)) {
		return &g.types[index]
	}
	return nil
}

// All yields g's own types in order of ID.
func (g *Graph) All() iter.Seq2[ID, *Type] {
	return func(yield func(ID, *Type) bool) {
		for i := range g.types {
			if !yield(g.base+ID(i+1), &g.types[i]) {
				return
			}
		}
	}
}

// total counts the parent's types too. No chain without a cycle is longer.
func (g *Graph) total() int {
	if g.parent != nil {
		return len(g.types) + len(g.parent.types)
	}
	return len(g.types)
}
