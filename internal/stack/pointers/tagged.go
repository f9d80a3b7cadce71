package pointers

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// taggedIn returns the functions whose address, with a tag, a constant may be.
func (l *layout) taggedIn(t lift.Term) []graph.ID {
	n := l.Unsigned(t.Offset)
	if t.From != lift.Constant || !l.mayBeAddress(n, t.Flags&lift.IsAddress != 0) {
		return nil
	}
	return l.Tagged[n]
}

// functionsBehind returns the functions whose address a constant may be, with a tag or with none.
func (t *typedSolver) functionsBehind(term lift.Term) []graph.ID {
	ids := t.taggedIn(term)
	if id, isFunction := t.functionIn(term); isFunction {
		return append(slices.Clip(ids), id)
	}
	return ids
}
