package parallel

import (
	"fmt"
	"runtime/debug"
)

// Panic carries a panic out of a worker, whose stack would otherwise be lost.
type Panic struct {
	Cause any    // what was given to panic
	Stack []byte // of the goroutine that panicked first
}

// Recovered takes what recover returned. It must be called by the deferred function that recovered,
// while the frames that panicked are still on the stack.
func Recovered(cause any) *Panic {
	if p, isFromWorker := cause.(*Panic); isFromWorker {
		return p
	}
	return &Panic{Cause: cause, Stack: debug.Stack()}
}

// String is what Go prints of a Panic that nothing recovers.
func (p *Panic) String() string { return fmt.Sprintf("%v\n\n%s", p.Cause, p.Stack) }
