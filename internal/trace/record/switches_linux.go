package record

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/innards-dev/innards/internal/launch"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/switches"
)

const (
	switchesPause = 50 * time.Millisecond
	// mostEarly is how many changes are kept of a thread that has called no hook, as the shell's never will.
	mostEarly = 16
)

// switchWatch writes the states of the traced threads.
type switchWatch struct {
	source  *switches.Source // nil unless they are recorded
	refusal error
	tracker switches.Tracker
	due     time.Time

	traced  map[int]bool          // by TID
	pending map[int][]file.Change // of those
	early   map[int][]file.Change // of the others
	hasLost bool
	isApart bool // some process has IDs of its own
}

// start starts the command, from the thread whose children the kernel tells of.
func (w *switchWatch) start(isWanted bool, launcher func() (*launch.Child, error)) (*launch.Child, error) {
	if isWanted {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		w.source, w.refusal = switches.Open()
	}
	return launcher()
}

func (w *switchWatch) close() {
	if w.source != nil {
		w.source.Close()
	}
}

func (w *switchWatch) note(tid int, c file.Change) {
	if w.traced[tid] {
		w.pending[tid] = append(w.pending[tid], c)
		return
	}
	w.early[tid] = append(w.early[tid], c)
	if early := w.early[tid]; len(early) > mostEarly {
		w.early[tid] = slices.Delete(early, 0, 1)
	}
}

func (s *session) beginSwitches() {
	w := s.watch
	if w.refusal != nil {
		s.warn(file.Loss{Reason: fmt.Sprintf("--wait had no effect, as the kernel gives no context switches (%v)", w.refusal)})
	}
	if w.source == nil {
		return
	}
	w.traced, w.pending, w.early = map[int]bool{}, map[int][]file.Change{}, map[int][]file.Change{}
	w.tracker.Emit, s.onThread = w.note, s.watchThread
}

func (s *session) watchThread(t *track) {
	w, tid := s.watch, int(t.stream.TID)
	if t.process.PIDNamespace != s.namespace {
		w.isApart = true
		return
	}
	if t.process.streams == 1 {
		s.out.AddWatched(t.process.id)
	}
	w.traced[tid], w.pending[tid] = true, append(w.pending[tid], w.early[tid]...)
	delete(w.early, tid)
}

func (s *session) writeSwitchesIfDue() {
	w := s.watch
	if w.source == nil {
		return
	}
	s.folder.SyncClocks()
	if now := time.Now(); now.After(w.due) {
		w.due = now.Add(switchesPause)
		s.writeSwitches(false)
	}
}

func (s *session) writeSwitches(isLast bool) {
	w := s.watch
	records, horizon := w.source.Take(isLast)
	s.discover() // after Take, so that no thread which called a hook by then is missed
	if s.isFull() {
		return
	}
	for _, r := range records {
		r.Time = s.folder.Since(r.Time)
		w.tracker.Add(r)
		w.hasLost = w.hasLost || r.Kind == switches.LossBegins
	}
	s.retireThreads(s.folder.Since(horizon))
	for _, tid := range slices.Sorted(maps.Keys(w.pending)) {
		s.out.AddChanges(tid, w.pending[tid])
	}
	clear(w.pending)
	s.out.AddHorizon(s.folder.Since(horizon))
}

// retireThreads keeps the ID of a thread that is still being packed: another's exec may have taken that over.
func (s *session) retireThreads(horizon uint64) {
	w := s.watch
	packed := sync.OnceValue(func() map[int]bool {
		tids := map[int]bool{}
		for _, t := range s.tracks {
			tids[int(t.stream.TID)] = true
		}
		return tids
	})
	w.tracker.Retire(horizon, func(tid int) bool {
		if packed()[tid] {
			return false
		}
		delete(w.traced, tid)
		delete(w.early, tid)
		return true
	})
}

func (s *session) endSwitches() {
	w := s.watch
	if w.source == nil {
		return
	}
	s.folder.SyncClocks()
	s.writeSwitches(true)
	if w.hasLost {
		s.warn(file.Loss{Reason: "the kernel dropped some context switches, so the time around them is not split"})
	}
	if w.isApart {
		s.warn(file.Loss{Reason: "the time of processes in another PID namespace is not split"})
	}
}
