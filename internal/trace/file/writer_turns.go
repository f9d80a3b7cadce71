package file

import (
	"math"
	"slices"
)

// With a MinTime, the file must not grow with each switch between coroutines either. So a stack's turns are held with
// the timing of the threads. A run of them with no written event inside is replaced by one that says what they come to:
//
//	held       | run 2, suspended 7, run 1, suspended 5, | run ...
//	written    | cpu 3, blocked 12                       | run ...
//
// The last of a run stays as it is, since its end is not yet known.

// heldTurns is what has not been written of a stack's turns.
type heldTurns struct {
	turns    []turn
	pins     []uint64 // the times of events that are written, or may yet be, until it is known which thread ran them
	lastTurn uint64
	hasNews  bool // an event has been written since the last Settle
	isClosed bool
}

func (s *StackWriter) addTurn(t turn) {
	if s.w.timing == nil {
		s.w.writeTurn(s.place.stack, t)
		return
	}
	if len(s.turns) == 0 {
		s.w.turning = append(s.w.turning, s)
	}
	t.wall = max(t.wall, s.lastTurn)
	s.turns, s.lastTurn = append(s.turns, t), t.wall
}

func (w *Writer) writeTurn(stack uint64, t turn) {
	numbers := []uint64{stack, t.wall, uint64(t.tid), uint64(t.guess)}
	switch {
	case t.sum != nil:
		numbers = append(numbers, t.sum.CPU, t.sum.Blocked, t.sum.Preempted, t.sum.Unknown)
	case t.isSuspended:
		numbers = numbers[:2]
	case t.guess == 0:
		numbers = numbers[:3]
	}
	w.record(turnRecord, nil, numbers...)
}

// settleTurns writes the turns that begin before a time. It needs the timing of the threads as it was added.
func (w *Writer) settleTurns(limit uint64) {
	threads := map[threadKey]*timeline{}
	w.turning = slices.DeleteFunc(w.turning, func(s *StackWriter) bool {
		s.settleTurns(limit, func(tid int) *timeline {
			key := threadKey{s.stack.Process, tid}
			if threads[key] == nil {
				threads[key] = w.heldTimeline(key)
			}
			return threads[key]
		})
		return len(s.turns) == 0
	})
}

func (w *Writer) heldTimeline(key threadKey) *timeline {
	l, held := &timeline{}, w.heldOf(key.tid)
	for _, s := range held.work {
		if s.process == key.process {
			l.addWork(s.from, s.to)
		}
	}
	if w.watched[key.process] {
		l.changes, l.horizon = append([]Change{{0, held.state}}, held.changes...), math.MaxUint64
	}
	l.sortOutStates()
	return l
}

func (s *StackWriter) settleTurns(limit uint64, threadOf func(tid int) *timeline) {
	if !s.isAnnounced && !s.dropIdleTurns(limit) {
		return
	}
	slices.Sort(s.pins)
	pinUpTo := func(time uint64) {
		for _, pin := range takeWhile(&s.pins, func(pin uint64) bool { return pin <= time }) {
			s.pinThread(pin)
		}
	}
	mostKept := 2
	if s.hasNews {
		mostKept = mostUnsummed
	}
	for len(s.turns) > 0 && s.turns[0].wall < limit {
		start := s.turns[0].wall
		pinUpTo(start)
		end := limit - 1
		if start < s.w.settled { // the threads' timing from then has been written
			end = start
		} else if len(s.pins) > 0 {
			end = min(end, s.pins[0])
		}
		run := takeWhile(&s.turns, func(t turn) bool { return t.wall <= end })
		if len(run) > mostKept {
			run = []turn{s.sumOf(run, threadOf), run[len(run)-1]}
		}
		for _, t := range run {
			s.pinThread(t.wall)
			if !t.isSuspended && t.tid != s.runner {
				s.runner = t.tid
				s.pinThread(t.wall)
			}
			s.w.writeTurn(s.place.stack, t)
		}
	}
	if len(s.turns) == 0 {
		s.turns, s.hasNews, limit = nil, false, math.MaxUint64
	}
	pinUpTo(limit)
}

// dropIdleTurns is for a stack of which nothing has been written. It needs only the turns from its first open call on,
// and dropIdleTurns reports whether those are due.
func (s *StackWriter) dropIdleTurns(limit uint64) bool {
	if s.isClosed {
		s.turns, s.pins = nil, nil
		return false
	}
	needed := limit
	if len(s.waiting) > 0 {
		needed = min(needed, s.waiting[0].time)
	}
	for len(s.turns) > 1 && s.turns[1].wall < needed {
		s.turns = s.turns[1:]
	}
	return needed < limit
}

// sumOf returns a turn that stands for all but the last of a run. Its thread is the last to have run the stack.
func (s *StackWriter) sumOf(run []turn, threadOf func(tid int) *timeline) turn {
	c := clock{turns: append([]turn{{wall: run[0].wall, tid: s.runner}}, run...)}
	c.set(threadOf)
	summed := turn{wall: run[0].wall, tid: s.runner, sum: new(c.turns[len(run)].before)}
	for _, t := range run[:len(run)-1] {
		if !t.isSuspended {
			summed.tid = t.tid
		}
	}
	return summed
}
