package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// nodeOf returns nil for a term that is no function.
func (b *body) nodeOf(t lift.Term) *node {
	switch {
	case t.From >= lift.FirstVar && t.Offset >= -1 && t.Offset <= 1 && t.Stride == 0 && t.Flags&lift.Mangled == 0:
		return b.variable(t.From)
	case t.From == lift.Frame:
		return nil
	}
	switch {
	case t.From == lift.Constant:
		n := b.unsigned(t.Offset)
		id, isFunction := b.FunctionAt(n)
		if !isFunction || !b.mayBeAddress(n, t.Flags&lift.IsAddress != 0) {
			return nil
		}
		value := b.newNode()
		b.take(id, origin{function: b.function, node: value})
		return value
	case t.From >= lift.FirstVar && t.Flags&(lift.Mangled|lift.Summand) == lift.Mangled:
		return b.decoded(t.From)
	case t.From != lift.Hardware:
		return b.summed
	}
	n := b.newNode()
	b.put(n, outside)
	return n
}

// decoded returns a node for arithmetic on a Var. If that may be a function, the result may be any.
func (b *body) decoded(v lift.Var) *node {
	if b.mangled[v] == nil {
		n := b.newNode()
		b.mangled[v] = n
		b.put(n, notCode)
		b.watch(b.variable(v), func(elements set) {
			if len(elements.between(firstFunction, b.firstLocation)) > 0 || elements.holds(encoded) {
				b.put(n, encoded)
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
		b.vars[v] = b.newNode()
		b.later(func() { b.define(v) })
	}
	return b.vars[v]
}

func (b *body) define(v lift.Var) {
	n := b.vars[v]
	switch d := &b.Code.Vars[v]; d.Kind {
	case lift.Union:
		for _, t := range d.Terms {
			if !b.isPadding(t, d.Terms) {
				b.flowInto(t, n)
			}
		}
	case lift.Result:
		b.link(b.resultOfCall(int(d.Index), int(d.Place)), n)
	case lift.Slot:
		if b.mayBeVariable(d.Address.Offset, false) {
			b.load(v, n)
		}
	default:
		b.load(v, n)
	}
}

// isPadding knows a parameter that was pushed only to make room for a struct, one of whose members is among some terms.
func (b *body) isPadding(t lift.Term, terms []lift.Term) bool {
	return slices.ContainsFunc(terms, func(slot lift.Term) bool {
		if t.From < lift.FirstVar || slot.From < lift.FirstVar || b.Code.Vars[t.From].Kind != lift.Parameter || b.Code.Vars[slot.From].Kind != lift.Slot {
			return false
		}
		address := b.Code.Vars[slot.From].Address
		words, _ := b.wordsAt(address)
		return len(words) > 0 && words[0].Member != nil &&
			slices.ContainsFunc(b.Code.Stores, func(s lift.Store) bool { return s.IsPush && s.Address == address && s.Value == t })
	})
}

// loadAsFlow gives a node what the points-to analysis found for a Var. What has no type is only a part of a copy,
// so it gives twins, which are not made loose by being stored again.
func (b *body) loadAsFlow(v lift.Var, to *node, hasType bool) {
	if len(b.viewsOf(v)) > 0 { // it is used as a pointer to data
		b.put(to, notCode)
		return
	}
	isFollowed := false
	for _, in := range b.instances {
		if n := in.vars[v]; n != nil {
			isFollowed = true
			if n.has.tokens()&(both(outside)|both(device)|both(computed)) != 0 {
				isFollowed = false
				break
			}
		}
	}
	if !isFollowed {
		b.put(to, outside)
		return
	}
	e := edge{to, mangle}
	if hasType {
		e.filter = unmangle
	}
	for _, in := range b.instances {
		if n := in.vars[v]; n != nil {
			b.pass(n.has.between(firstFunction, b.firstLocation), e)
			b.noteEdge(n, to)
		}
	}
}
