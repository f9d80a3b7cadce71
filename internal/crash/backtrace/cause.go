package backtrace

import (
	"slices"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
)

// findCause is for a target that is still stopped. It reads nothing of a live process that is in no signal handler.
func (r *report) findCause(unwinder *unwind.Unwinder) {
	var inHandlers []int
	for thread, s := range r.stacks {
		if slices.ContainsFunc(s.frames, func(f unwind.Position) bool { return f.Trampoline }) {
			inHandlers = append(inHandlers, thread)
		}
	}
	r.cause = cause.Find(r.target, unwinder, inHandlers)
}
