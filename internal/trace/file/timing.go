package file

// The kinds of record that say where a thread's time went. All their times are those of the events as written.
const (
	workRecord = 22 + iota
	turnRecord
	watchedRecord
	statesRecord
	horizonRecord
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
	return [...]string{"unknown", "cpu", "blocked", "preempted", "tracer"}[s]
}

// Change is the start of a state.
type Change struct {
	Time  uint64
	State State
}

// AddWork notes a stretch of the tracer's own work or waiting in a thread, after any earlier one.
func (w *Writer) AddWork(process ProcessID, tid int, from, to uint64) {
	w.record(workRecord, nil, uint64(process), uint64(tid), from, to-from)
}

// AddWatched notes that AddChanges knows the threads of a process by their IDs.
func (w *Writer) AddWatched(process ProcessID) { w.record(watchedRecord, nil, uint64(process)) }

// AddChanges adds the next changes of a thread's state, in order of time.
func (w *Writer) AddChanges(tid int, changes []Change) {
	numbers, last := append(make([]uint64, 0, 1+len(changes)), uint64(tid)), uint64(0)
	for _, c := range changes {
		numbers, last = append(numbers, (c.Time-last)<<stateBits|uint64(c.State)), c.Time
	}
	w.record(statesRecord, nil, numbers...)
}

// AddHorizon notes that all changes up to a time have been added.
func (w *Writer) AddHorizon(time uint64) { w.record(horizonRecord, nil, time) }

// Resume notes that a thread runs the stack from now on. At first that is the thread which started it.
func (s *StackWriter) Resume(tid int, time uint64) {
	s.w.record(turnRecord, nil, s.place.stack, time, uint64(tid))
}

// Suspend notes that the stack's thread has gone on to another.
func (s *StackWriter) Suspend(time uint64) { s.w.record(turnRecord, nil, s.place.stack, time) }

// timelines holds those records of a trace that is being read.
type timelines struct {
	threads map[threadKey]*timeline
	changes map[int][]Change // by TID
	watched map[ProcessID]bool
	horizon uint64
}

type threadKey struct {
	process ProcessID
	tid     int
}

func (t *Trace) takeTiming(c *record) {
	switch c.kind {
	case workRecord:
		// The first nanosecond is left in, so that no two times at which events happen become one.
		from := c.number(2)
		t.timeline(threadKey{ProcessID(c.number(0)), int(c.number(1))}).work.add(from+1, from+c.number(3))
	case turnRecord:
		s := t.stack(c.number(0))
		s.turns = append(s.turns, turn{wall: c.number(1), tid: int(c.number(2)), isSuspended: len(c.numbers) < 3})
	case watchedRecord:
		if t.watched == nil {
			t.watched = map[ProcessID]bool{}
		}
		t.watched[ProcessID(c.number(0))] = true
	case statesRecord:
		if t.changes == nil {
			t.changes = map[int][]Change{}
		}
		tid, time := int(c.number(0)), uint64(0)
		changes := t.changes[tid]
		for i := 1; i < len(c.numbers); i++ {
			time += c.numbers[i] >> stateBits
			changes = append(changes, Change{time, State(c.numbers[i] & (1<<stateBits - 1))})
		}
		t.changes[tid] = changes
	case horizonRecord:
		t.horizon = c.number(0)
	}
}

func (t *Trace) timeline(key threadKey) *timeline {
	if t.threads[key] == nil {
		if t.threads == nil {
			t.threads = map[threadKey]*timeline{}
		}
		t.threads[key] = &timeline{}
	}
	return t.threads[key]
}

// HasSplit reports whether the trace has the kernel's context switches. One with a damaged block may lack any of them.
func (t *Trace) HasSplit() bool { return len(t.watched) > 0 && len(t.Damaged) == 0 }
