package ctype

import (
	"fmt"
	"math/bits"
)

// Resolve follows typedefs and qualifiers to the type that they stand for.
func (g *Graph) Resolve(id ID) ID {
	for range g.total() {
		t := g.Type(id)
		if t == nil || (t.Kind != Typedef && !t.Kind.IsQualifier()) {
			break
		}
		id = t.Ref
	}
	return id
}

// Size returns sizeof the type. It fails with [ErrIncomplete] for void, a
// function, a forward and an unknown type, and for a pointer in a graph that
// does not know their size.
func (g *Graph) Size(id ID) (uint64, error) {
	count, overflowed := uint64(1), false
	times := func(n uint64) {
		var high uint64
		high, count = bits.Mul64(count, n)
		overflowed = overflowed || high != 0
	}
	for range g.total() + 1 {
		t, err := g.existing(id)
		if err != nil {
			return 0, err
		}
		switch {
		case t.Kind == Array:
			times(t.Count)
			id = t.Ref
			continue
		case t.Kind == Typedef || t.Kind.IsQualifier():
			id = t.Ref
			continue
		case t.Kind == Pointer && g.pointerSize > 0:
			times(uint64(g.pointerSize))
		case t.Kind == Integer && t.Size > 0, t.Kind == Float, t.Kind.IsTagged():
			times(t.Size)
		default:
			return 0, fmt.Errorf("%s %w", describe(t), ErrIncomplete)
		}
		if overflowed {
			return 0, fmt.Errorf("an array of %s is larger than memory", describe(t))
		}
		return count, nil
	}
	return 0, fmt.Errorf("type %d is made of itself", id&^ChildBase)
}

// Member finds a member of a struct or union, as C does: through typedefs and
// qualifiers, and inside anonymous members. Its Offset counts from the start of
// the type asked for. It fails with [ErrNotFound], with [ErrIncomplete] for a
// forward, or with [ErrAmbiguous] if two C++ base classes, equally near, both
// have the name.
func (g *Graph) Member(id ID, name string) (Member, error) {
	outer, err := g.existing(g.Resolve(id))
	if err != nil {
		return Member{}, err
	}
	if outer.Kind == Forward {
		return Member{}, fmt.Errorf("%s is only declared, so it %w or members", describe(outer), ErrIncomplete)
	}
	// paths counts the ways, up to two, by which a struct is reached at this depth.
	type place struct {
		t      *Type
		offset uint64
		paths  int
	}
	seen := map[*Type]bool{outer: true}
	for level := []place{{outer, 0, 1}}; len(level) > 0; {
		var found Member
		var matches int
		var next []place
		nextIndex := map[*Type]int{}
		for _, p := range level {
			for _, m := range p.t.Members {
				m.Offset += p.offset
				if m.Name != "" {
					if m.Name == name {
						found, matches = m, matches+p.paths
					}
				} else if inner := g.Type(g.Resolve(m.Type)); inner == nil {
					_, err = g.existing(g.Resolve(m.Type))
				} else if i, again := nextIndex[inner]; again {
					next[i].paths = 2
				} else if !seen[inner] {
					seen[inner], nextIndex[inner] = true, len(next)
					next = append(next, place{inner, m.Offset, p.paths})
				}
			}
		}
		switch {
		case matches == 1:
			return found, nil
		case matches > 1:
			return Member{}, fmt.Errorf("member %q of %s %w", name, describe(outer), ErrAmbiguous)
		}
		level = next
	}
	if err != nil {
		return Member{}, err
	}
	return Member{}, fmt.Errorf("member %q of %s %w", name, describe(outer), ErrNotFound)
}

func (g *Graph) existing(id ID) (*Type, error) {
	switch t := g.Type(id); {
	case t != nil:
		return t, nil
	case id != None && g.CanName(id):
		return nil, fmt.Errorf("type %d %w", id, ErrNoParent)
	}
	return nil, fmt.Errorf("type %d %w", id&^ChildBase, ErrNotFound)
}

func describe(t *Type) string {
	if t.Name == "" {
		return "an anonymous " + t.Kind.String()
	}
	if tag := keyOf(t).tag; tag != Unknown {
		return tag.String() + " " + t.Name
	}
	return t.Name
}
