package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// A walk leaves out the side of a branch that constants rule out. What is there is what a walk of both sides adds.

func (v *taskView) walkBothWays(r *routine) (*frame.Graph, frame.Result) {
	v.describe(&v.walker.function, r)
	v.walker.function.GoesBothWays = true
	return v.walker.GraphOf(&v.walker.function)
}

func (v *taskView) IsRuledOut(id graph.ID, at uint64) bool {
	r := v.routineOf(id)
	if r == nil || !r.result.DecidesBranch || v.Code(id) == nil || v.Code(id).Reaches(at) {
		return false
	}
	g, _ := v.walkBothWays(r)
	for i := range g.Blocks {
		if slices.ContainsFunc(g.Blocks[i].Steps, func(step frame.Step) bool { return step.At == at }) {
			return true
		}
	}
	return false
}

func (v *taskView) IsNamedInVain(id graph.ID) bool {
	if v.ruledOut == nil {
		v.findRuledOut()
	}
	return v.ruledOut[id]
}

func (v *taskView) findRuledOut() {
	v.ruledOut = map[graph.ID]bool{}
	for _, r := range v.functions {
		if !r.result.DecidesBranch {
			continue
		}
		_, whole := v.walkBothWays(r)
		live := v.namedBy(&r.result)
		for id := range v.namedBy(&whole) {
			v.ruledOut[id] = v.ruledOut[id] || !live[id]
		}
		for _, at := range whole.Reads { // a literal that is not read is among the references of both walks
			if _, isLive := slices.BinarySearch(r.result.Reads, at); isLive || at < r.entry || at >= r.end {
				continue
			}
			if pointer, isKnown := v.Constant(at, v.word); isKnown {
				if id, isFunction := v.FunctionAt(pointer); isFunction {
					v.ruledOut[id] = true
				}
			}
		}
	}
}

// namedBy returns the functions that some code calls, or forms the address of.
func (v *taskView) namedBy(result *frame.Result) map[graph.ID]bool {
	named, pointers := map[graph.ID]bool{}, slices.Clone(result.References)
	for _, call := range result.Calls {
		pointers = append(pointers, call.Target)
	}
	for i := range result.Sites {
		pointers = append(pointers, result.Sites[i].Targets...)
	}
	for _, pointer := range pointers {
		if id, isFunction := v.functionIn(v.throughStub(pointer &^ v.codeBit)); isFunction {
			named[id] = true
		}
	}
	return named
}
