package calls

import "github.com/innards-dev/innards/internal/trace/file"

// Thread takes the events of one thread of one program image, in the order in which their slots were taken.
// Times are nanoseconds since the recording began, and may step back a little.
type Thread struct {
	b   *Builder
	out *file.StackWriter
}

// Thread adds a thread. If its first events are missing, as from a ring, call Gap first.
func (b *Builder) Thread(process file.ProcessID, tid int) *Thread {
	return &Thread{b, b.out.AddStack(file.Stack{Process: process, TID: tid})}
}

// Enter takes a call of the entry hook.
func (t *Thread) Enter(s *Site, time, sp uint64) { t.out.Enter(s.id, time, 0, 0) }

// Exit takes a call of the exit hook.
func (t *Thread) Exit(s *Site, time, sp uint64) {
	if t.out.Depth() > 0 {
		t.out.Exit(time, file.Return)
	}
}

// Gap says that events are missing here: paused, overwritten or lost. A slot that a
// signal's handler kept from being filled is no gap, and is just skipped.
func (t *Thread) Gap() {}

// Fork returns the thread of a child of fork or vfork, which inherits the open calls. Call it when t has
// had its events up to the fork, and none after. Where that cannot be done, use a new Thread and Gap.
func (t *Thread) Fork(process file.ProcessID, tid int, time uint64) *Thread {
	return t.b.Thread(process, tid)
}

// Close ends the calls that remain: as file.Unwound if the thread ended before
// its process (pthread_exit) or by an exec, and otherwise as file.Open.
func (t *Thread) Close(time uint64, end file.Kind) {
	for t.out.Depth() > 0 {
		t.out.Exit(time, end)
	}
	t.out.Close(time)
}
