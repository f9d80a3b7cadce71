package file

import "math"

// mostHeld bounds the events that wait in memory, however many stacks there are.
const mostHeld = 32 * blockEvents

// StackWriter takes the calls of one stack. A time that is earlier than the one
// before it is raised to that.
type StackWriter struct {
	w      *Writer
	stack  Stack
	place  blockPlace
	events []Event // of the block that is being filled
	now    uint64
	open   []Frame

	deepest []Frame
	most    uint32 // the bytes that deepest uses
	shared  int    // how many frames of deepest are still open
}

// Enter opens a call inside the innermost open one. Used is how many bytes of
// the stack are then in use, the new frame included, or 0 if that is unknown.
func (s *StackWriter) Enter(site SiteID, time, used uint64, flags Flags) {
	frame := Frame{site, uint32(min(used, math.MaxUint32))}
	s.add(Event{time, site, Enter, flags})
	s.open = append(s.open, frame)
	if frame.Used > s.most {
		s.deepest = append(s.deepest[:s.shared], s.open[s.shared:]...)
		s.most, s.shared = frame.Used, len(s.open)
	}
}

// Exit ends the innermost open call, which must exist, as Return, Unwound or Open.
func (s *StackWriter) Exit(time uint64, end Kind) {
	depth := len(s.open) - 1
	s.add(Event{time, s.open[depth].Site, end, 0})
	s.open = s.open[:depth]
	s.shared = min(s.shared, depth)
	s.place.floor = min(s.place.floor, uint64(depth))
}

// Depth returns how many calls are open.
func (s *StackWriter) Depth() int { return len(s.open) }

// Close ends the calls that remain as Open at the given time, and releases the
// stack's memory. Nothing more can be added to it.
func (s *StackWriter) Close(time uint64) {
	for len(s.open) > 0 {
		s.Exit(time, Open)
	}
	s.release()
	if s.most > 0 {
		numbers := append(make([]uint64, 0, 1+2*len(s.deepest)), s.place.stack)
		for _, frame := range s.deepest {
			numbers = append(numbers, uint64(frame.Site), uint64(frame.Used))
		}
		s.w.record(deepestRecord, nil, numbers...)
	}
	s.w.stacks[s.place.stack-1] = nil
	s.open, s.deepest, s.most = nil, nil, 0
}

func (s *StackWriter) add(e Event) {
	if len(s.events) == cap(s.events) {
		s.makeRoom()
	}
	s.now = max(s.now, e.Time)
	e.Time = s.now
	s.events = append(s.events, e)
	if s.w.Watch != nil {
		s.w.Watch(s.stack, e)
	}
}

func (s *StackWriter) makeRoom() {
	if len(s.events) == blockEvents {
		s.flush()
		return
	}
	if s.w.held > mostHeld {
		for _, other := range s.w.stacks {
			if other != nil {
				other.release()
			}
		}
	}
	room := max(2*cap(s.events), 16)
	s.w.held += room - cap(s.events)
	s.events = append(make([]Event, 0, room), s.events...)
}

func (s *StackWriter) release() {
	s.flush()
	s.w.held -= cap(s.events)
	s.events = nil
}

// flush writes the waiting events, after the names that they use.
func (s *StackWriter) flush() {
	if len(s.events) == 0 {
		return
	}
	w := s.w
	w.flushRecords()
	s.place.end = s.now
	w.block = appendEvents(s.place.append(beginBlock(w.block, eventsBlock)), s.events, s.place.start, &w.next)
	w.write(sealBlock(w.block))
	depth := uint64(len(s.open))
	s.place = blockPlace{stack: s.place.stack, sequence: s.place.sequence + 1, start: s.now, depth: depth, floor: depth}
	s.events = s.events[:0]
}
