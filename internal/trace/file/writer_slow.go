package file

import "slices"

// With a MinTime, an entry waits until its call, or one inside it, has proved slow enough. With a MinTime of 10:
//
//	                 waiting      written
//	 0  enter main   main
//	 1  enter f      main f
//	 3  exit         main
//	 4  enter g      main g
//	20  exit                      enter main at 0, enter g at 4, exit at 20
//
// The calls that wait are always the innermost open ones, so memory depends on the depth alone.

// waitingEntry is an entry that has not been written. Its site is in the stack's open frames.
type waitingEntry struct {
	time      uint64
	excused   uint64 // the tracer's own time since then
	flags     Flags
	arguments Arguments
}

// clock returns a time that is not before that of any earlier event, written or not.
func (s *StackWriter) clock(time uint64) uint64 {
	s.now = max(s.now, time)
	return s.now
}

func (s *StackWriter) hold(site SiteID, time, used uint64, flags Flags) {
	s.push(site, used)
	s.waiting = append(s.waiting, waitingEntry{time: s.clock(time), flags: flags, arguments: s.arguments})
	s.arguments = nil
}

// dropIfShort ends the innermost call if it need not be written. Otherwise it writes the entries that wait.
func (s *StackWriter) dropIfShort(time uint64) bool {
	last := len(s.waiting) - 1
	now := s.clock(time)
	ahead := max(s.workEnd, now) - now // an exit is timed before the work that its hook does, and written after that
	if last >= 0 && now-s.waiting[last].time < s.w.MinTime+max(s.waiting[last].excused, ahead)-ahead {
		s.waiting, s.open = s.waiting[:last], s.open[:len(s.open)-1]
		s.shared = min(s.shared, len(s.open))
		return true
	}
	s.announce()
	s.pinWaiting()
	s.pin(s.now)
	s.hasNews = true
	if s.w.timing != nil {
		s.w.heldOf(s.runner).hasWritten = true
	}
	entries, first := s.waiting, len(s.open)-len(s.waiting)
	frames := s.open[first:]
	s.waiting, s.open = s.waiting[:0], s.open[:first]
	for i, entry := range entries {
		s.arguments = entry.arguments
		s.enter(frames[i].Site, entry.time, uint64(frames[i].Used), entry.flags)
	}
	return false
}

// excuse keeps the tracer's own work in a thread from making its calls slow. A reader does the same for a coroutine's.
func (w *Writer) excuse(thread threadKey, from, to uint64) {
	s := w.ownStacks[thread]
	if s == nil {
		return
	}
	from, s.workEnd = max(from, s.workEnd), max(to, s.workEnd)
	for i := 0; from < to && i < len(s.waiting) && s.waiting[i].time <= from; i++ {
		s.waiting[i].excused += to - from - 1
	}
}

// announce writes the stack's records. With a MinTime they wait for its first slow call,
// or the trace of a server would grow with each thread or coroutine that it starts.
func (s *StackWriter) announce() {
	if s.isAnnounced {
		return
	}
	s.isAnnounced = true
	s.w.record(stackRecord, nil, s.place.stack, uint64(s.stack.Process), uint64(s.stack.TID), uint64(s.stack.Number))
	if s.isDoubted {
		s.Doubt(s.sureLevels)
	}
}

// Flush writes the events and records that are waiting for their blocks to fill.
func (w *Writer) Flush() {
	w.stacks = slices.DeleteFunc(w.stacks, func(s *StackWriter) bool { return s == nil })
	for i, s := range w.stacks {
		s.index = i
		s.release()
	}
	w.flushRecords()
}
