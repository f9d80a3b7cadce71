package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// nodeOf returns nil for a term that is no function.
func (b *body) nodeOf(t lift.Term) *node {
	switch {
	case t.From == lift.Frame:
		return nil
	case t.From == lift.Hardware && t.Offset >= -1 && t.Offset <= 1:
		n := b.newNode()
		b.put(n, outside)
		return n
	case t.From == lift.Constant:
		ids := b.functionsBehind(t)
		if ids == nil {
			return nil
		}
		n := b.newNode()
		for _, id := range ids {
			b.take(id, origin{function: b.function, node: n})
			if t.Flags&lift.Mangled != 0 {
				b.put(b.pieces, b.flow.functionElement(id)|1)
			}
		}
		if t.Stride != 0 {
			b.put(n, encoded)
		}
		return n
	case t.From == lift.Hardware:
		return b.summed
	case t.Offset >= -1 && t.Offset <= 1 && t.Stride == 0 && t.Flags&lift.Mangled == 0: // the Thumb bit may be set or cleared
		return b.variable(t.From)
	case t.Flags&(lift.Mangled|lift.Summand) == lift.Mangled:
		return b.decoded(t.From)
	}
	return b.summed
}

// functionIn returns the function whose address a term is, if it is a constant.
func (t *typedSolver) functionIn(term lift.Term) (graph.ID, bool) {
	n := t.Unsigned(term.Offset)
	if term.From != lift.Constant || !t.mayBeAddress(n, term.Flags&lift.IsAddress != 0) {
		return 0, false
	}
	return t.FunctionAt(n)
}

// decoded returns a node for arithmetic on a Var. If a function was followed to that, or it was lost, the result may be any.
func (b *body) decoded(v lift.Var) *node {
	if b.mangled[v] == nil {
		n := b.newNode()
		b.mangled[v] = n
		b.put(n, notCode)
		b.link(b.pieces, n)
		b.watch(b.variable(v), func(elements set) {
			if elements.holds(encoded) {
				b.put(n, encoded)
			}
			if elements.tokens()&(both(outside)|both(someNumber)) != 0 {
				b.put(n, someNumber)
			}
		})
		b.noteEdge(b.variable(v), n)
		b.watch(b.variable(v), func(elements set) {
			functions := elements.between(firstFunction, b.firstLocation)
			b.pass(functions, edge{n, mangle})
			for _, c := range functions {
				if followed := c.bits & plainBits; followed != 0 {
					b.put(n, encoded)
					b.add(b.pieces, chunk{c.index, followed << 1})
				}
			}
		})
	}
	return b.mangled[v]
}

func (b *body) flowInto(t lift.Term, to *node) {
	if from := b.nodeOf(t); from != nil {
		b.link(from, to)
	}
}

func (b *body) variable(v lift.Var) *node {
	if b.vars[v] == nil {
		n := b.newVariable(v)
		b.later(func() { b.define(v, n) })
	}
	return b.vars[v]
}

// newVariable makes the node of a Var, and returns where its values go in. They are sifted if it is declared with a prototype.
func (b *body) newVariable(v lift.Var) *node {
	n := b.newNode()
	b.vars[v] = n
	if b.prototypes[v] == nil {
		return n
	}
	in := b.newNode()
	b.admit(in, n, b.prototypes[v])
	return in
}

func (b *body) define(v lift.Var, n *node) {
	switch d := &b.Code.Vars[v]; d.Kind {
	case lift.Union:
		for _, t := range d.Terms {
			if !b.isPadding(t, d.Terms) {
				b.flowInto(t, n)
			}
		}
	case lift.Result:
		b.link(b.callResults[d.Index][d.Place], n)
	case lift.Slot:
		// A slot that the function does not write itself cannot be where it keeps a register.
		isOwn := func(s lift.Store) bool { return s.IsDirect && s.Address.Offset == d.Address.Offset }
		if b.mayBeVariable(d.Address.Offset, false) || (d.Address.Offset < 0 && !slices.ContainsFunc(b.Code.Stores, isOwn)) {
			b.load(v, n)
		}
	default:
		b.load(v, n)
	}
}

// isPadding knows a parameter that was pushed only to make room for a struct, one of whose members is among some terms.
func (b *body) isPadding(t lift.Term, terms []lift.Term) bool {
	return b.isOfKind(t, lift.Parameter) && slices.ContainsFunc(terms, func(slot lift.Term) bool {
		if !b.isOfKind(slot, lift.Slot) {
			return false
		}
		address := b.Code.Vars[slot.From].Address
		words, _ := b.wordsAt(address)
		return slices.ContainsFunc(words, isMember) &&
			slices.ContainsFunc(b.Code.Stores, func(s lift.Store) bool { return s.IsPush && s.Address == address && s.Value == t })
	})
}

func (f *function) isOfKind(t lift.Term, kind lift.Kind) bool {
	return t.From >= lift.FirstVar && f.Code.Vars[t.From].Kind == kind
}

// loadAsFlow gives a node what the points-to analysis found for a Var.
func (b *body) loadAsFlow(v lift.Var, to *node, hasType bool) {
	if len(b.viewsOf(v)) > 0 && b.prototypes[v] == nil { // it is used as a pointer to data
		b.put(to, notCode)
		return
	}
	if !b.hasFlow {
		b.afterFlow = append(b.afterFlow, func() { b.loadAsFlow(v, to, hasType) })
		return
	}
	var found []*node
	for _, in := range b.instances {
		if n := in.vars[v]; n != nil {
			found = append(found, n)
		}
	}
	isLost := func(n *node) bool { return n.has.tokens()&(both(outside)|both(device)|both(computed)) != 0 }
	if found == nil || slices.ContainsFunc(found, isLost) {
		b.put(to, outside)
		return
	}
	e := edge{to, unmangle}
	if !hasType && b.isCopied(v) {
		e.filter = mangle
	}
	for _, n := range found {
		b.pass(n.has.between(firstFunction, b.firstLocation), e)
		b.noteEdge(n, to)
	}
}

// isCopied reports whether a load seems to be part of the copy of a struct, which leaves each function in the member that it was in.
func (b *body) isCopied(v lift.Var) bool {
	from := b.Code.Vars[v].Address
	return from.From != lift.Constant && slices.ContainsFunc(b.Code.Stores, func(s lift.Store) bool {
		return s.Value.From == v && !s.IsDirect && (s.Address.Offset == from.Offset || (s.Address.Stride != 0 && from.Stride != 0))
	})
}
