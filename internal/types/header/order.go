package header

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

type visitState uint8

const (
	unseen visitState = iota
	open
	done
)

// frame is a need that is being met, and its own needs that are not yet.
type frame struct {
	need
	rest []need
}

// progress tells the two steps of a typedef apart: being defined, and having a size.
func (n need) progress() *visitState {
	if n.isCompletion() {
		return &n.state[1]
	}
	return &n.state[0]
}

func (n need) isCompletion() bool { return n.Kind == ctype.Typedef && n.complete }

// order puts each definition after those that it needs, and lays it out. Every
// tag is declared before them all, so a pointer to a struct needs nothing.
func (w *writer) order() {
	var stack []frame
	push := func(n need) {
		*n.progress() = open
		if n.isCompletion() {
			stack = append(stack, frame{n, append([]need{{node: n.node}}, w.completion(n.node)...)})
		} else {
			stack = append(stack, frame{n, w.needsOf(n.node)})
		}
	}
	for _, root := range w.reached {
		if root.defined && root.state[0] == unseen {
			push(need{node: root})
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.rest) == 0 {
				w.finish(top.need)
				stack = stack[:len(stack)-1]
				continue
			}
			n := top.rest[0]
			top.rest = top.rest[1:]
			switch {
			case w.voided[n.pointer], cdecl.IsAggregate(n.Type) && n.name != "" && !n.complete:
			case *n.progress() == unseen:
				push(n)
			case *n.progress() == open:
				stack = w.breakCycle(stack, n)
			}
		}
	}
}

func (w *writer) finish(n need) {
	*n.progress() = done
	if n.isCompletion() {
		return
	}
	if cdecl.IsAggregate(n.Type) {
		w.layOut(n.node)
		w.findStandIns(n.node)
	}
	w.ordered = append(w.ordered, n.node)
}

// breakCycle deals with what C++ allows and C does not, such as a struct with a
// pointer to an array of itself. A graph that passed its check has a pointer on
// every cycle. That becomes a void *, and the search goes back to before it.
func (w *writer) breakCycle(stack []frame, closing need) []frame {
	pointer, keep := closing.pointer, len(stack)
	for pointer == nil && keep > 1 {
		keep--
		pointer = stack[keep].pointer
	}
	if pointer != nil {
		w.voided[pointer] = true
	}
	for _, f := range slices.Backward(stack[keep:]) {
		*f.progress() = unseen
	}
	return stack[:keep]
}
