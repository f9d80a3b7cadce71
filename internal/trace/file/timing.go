package file

// The kinds of record that say where a thread's time went. All their times are those of the events as written.
const (
	workRecord = 22 + iota
	turnRecord
	watchedRecord
	statesRecord
	horizonRecord
	summedRecord
)

// State is what a thread is doing.
type State uint8

// The states.
const (
	Unknown   State = iota // the kernel's records are missing
	Running                // on a processor
	Blocked                // from when it gave the processor up until it ran again
	Preempted              // the same, if it could have gone on running
	Tracing                // the tracer is at work in it, or makes it wait

	stateBits = 2 // hold any but Tracing, which has records of its own
)

func (s State) String() string {
	return [...]string{"unsplit", "cpu", "blocked", "preempted", "tracer"}[s]
}

// Change is the start of a state.
type Change struct {
	Time  uint64
	State State
}

// AddWork notes a stretch of the tracer's own work or waiting in a thread, after any earlier one.
func (w *Writer) AddWork(process ProcessID, tid int, from, to uint64) {
	w.excuse(threadKey{process, tid}, from, to)
	if w.timing == nil {
		w.writeWork(tid, heldWork{process, from, to})
		return
	}
	held := w.heldOf(tid)
	held.work = append(held.work, heldWork{process, from, to})
}

func (w *Writer) writeWork(tid int, s heldWork) {
	w.record(workRecord, nil, uint64(s.process), uint64(tid), s.from, s.to-s.from)
}

// AddWatched notes that AddChanges knows the threads of a process by their IDs.
func (w *Writer) AddWatched(process ProcessID) {
	if w.watched != nil {
		w.watched[process] = true
	}
	w.record(watchedRecord, nil, uint64(process))
}

// AddChanges adds the next changes of a thread's state, in order of time.
func (w *Writer) AddChanges(tid int, changes []Change) {
	if w.timing == nil {
		w.writeChanges(tid, changes)
		return
	}
	held := w.heldOf(tid)
	held.changes = append(held.changes, changes...)
}

func (w *Writer) writeChanges(tid int, changes []Change) {
	if len(changes) == 0 {
		return
	}
	numbers, last := append(make([]uint64, 0, 1+len(changes)), uint64(tid)), uint64(0)
	for _, c := range changes {
		numbers, last = append(numbers, (c.Time-last)<<stateBits|uint64(c.State)), c.Time
	}
	w.record(statesRecord, nil, numbers...)
}

// AddHorizon notes that all changes up to a time have been added.
func (w *Writer) AddHorizon(time uint64) {
	if w.timing == nil {
		w.record(horizonRecord, nil, time)
	}
	w.horizon = time
}

// Resume notes that a thread runs the stack from now on. At first that is the thread which started it.
func (s *StackWriter) Resume(tid int, time uint64) { s.addTurn(turn{wall: time, tid: tid}) }

// Suspend notes that the stack's thread has gone on to another.
func (s *StackWriter) Suspend(time uint64) { s.addTurn(turn{wall: time, isSuspended: true}) }

// Guess is what a stack is taken to do while no event shows whether a thread has switched to it, or from it.
type Guess uint8

// The guesses. The first two stand only if the thread computes next to nothing meanwhile.
const (
	StillRunning Guess = 1 + iota
	StillSuspended
	NoGuess // any of several threads may have run it
)

// Blur notes that a thread may or may not be running the stack, from now until the next Resume or Suspend.
func (s *StackWriter) Blur(tid int, time uint64, guess Guess) {
	s.addTurn(turn{wall: time, tid: tid, guess: guess})
}

// timelines holds those records of a trace that is being read.
type timelines struct {
	threads map[threadKey]*timeline
	changes map[int][]Change // by TID
	watched map[ProcessID]bool
	summed  map[int]spans // by TID
	horizon uint64
}

func newTimelines() timelines {
	return timelines{threads: map[threadKey]*timeline{}, changes: map[int][]Change{}, watched: map[ProcessID]bool{}, summed: map[int]spans{}}
}

type threadKey struct {
	process ProcessID
	tid     int
}

func (t *Trace) takeTiming(c *record) {
	switch c.kind {
	case workRecord:
		from := c.number(2)
		t.timeline(threadKey{ProcessID(c.number(0)), int(c.number(1))}).addWork(from, from+c.number(3))
	case turnRecord:
		s := t.stack(c.number(0))
		s.turns = append(s.turns, turn{wall: c.number(1), tid: int(c.number(2)), isSuspended: len(c.numbers) < 3, guess: Guess(c.number(3))})
		if len(c.numbers) >= 8 {
			s.turns[len(s.turns)-1].sum = &Split{c.number(4), c.number(5), c.number(6), c.number(7)}
		}
	case watchedRecord:
		t.watched[ProcessID(c.number(0))] = true
	case statesRecord:
		tid, time := int(c.number(0)), uint64(0)
		changes := t.changes[tid]
		for i := 1; i < len(c.numbers); i++ {
			time += c.numbers[i] >> stateBits
			change := Change{time, State(c.numbers[i] & (1<<stateBits - 1))}
			if len(changes) > 0 {
				change.Time = max(time, changes[len(changes)-1].Time)
			}
			changes = append(changes, change)
		}
		t.changes[tid] = changes
	case summedRecord:
		summed := t.summed[int(c.number(0))]
		summed.add(c.number(1), c.number(1)+c.number(2))
		t.summed[int(c.number(0))] = summed
	case horizonRecord:
		t.horizon = c.number(0)
	}
}

func (t *Trace) timeline(key threadKey) *timeline {
	if t.threads[key] == nil {
		t.threads[key] = &timeline{}
	}
	return t.threads[key]
}

// HasSplit reports whether the trace has the kernel's context switches. One with a damaged block may lack any of them.
func (t *Trace) HasSplit() bool { return len(t.watched) > 0 && len(t.Damaged) == 0 }
