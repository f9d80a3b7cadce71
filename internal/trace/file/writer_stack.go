package file

import "math"

const (
	// mostHeld bounds the bytes that wait in memory, however many stacks there are.
	mostHeld = 4 << 20
	// A stack looks at its block and its memory once in this many events.
	checkEvery = 1 << 10
)

// prediction is a site in its low half, and the tag of a block in its high one. All stacks share
// the writer's table, and a block trusts only the slots that bear its tag, so nothing need clear it.
type prediction uint64

func (w *Writer) newTag() prediction {
	w.blocks++
	return prediction(w.blocks) << 32
}

// StackWriter takes the calls of one stack. A time that is earlier than the one
// before it is raised to that.
type StackWriter struct {
	w      *Writer
	index  int // in w.stacks
	stack  Stack
	runner int // the thread that last ran it, of the turns that have been written
	open   []Frame

	arguments Arguments // of the next entry

	// These describe the block that is being filled.
	place  blockPlace
	data   []byte
	events int
	slot   uint32
	tag    prediction
	held   int // the part of w.held that is for data

	deepest []Frame
	most    uint32 // the bytes that deepest uses
	shared  int    // how many frames of deepest are still open

	// These serve a MinTime.
	waiting     []waitingEntry // of the innermost open calls
	workEnd     uint64         // when the last work of the tracer that was excused ended
	now         uint64
	isAnnounced bool
	isDoubted   bool
	sureLevels  int
	heldTurns
}

// Enter opens a call inside the innermost open one. Used is how many bytes of
// the stack are then in use, the new frame included, or 0 if that is unknown.
func (s *StackWriter) Enter(site SiteID, time, used uint64, flags Flags) {
	if s.w.MinTime != 0 {
		s.hold(site, time, used, flags)
	} else {
		s.enter(site, time, used, flags)
	}
}

func (s *StackWriter) enter(site SiteID, time, used uint64, flags Flags) {
	if s.arguments != nil {
		s.writeArguments()
	}
	delay := s.advance(time)
	next := &s.w.next[s.slot%slots]
	predicted := *next == s.tag|prediction(site)
	*next, s.slot = s.tag|prediction(site), afterEntry(site)
	if predicted && delay < longDelay && flags == 0 { // nearly always, and worth sparing the call
		s.data = append(s.data, opPredicted+byte(delay))
	} else {
		s.data = appendEvent(s.data, Enter, flags, delay, site, predicted)
	}
	s.push(site, used)
	s.events++
	if s.events%checkEvery == 0 || s.w.Watch != nil {
		s.check(Event{Time: s.place.end, Site: site, Flags: flags})
	}
}

func (s *StackWriter) push(site SiteID, used uint64) {
	s.open = append(s.open, Frame{site, uint32(min(used, math.MaxUint32))})
	if used > uint64(s.most) {
		s.deepest = append(s.deepest[:s.shared], s.open[s.shared:]...)
		s.most, s.shared = s.open[len(s.open)-1].Used, len(s.open)
	}
}

// Exit ends the innermost open call, which must exist, as Return, Unwound or Open.
func (s *StackWriter) Exit(time uint64, end Kind) { s.exit(time, end, 0) }

// ExitInferred ends the innermost open call in a way that may be that of another call.
func (s *StackWriter) ExitInferred(time uint64, end Kind) { s.exit(time, end, Inferred) }

func (s *StackWriter) exit(time uint64, end Kind, flags Flags) {
	if s.w.MinTime != 0 {
		if s.dropIfShort(time) {
			return
		}
		time = s.now
	}
	delay, depth := s.advance(time), len(s.open)-1
	site := s.open[depth].Site
	if end == Return && delay < longDelay && flags == 0 {
		s.data = append(s.data, opReturn+byte(delay))
	} else {
		s.data = appendEvent(s.data, end, flags, delay, site, false)
	}
	s.open = s.open[:depth]
	s.shared = min(s.shared, depth)
	s.slot = afterExit(site)
	if uint64(depth) < s.place.floor { // an earlier block entered the call, so this one's decoder lacks its site
		s.place.floor, s.slot = uint64(depth), 0
	}
	s.events++
	if s.events%checkEvery == 0 || s.w.Watch != nil {
		s.check(Event{Time: s.place.end, Site: site, Kind: end, Flags: flags})
	}
}

// Doubt marks as inferred every call, past or future, that is inside at least depth others. It may follow Close.
func (s *StackWriter) Doubt(depth int) {
	s.isDoubted, s.sureLevels = true, depth
	if s.isAnnounced {
		s.w.record(doubtRecord, nil, s.place.stack, uint64(depth))
	}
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
	if s.most > 0 && s.isAnnounced {
		numbers := append(make([]uint64, 0, 1+2*len(s.deepest)), s.place.stack)
		for _, frame := range s.deepest {
			numbers = append(numbers, uint64(frame.Site), uint64(frame.Used))
		}
		s.w.record(deepestRecord, nil, numbers...)
	}
	s.w.stacks[s.index], s.isClosed = nil, true
	s.forgetTiming(time)
	if s.stack.Number == 0 {
		delete(s.w.ownStacks, threadKey{s.stack.Process, s.stack.TID})
	}
	s.open, s.waiting, s.deepest, s.most = nil, nil, nil, 0
}

// advance moves the stack's clock on, and returns by how much.
func (s *StackWriter) advance(time uint64) uint64 {
	delay := max(time, s.place.end) - s.place.end
	s.place.end += delay
	return delay
}

// check does what only some events need.
func (s *StackWriter) check(e Event) {
	if s.w.Watch != nil {
		s.w.Watch(s.stack, e)
		s.w.Watched = nil
	}
	if s.events == blockEvents {
		s.flush()
	}
	s.w.held += cap(s.data) - s.held
	s.held = cap(s.data)
	if s.w.held > mostHeld {
		for _, stack := range s.w.stacks {
			if stack != nil {
				stack.release()
			}
		}
	}
}

func (s *StackWriter) release() {
	s.flush()
	s.w.held -= s.held
	s.data, s.held = nil, 0
}

// flush writes the waiting events, after the names that they use.
func (s *StackWriter) flush() {
	if s.events == 0 {
		return
	}
	w := s.w
	w.flushRecords()
	w.block = append(s.place.append(beginBlock(w.block, eventsBlock)), s.data...)
	w.write(sealBlock(w.block))
	now, depth := s.place.end, uint64(len(s.open)-len(s.waiting))
	s.place = blockPlace{stack: s.place.stack, sequence: s.place.sequence + 1, start: now, end: now, depth: depth, floor: depth}
	s.data, s.events, s.slot, s.tag = s.data[:0], 0, 0, w.newTag()
}
