package value

import (
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// CallSites tells what DWARF says of calls that machine code leaves open. It reads no memory, so the process may be running.
type CallSites struct{ scope *scope }

// NewCallSites reads nothing yet.
func NewCallSites(t *target.Target) CallSites { return CallSites{newScope(t, status.Log{})} }

// Callee returns where a frame's indirect call went, if that follows from the registers that calls preserve, or 0.
func (s CallSites) Callee(f *target.Frame) uint64 {
	a, err := s.scope.activate(f)
	if err != nil {
		return 0
	}
	if call := a.call(); call != nil {
		return (&evaluation{activation: a, effort: &effort{shunsMemory: true}}).calleeOf(a, call)
	}
	return 0
}

// TailCallEnds returns the addresses that follow each tail call of the function at an entry, if all are known.
// Only GCC's list is taken for whole: clang's leaves out jumps through memory.
func (s CallSites) TailCallEnds(entry uint64) (ends []uint64, isWhole bool) {
	a, err := s.scope.activate(&target.Frame{Address: entry})
	if err != nil || a.function.Start != a.address() || !a.function.ListsTailCalls || !a.function.Unit.IsByGCC() {
		return nil, false
	}
	for _, t := range a.function.TailCalls {
		ends = append(ends, t.After+a.module.Bias)
	}
	return ends, true
}
