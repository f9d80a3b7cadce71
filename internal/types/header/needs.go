package header

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// need is a type that must come before the one that has the need.
type need struct {
	*node
	complete bool        // its size is needed, not only its name
	pointer  *ctype.Type // the last pointer on the way to it
	spelt    int         // what it adds to the uses of an anonymous type
	inline   bool        // its members are written in place, as an anonymous member
}

// declarable reports whether C can say what t is. It cannot for an array of
// something without a size, nor pass an array by value, as vectors and the
// stand-ins for types such as _Float16 would have it.
func (w *writer) declarable(t *ctype.Type) bool {
	passable := func(id ctype.ID, isResult bool) bool {
		r := w.resolved(id)
		return r != nil && r.Kind != ctype.Unknown && r.Kind != ctype.Array && r.Kind != ctype.Function &&
			!w.target.isBlob(r) && (isResult || r.Kind != ctype.Integer || r.Size > 0)
	}
	switch {
	case t == nil || t.Kind == ctype.Unknown:
		return false
	case t.Kind == ctype.Array:
		return w.sized(t.Ref)
	case t.Kind == ctype.Function:
		if t.Convention != 0 && t.Convention.Attribute() == "" {
			return false
		}
		for _, id := range t.Params {
			if !passable(id, false) {
				return false
			}
		}
		return passable(t.Ref, true)
	}
	return true
}

// follow adds the need of one declarator.
func (w *writer) follow(needs []need, t *ctype.Type, complete bool, spelt int) []need {
	var pointer *ctype.Type
	for range cdecl.MaxParts {
		switch {
		case !w.declarable(t), t.Kind == ctype.Integer, t.Kind == ctype.Float, w.target.isBlob(t):
			return needs
		case t.Kind == ctype.Pointer:
			pointer, complete = t, false
		case t.Kind == ctype.Array:
			complete = true
		case !t.Kind.IsQualifier():
			return append(needs, need{node: w.node(t), complete: complete, pointer: pointer, spelt: spelt})
		}
		t = w.g.Type(t.Ref)
	}
	return needs // printing will refuse it
}

// needsOf returns what the definition of n needs.
func (w *writer) needsOf(n *node) (needs []need) {
	switch n.Kind {
	case ctype.Typedef:
		return w.follow(nil, w.g.Type(n.Ref), false, 1)
	case ctype.Function:
		// A type spelt out in a prototype could be used nowhere else, so it counts twice and gets a tag.
		n.Refs(func(id *ctype.ID) { needs = w.follow(needs, w.g.Type(*id), false, 2) })
	case ctype.Struct, ctype.Union:
		if n.fields == nil {
			n.fields = w.fieldsOf(n)
			n.reversed = w.settleOrder(n.fields)
		}
		for _, f := range n.fields {
			switch f.form {
			case inline:
				needs = append(needs, need{node: w.node(f.typ), complete: true, inline: true})
			case plain, emptied:
				needs = w.follow(needs, f.typ, true, 1)
			}
		}
	}
	return needs
}

// completion returns what a typedef needs, beyond its definition, to have a size.
func (w *writer) completion(typedef *node) []need {
	if t := w.resolved(typedef.Ref); cdecl.IsAggregate(t) {
		return []need{{node: w.node(t), complete: true}}
	}
	return nil
}

// reach marks what must be defined, and counts the uses of anonymous types.
func (w *writer) reach(types []*ctype.Type, symbols []Symbol) {
	var queue []need
	for _, t := range types {
		queue = append(queue, need{node: w.node(t), complete: true})
	}
	for _, s := range symbols {
		switch {
		case s.Type.Kind == ctype.Function: // a caller needs the sizes of what it passes
			s.Type.Refs(func(id *ctype.ID) { queue = w.follow(queue, w.g.Type(*id), true, 2) })
		case w.ordinary.taken[s.Name] && !s.Local:
			queue = w.follow(queue, s.Type, true, 1)
		default:
			queue = w.follow(queue, s.Type, true, 0)
		}
	}
	for i := 0; i < len(queue) && w.err == nil; i++ {
		n := queue[i]
		n.uses += n.spelt
		if n.Kind == ctype.Typedef && n.complete {
			queue = append(queue, w.completion(n.node)...)
		}
		if cdecl.IsAggregate(n.Type) && n.Name != "" && !n.complete {
			continue
		}
		// A body that is written twice repeats the anonymous types inside it, and
		// more than twice changes nothing.
		n.defined = true
		if n.inline {
			n.inlined++
		}
		bodies := n.inlined
		if n.Name != "" || n.uses > 0 || bodies == 0 {
			bodies++
		}
		for ; n.visits < min(bodies, 2); n.visits++ {
			queue = append(queue, w.needsOf(n.node)...)
		}
	}
}
