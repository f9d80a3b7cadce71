package file

import (
	"maps"
	"math"
	"slices"
)

// With a MinTime, few events are written, and the file must not grow with each wait of a thread instead. Between two
// events that are written, only the sum of each state matters. So a thread's timing is held until all its events up to
// some time are known. Where there is much of it between two of those, it is replaced by one stretch of each state:
//
//	held       | cpu 1, blocked 4, cpu 2, blocked 5, cpu 1, preempted 3, ... |
//	written    | cpu 4, blocked 9, preempted 3                               |

// mostUnsummed is how many stretches between two events keep their places.
const mostUnsummed = 64

// heldTiming is what has not been written of the threads with one ID.
type heldTiming struct {
	work    []heldWork
	changes []Change
	state   State    // before them
	pins    []uint64 // the times of events that are written, or may yet be

	hasWritten    bool   // some of its events have been written
	unwantedUntil uint64 // if not 0, the thread has ended with no call written
}

type heldWork struct {
	process  ProcessID
	from, to uint64
}

// thinning is the state of a Writer that holds timing back.
type thinning struct {
	timing  map[int]*heldTiming // by TID; nil unless timing is held
	states  map[int]State       // of the threads that have none held
	settled uint64              // all before it has been written
	horizon uint64
	watched map[ProcessID]bool
	turning []*StackWriter // those that hold turns

	hasCoroutines bool // whose calls may need the timing of any thread
}

// HoldTiming makes the writer sum up timing between the calls that MinTime keeps. Settle must then be called now and again.
func (w *Writer) HoldTiming() {
	w.thinning = thinning{timing: map[int]*heldTiming{}, states: map[int]State{}, watched: map[ProcessID]bool{}}
}

func (t *thinning) heldOf(tid int) *heldTiming {
	if t.timing[tid] == nil {
		t.timing[tid] = &heldTiming{state: t.states[tid]}
	}
	return t.timing[tid]
}

func (s *StackWriter) pin(time uint64) {
	if len(s.turns) == 0 {
		s.pinThread(time)
	} else if s.w.timing != nil && time >= s.w.settled {
		s.pins = append(s.pins, time)
	}
}

func (s *StackWriter) pinThread(time uint64) {
	if s.w.timing != nil && time >= s.w.settled {
		held := s.w.heldOf(s.runner)
		held.pins = append(held.pins, time)
	}
}

func (s *StackWriter) pinWaiting() {
	for _, entry := range s.waiting {
		s.pin(entry.time)
	}
}

// needTiming is for a new stack, whose thread may have the ID of one that has ended.
func (w *Writer) needTiming(s Stack) {
	w.hasCoroutines = w.hasCoroutines || s.Number != 0
	if held := w.timing[s.TID]; held != nil {
		held.unwantedUntil = 0
	}
}

// forgetTiming is for a stack that is closed, so that a server which starts a thread for each request leaves no
// trace of the quick ones. The ID of a main thread may go on after an exec.
func (s *StackWriter) forgetTiming(end uint64) {
	const longestExit = 1e9 // the last changes of a thread come after its last event
	w := s.w
	if w.timing == nil || s.isAnnounced || w.hasCoroutines || s.stack.TID == w.Names.Processes[s.stack.Process].PID {
		return
	}
	if held := w.heldOf(s.stack.TID); !held.hasWritten {
		held.unwantedUntil = end + longestExit
	}
}

// Settle writes the timing that is held, up to a time before which no more events or timing will be added.
func (w *Writer) Settle(limit uint64) {
	if w.horizon > 0 {
		limit = min(limit, w.horizon)
	}
	if w.timing == nil || limit <= w.settled {
		return
	}
	for _, s := range w.stacks {
		if s != nil {
			s.pinWaiting()
		}
	}
	w.settleTurns(limit)
	for _, tid := range slices.Sorted(maps.Keys(w.timing)) {
		held := w.timing[tid]
		if held.unwantedUntil != 0 {
			held.work, held.changes, held.pins = nil, nil, nil
			if held.unwantedUntil < limit {
				delete(w.timing, tid)
				delete(w.states, tid)
			}
			continue
		}
		slices.Sort(held.pins)
		held.pins = slices.Compact(held.pins)
		from := w.settled
		for ; len(held.pins) > 0 && held.pins[0] <= limit; held.pins = held.pins[1:] {
			w.writeHeld(tid, held, from, held.pins[0])
			from = held.pins[0]
		}
		w.writeHeld(tid, held, from, limit)
		if len(held.work)+len(held.changes)+len(held.pins) == 0 {
			w.states[tid] = held.state
			delete(w.timing, tid)
		}
	}
	w.settled = limit
	if w.horizon > 0 {
		w.record(horizonRecord, nil, limit)
	}
}

// releaseTiming writes all that is held, and holds no more.
func (w *Writer) releaseTiming() {
	for _, s := range w.turning {
		for _, t := range s.turns {
			w.writeTurn(s.place.stack, t)
		}
	}
	held, horizon := w.timing, w.horizon
	w.thinning = thinning{}
	for _, tid := range slices.Sorted(maps.Keys(held)) {
		w.writeAsItIs(tid, held[tid].work, held[tid].changes)
	}
	if horizon > 0 {
		w.AddHorizon(horizon)
	}
}

func (w *Writer) writeAsItIs(tid int, work []heldWork, changes []Change) {
	for _, stretch := range work {
		w.writeWork(tid, stretch)
	}
	w.writeChanges(tid, changes)
}

// writeHeld writes what begins before a time.
func (w *Writer) writeHeld(tid int, held *heldTiming, from, to uint64) {
	work := takeWhile(&held.work, func(s heldWork) bool { return s.from < to })
	changes := takeWhile(&held.changes, func(c Change) bool { return c.Time < to })
	before := held.state
	if len(changes) > 0 {
		held.state = changes[len(changes)-1].State
	}
	// One ID may stand for two threads: before and after an exec, or in two namespaces.
	isMixed := slices.ContainsFunc(work, func(s heldWork) bool {
		return s.process != work[0].process || (len(changes) > 0 && !w.watched[s.process])
	})
	if len(work)+len(changes) <= mostUnsummed || isMixed {
		w.writeAsItIs(tid, work, changes)
		return
	}
	// The first and the last work may reach over an end, so they stay where they are, and the sum lies between them.
	var last []heldWork
	if len(work) > 0 {
		w.writeWork(tid, work[0])
		from, work = max(from, work[0].to), work[1:]
	}
	if len(work) > 0 {
		work, last = work[:len(work)-1], work[len(work)-1:]
		to = last[0].from
	}
	early := takeWhile(&changes, func(c Change) bool { return c.Time < from })
	w.writeChanges(tid, early)
	if len(early) > 0 {
		before = early[len(early)-1].State
	}
	if inside := takeWhile(&changes, func(c Change) bool { return c.Time < to }); from < to {
		w.writeSum(tid, Stretch{From: from, To: to, State: before}, work, inside)
	} else {
		w.writeAsItIs(tid, work, inside)
	}
	w.writeAsItIs(tid, last, changes)
}

// writeSum rearranges a stretch, whose State is that at its start.
func (w *Writer) writeSum(tid int, whole Stretch, work []heldWork, changes []Change) {
	l := timeline{changes: append([]Change{{whole.From, whole.State}}, changes...), horizon: math.MaxUint64}
	for _, s := range work {
		l.addWork(s.from, s.to)
	}
	var sums [Tracing + 1]uint64
	sums[Running] = whole.To - whole.From
	l.pauses(whole.From, whole.To, func(s Stretch) bool {
		sums[s.State] += s.To - s.From
		sums[Running] -= s.To - s.From
		return true
	})
	var summed []Change
	at := whole.From
	for state := range Tracing {
		if sums[state] > 0 {
			summed, at = append(summed, Change{at, state}), at+sums[state]
		}
	}
	if len(changes) > 0 {
		w.writeChanges(tid, append(summed, Change{at, changes[len(changes)-1].State}))
	}
	if sums[Tracing] > 0 {
		w.writeWork(tid, heldWork{work[0].process, at - 1, whole.To}) // a reader leaves the first nanosecond in
	}
	w.record(summedRecord, nil, uint64(tid), whole.From, whole.To-whole.From)
}

// takeWhile moves the start of a list out of it.
func takeWhile[T any](list *[]T, isTaken func(T) bool) (taken []T) {
	n := 0
	for n < len(*list) && isTaken((*list)[n]) {
		n++
	}
	taken, *list = (*list)[:n:n], (*list)[n:]
	return taken
}
