// Package switches follows the state of each thread of a command, from the kernel's records of context switches.
package switches

import "github.com/innards-dev/innards/internal/trace/file"

// Kind is what a record tells.
type Kind uint8

// The kinds of record.
const (
	In        Kind = iota // the thread got a processor
	Blocked               // it gave that up
	Preempted             // it lost that
	Born
	Exited
	LossBegins // from here on, the records of any thread may be missing
	LossEnds
)

// Record is one thing that the kernel told, or failed to tell.
type Record struct {
	Time uint64
	TID  int32
	Kind Kind
}

// Tracker turns records into changes of state.
//
// A thread may move to any processor, so a loss on one leaves the state of every thread unknown.
// A thread's first record after the loss settles it again:
//
//	time     10        20           30         40
//	record   Blocked   LossBegins   LossEnds   Preempted
//	state    blocked   unknown      running    preempted
//
// It must have been running since 30 to be preempted at 40. After an In at 40, the time up to then would stay unknown.
type Tracker struct {
	// Emit is given each thread's changes in order of time.
	Emit func(tid int, c file.Change)

	since   map[int32]uint64 // when each thread whose state is known last changed it
	losses  int              // that have begun and not ended
	lossEnd uint64

	exiting, gone []Record // the exits of threads that are yet to be given up, and to be forgotten
}

// longestBirth is how long before its birth a child may have inherited calls, in nanoseconds.
const longestBirth = 1e9

// A thread is taken to be at work on its exit until the recording ends, if that is within longestExit. Otherwise it gets usualExit.
const (
	longestExit = 100e6
	usualExit   = 100e3
)

// Add takes the next record in order of time.
func (t *Tracker) Add(r Record) {
	switch {
	case r.Kind == LossBegins:
		t.losses++
		for tid, since := range t.since {
			t.Emit(int(tid), file.Change{Time: max(r.Time, since), State: file.Unknown})
		}
		clear(t.since)
	case r.Kind == LossEnds:
		t.losses, t.lossEnd = t.losses-1, r.Time
	case t.losses > 0:
	case r.Kind == In:
		t.set(r.TID, r.Time, file.Running)
	case r.Kind == Born:
		t.set(r.TID, max(r.Time, longestBirth)-longestBirth, file.Preempted)
	default:
		t.leave(r)
	}
}

// leave takes a record that only a running thread can have.
func (t *Tracker) leave(r Record) {
	if _, isKnown := t.since[r.TID]; !isKnown {
		t.set(r.TID, t.lossEnd, file.Running)
	}
	switch r.Kind {
	case Blocked:
		t.set(r.TID, r.Time, file.Blocked)
	case Preempted:
		t.set(r.TID, r.Time, file.Preempted)
	default: // the rest of an exit is not told of, and is the kernel's work
		t.set(r.TID, r.Time, file.Running)
		t.exiting = append(t.exiting, Record{Time: t.since[r.TID], TID: r.TID})
	}
}

// Retire is for when all records up to a time have been added. It makes the state of the threads that have
// exited unknown, since their calls may stay open. Later it drops each one that forget reports true for.
func (t *Tracker) Retire(horizon uint64, forget func(tid int) bool) {
	isLatest := func(r Record) bool { return t.since[r.TID] == r.Time }
	for ; len(t.exiting) > 0 && t.exiting[0].Time+longestExit <= horizon; t.exiting = t.exiting[1:] {
		if r := t.exiting[0]; isLatest(r) {
			t.set(r.TID, r.Time+usualExit, file.Unknown)
			t.gone = append(t.gone, Record{Time: t.since[r.TID], TID: r.TID})
		}
	}
	// By now, the changes of a new thread with the same ID cannot start before this one's last.
	for ; len(t.gone) > 0 && t.gone[0].Time+longestBirth <= horizon; t.gone = t.gone[1:] {
		if r := t.gone[0]; isLatest(r) && forget(int(r.TID)) {
			delete(t.since, r.TID)
		}
	}
}

func (t *Tracker) set(tid int32, time uint64, state file.State) {
	if t.since == nil {
		t.since = map[int32]uint64{}
	}
	t.since[tid] = max(time, t.since[tid], t.lossEnd)
	t.Emit(int(tid), file.Change{Time: t.since[tid], State: state})
}
