package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// contents returns what a member holds. In a pointer to a function, a value of which nothing is known is any function that fits.
func (t *typedSolver) contents(w members.Word) *node {
	cell := t.cell(w.Member)
	if w.Prototype == nil {
		return cell
	}
	key := fit{cell, w.Prototype}
	if t.fitting[key] == nil {
		n := t.newNode()
		t.fitting[key] = n
		t.filterInto(cell, n, functionsOnly)
		t.watch(cell, func(elements set) {
			if elements.holds(outside) || elements.holds(encoded) {
				t.link(t.thoseThatFit(t.taken, w.Prototype), n)
			}
		})
	}
	return t.fitting[key]
}

type fit struct {
	*node
	prototype *ctype.Type
}

// thoseThatFit returns the functions of a node that are not known to have another prototype than one, which may be nil.
// They are twins, so that they are not made loose by being stored again.
func (t *typedSolver) thoseThatFit(all *node, prototype *ctype.Type) *node {
	key := fit{all, prototype}
	if t.fitting[key] != nil {
		return t.fitting[key]
	}
	n := t.newNode()
	t.fitting[key] = n
	t.noteEdge(all, n)
	t.watch(all, func(elements set) {
		for e := range elements.from(firstFunction).all() {
			if t.fits(t.flow.functionOf(e), prototype) {
				t.put(n, e|1)
			}
		}
	})
	return n
}

func (t *typedSolver) fits(id graph.ID, prototype *ctype.Type) bool {
	d := t.flow.functions[id].Declared
	return prototype == nil || prototype.Variadic || d == nil || len(d.Routines) == 0 ||
		slices.ContainsFunc(d.Routines, func(r typeinfo.Routine) bool { return !r.HasPrototype || t.index.Fits(r.Parameters, prototype) })
}
