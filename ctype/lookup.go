package ctype

import (
	"fmt"
	"slices"
	"strings"
)

// nameKey is a name in one of C's name spaces. The tag is Unknown for typedefs and base types.
type nameKey struct {
	tag  Kind
	name string
}

func keyOf(t *Type) nameKey {
	switch {
	case t.Kind == Forward:
		return nameKey{t.Tag, t.Name}
	case t.Kind.IsTagged():
		return nameKey{t.Kind, t.Name}
	}
	return nameKey{Unknown, t.Name}
}

// Lookup returns the type with a C name such as "size_t", "unsigned long" or
// "struct node". It fails with [ErrNotFound], or with [ErrAmbiguous] if
// different source files gave the name different meanings.
func (g *Graph) Lookup(name string) (ID, error) {
	switch ids := g.LookupAll(name); len(ids) {
	case 0:
		return None, fmt.Errorf("type %q %w", name, ErrNotFound)
	case 1:
		return ids[0], nil
	default:
		return None, fmt.Errorf("type %q %w: it has %d definitions", name, ErrAmbiguous, len(ids))
	}
}

// LookupAll returns every type with a C name, in order of ID. A definition
// hides a forward, a visible type a hidden one, and a child's type its parent's.
func (g *Graph) LookupAll(name string) []ID {
	name = strings.Join(strings.Fields(name), " ")
	key := nameKey{Unknown, name}
	for _, tag := range []Kind{Struct, Union, Enum} {
		if rest, ok := strings.CutPrefix(name, tag.String()+" "); ok {
			key = nameKey{tag, rest}
		}
	}
	ids := g.named(key)
	if len(ids) == 0 {
		return nil
	}
	rank := func(id ID) (rank int) {
		t := g.Type(id)
		for _, better := range []bool{t.Kind != Forward, !t.Hidden, id >= ChildBase} {
			rank <<= 1
			if better {
				rank++
			}
		}
		return rank
	}
	best := rank(slices.MaxFunc(ids, func(a, b ID) int { return rank(a) - rank(b) }))
	return slices.DeleteFunc(ids, func(id ID) bool { return rank(id) != best })
}

// named returns a new slice of the parent's and g's types of one name.
func (g *Graph) named(key nameKey) []ID {
	var ids []ID
	if g.parent != nil {
		ids = g.parent.named(key)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil {
		g.names = map[nameKey][]ID{}
		for id, t := range g.All() {
			isBitField := t.Hidden && (t.IsBitField() || (t.Kind == Integer && t.Ref != None))
			if t.Name != "" && t.Kind != Function && t.Kind != Unknown && !isBitField {
				g.names[keyOf(t)] = append(g.names[keyOf(t)], id)
			}
		}
	}
	return append(ids, g.names[key]...)
}
