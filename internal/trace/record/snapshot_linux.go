package record

import (
	"io"
	"os"
	"time"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
)

// snapshot makes a whole trace of what has happened so far: the start of the recording's own file, and an ending in rest.
// It returns how many bytes of that file to take.
func (s *session) snapshot(rest *os.File) (shared int64, err error) {
	s.look()
	seen := map[file.ProcessID]uint64{}
	for _, p := range s.processes {
		seen[p.id] = p.last
	}
	time.Sleep(clockSlack) // until the events on coroutines have their turn
	const mostPolls = 8    // a thread is seldom further ahead than one takes
	for i := 0; s.Ring == 0 && (i == 0 || (s.isBehind && i < mostPolls)); i++ {
		s.folder.Beat()
		s.poll()
	}
	if s.watch.source != nil {
		s.writeSwitches(false)
	}
	var running []*calls.Thread
	for _, t := range s.tracks {
		if t.thread != nil {
			running = append(running, t.thread)
		}
	}
	s.builder.DoubtSoFar(running)
	s.out.Flush()
	if _, err := rest.Write(s.spill.kept); err != nil {
		return 0, err
	}
	shared = s.out.Size() - int64(len(s.spill.kept))
	if s.Ring != 0 {
		return shared, s.packRings(rest)
	}
	return shared, s.endOpenCalls(rest, seen)
}

// endOpenCalls ends each open call when its process was last seen, or at its stack's last event if later ones are missing.
func (s *session) endOpenCalls(rest io.Writer, seen map[file.ProcessID]uint64) error {
	losses, isShort := s.losses, map[file.Stack]bool{}
	for _, t := range s.tracks {
		if t.thread == nil || t.cursor == nil {
			continue
		}
		lost := t.stream.Lost.Load()
		losses.stopped, losses.late = losses.stopped+lost, losses.late+t.cursor.Late
		isShort[file.Stack{Process: t.process.id, TID: int(t.stream.TID)}] = lost > 0 || t.cut || t.isPaused || t.isBehind(seen[t.process.id])
	}
	ending := s.out.Branch(rest, func(stack file.Stack) uint64 {
		if isShort[file.Stack{Process: stack.Process, TID: stack.TID}] {
			return 0
		}
		return seen[stack.Process]
	})
	ending.AddFilter(s.filter)
	for _, loss := range s.listLosses(losses) {
		ending.AddLoss(loss)
	}
	return ending.Close()
}

// isBehind reports whether an event from before a time has yet to be packed.
func (t *track) isBehind(time uint64) bool {
	slots := t.cursor.Pending()
	if len(slots) == 0 {
		return false
	}
	e, filled := slots[0].Event()
	return filled && t.cursor.Clock.Time(e) < time
}

// packRings packs a copy of the rings, as the end of the recording would pack them.
func (s *session) packRings(out io.Writer) error {
	frozen, until, err := s.folder.Freeze()
	if err != nil {
		return err
	}
	o := s.Calls
	o.Debug.Log = status.Log{}
	w := s.out.Branch(out, nil) // which has no stack yet
	p := newPacker(frozen, w, o)
	p.until = until
	for n, known := range s.processes {
		p.processes[n] = new(*known)
		p.processes[n].streams = 0
	}
	for key, known := range s.latest {
		p.latest[key] = p.processes[known.number]
	}
	p.finish()
	return w.Close()
}
