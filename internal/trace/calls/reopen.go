package calls

import "github.com/innards-dev/innards/internal/trace/file"

// Reopen takes the entries that are left of events that were given up, where one with no Site stands for a gap.
// The calls that are still open after them are written as inherited, from the given time on.
//
// Unless the thread is alone in its process, another may have ended the calls of a coroutine. Those are then left out.
func (t *Thread) Reopen(entries []Event, time uint64, isAlone bool) {
	depth := t.depth
	t.depth = 0 // so that a call which a later entry shows to be over is never written
	for _, e := range entries {
		switch {
		case e.Site == nil:
			t.noteGap(anyEntry, false)
		case isAlone || t.mayStartOwnStack(e.SP) || t.own.top().sp-e.SP <= shortReach:
			t.Enter(e.Site, time, e.SP)
		}
	}
	t.depth, t.last = depth, time
	for _, root := range append(t.coroutines(), t.own) {
		for s := root; s != nil; s = s.handler {
			s.writeInherited(time, depth)
		}
	}
	if !isAlone {
		t.Pause()
	}
}

func (s *stack) writeInherited(time uint64, depth int) {
	for i := 1; i < len(s.calls) && s.out.Depth() < depth; i++ {
		call, flags := &s.calls[i], file.Inherited
		if call.isWritten || call.site.id == 0 {
			continue
		}
		if call.key&(uncertain|unplaced) != 0 || s.calls[i-1].key&interrupted != 0 {
			flags |= file.Inferred
		}
		call.isWritten = true
		s.write(call, call.site.id, time, flags)
	}
}
