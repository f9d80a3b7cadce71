package steplog

import "slices"

// switchThreads follows the exceptions of a Cortex-M. Each run of a handler is a thread, which
// ends when it returns. The return may go to any suspended thread, since that is how an RTOS
// switches tasks, or to none, which is how it starts one. Then no thread is left running.
func (f *follower) switchThreads(s step) {
	if s.leftException {
		f.running = nil
	}
	switch {
	case s.tookException:
		f.Exceptions++
		if f.running != nil {
			f.suspended = append(f.suspended, f.running)
		}
		f.running = nil
	case s.leftException:
		f.running = f.takeSuspended(s)
	}
}

// takeSuspended returns the thread that a step goes on with, or nil. The log shows a thread as it
// was before its last instruction, so the stack pointer is the same unless that instruction moved it.
// The latest is preferred, since a task that has ended may have had the same stack.
func (f *follower) takeSuspended(s step) *thread {
	best, bestDistance := -1, uint64(0)
	for i, t := range slices.Backward(f.suspended) {
		distance := max(s.sp, t.last.sp) - min(s.sp, t.last.sp)
		called := t.frames[t.lastCalled()]
		wentOn := s.pc == t.last.pc+t.last.length && !f.routines.isEntry(s.pc)
		returned := s.pc == called.returnTo && s.sp == called.base
		if (distance == 0 || wentOn || returned) && (best < 0 || distance < bestDistance) {
			best, bestDistance = i, distance
		}
	}
	if best < 0 {
		return nil
	}
	t := f.suspended[best]
	f.suspended = slices.Delete(f.suspended, best, best+1)
	return t
}
