package record

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/launch"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
	"github.com/innards-dev/innards/internal/trace/report"
)

const (
	// The pause between polls is short while events come, so that few chunks are in use.
	shortestPause = time.Millisecond
	longestPause  = 16 * time.Millisecond
)

// Run runs a command to its end, and writes its trace.
func Run(args []string, out io.Writer, o Options) (Result, error) {
	path, err := makeFolder(o.beside)
	if err != nil {
		return Result{}, err
	}
	spill := &spillWriter{out: out}
	result, err := recordInto(path, args, spill, o)
	// On a full disk, removing the folder makes room for the end of the trace.
	_ = os.RemoveAll(path)
	if err == nil && result.Recorded {
		err = spill.flush()
	}
	return result, err
}

func makeFolder(beside string) (string, error) {
	path, err := "", errors.ErrUnsupported
	if beside != "" {
		path, err = os.MkdirTemp(filepath.Dir(beside), rawPrefix(beside))
	}
	if err != nil {
		path, err = os.MkdirTemp("", "innards-trace.raw")
		if err != nil {
			return "", mapfile.Named(os.TempDir(), err)
		}
	}
	return filepath.Abs(path)
}

// rawPrefix is how the names of a trace's raw folders start.
func rawPrefix(trace string) string { return shortened(filepath.Base(trace)) + ".raw" }

// session is a recording that is under way.
type session struct {
	*packer
	Options
	spill        *spillWriter
	scout        scout
	printer      *report.EventPrinter // nil unless live
	watch        *switchWatch
	namespace    uint64    // in which our process IDs hold
	nextLook     time.Time // at the processes
	nextSettling uint64    // on the clock of the recording
	safeSize     uint64    // of the trace, below which its disk is known to have room
}

func recordInto(path string, args []string, spill *spillWriter, o Options) (Result, error) {
	folder, err := raw.Create(path)
	if err != nil {
		return Result{}, err
	}
	defer folder.Close()
	requests := listen(path, o.beside != "")
	defer requests.close()
	if o.Live != nil {
		defer keepPulse(folder)()
	}
	planner, err := newPlanner(path, o)
	if err != nil {
		return Result{}, err
	}
	defer planner.finish()
	var watch switchWatch
	defer watch.close()
	c, err := watch.start(o.Wait, func() (*launch.Child, error) {
		return launch.Start(args, func(program string) ([]string, error) { return environment(program, path, o) })
	})
	if failure, ok := errors.AsType[*launch.NotStarted](err); ok {
		o.Log.Say(failure.Error())
		return Result{Status: failure.Status}, nil
	} else if err != nil {
		return Result{}, err
	}
	defer c.Release()
	if !o.NeedsOutput {
		c.LetGoOfOutput()
	}
	defer mapfile.KeepCopies()() // the command may overwrite a program, a library or a debug file whose calls are still being named
	o.Calls.NotesTurns = watch.source != nil
	s := newSession(folder, spill, o)
	defer s.arguments.close()
	planner.start(s.arguments)
	s.watch = &watch
	s.beginSwitches()
	if o.Live != nil {
		s.followLive(c, requests)
	} else {
		s.follow(c, requests)
	}
	s.scout.close()
	for _, warning := range planner.finish() {
		s.warn(file.Loss{Reason: warning})
	}
	s.conclude(c)
	result := Result{Status: c.Status, Recorded: s.events > 0 && (o.Calls.Keep == nil || s.builder.HasKeptAny()), Losses: s.noted}
	if !result.Recorded {
		o.Log.Say(args[0] + ": nothing was recorded: " + s.diagnose(c.Path))
		result.Status = max(result.Status, 1)
	}
	if s.printer != nil {
		if err := s.printer.Flush(); err != nil && !errors.Is(err, unix.EPIPE) { // it keeps its first error
			o.Log.Say("the calls could not be printed: " + err.Error())
			result.Status = max(result.Status, 1)
		}
	}
	return result, s.out.Close()
}

func newSession(folder *raw.Folder, spill *spillWriter, o Options) *session {
	w := file.NewWriter(spill)
	s := &session{packer: newPacker(folder, w, o.Calls), Options: o, spill: spill}
	s.overflowed, s.isRunning, s.now = s.isFull, s.isThreadRunning, s.folder.Now
	if w.MinTime > 0 && o.Ring == 0 {
		w.HoldTiming()
	}
	if o.Live != nil {
		s.printer = report.NewEventPrinter(o.Live, &w.Names)
		w.Watch = func(stack file.Stack, e file.Event) { s.printer.Print(stack, e, w.Watched) }
	}
	if info, err := os.Stat("/proc/self/ns/pid"); err == nil {
		s.namespace = info.Sys().(*syscall.Stat_t).Ino
	}
	return s
}

// follow drains chunks until the command ends. A ring is left alone until then.
func (s *session) follow(c *launch.Child, requests *requests) {
	timer, pause := time.NewTimer(0), shortestPause
	defer timer.Stop()
	for {
		select {
		case <-c.Ended:
			return
		case asker := <-requests.askers:
			s.serve(asker, requests.folder)
		case <-timer.C:
		}
		s.lookIfDue()
		s.writeSwitchesIfDue()
		pause = min(2*pause, longestPause)
		if s.Ring == 0 {
			s.folder.Beat()
			if s.poll() > 0 {
				pause = shortestPause
				s.giveVerdicts()
			}
			s.releaseIdle()
			s.settleIfDue()
		} else if s.scout.look(s.folder, s.Calls) {
			pause = shortestPause
		}
		if s.isBehind {
			timer.Reset(0)
		} else {
			timer.Reset(pause)
		}
	}
}

// settleIfDue tells the writer how far all events are packed. It allows a second for a hook that has read the clock, but not filled its slot.
func (s *session) settleIfDue() {
	const second = uint64(time.Second)
	now := s.folder.Now()
	if s.out.MinTime == 0 || now < max(s.nextSettling, second) {
		return
	}
	limit := now - second
	for _, t := range s.tracks {
		if t.hasBacklog {
			limit = min(limit, t.last)
		}
	}
	s.builder.Settle(limit)
	s.out.Settle(limit)
	s.out.Flush() // a block of slow calls may take hours to fill
	s.nextSettling = now + second
}

// isFull stops the recording once the trace can take no more.
func (s *session) isFull() bool {
	switch {
	case s.spill.failed:
		s.overflow = raw.DiskFull
	case s.MaxSize != 0 && uint64(s.out.Size()) >= s.MaxSize:
		s.overflow = raw.AtLimit
	case s.MaxSize == 0 && s.isShortOfRoom():
		s.overflow = raw.ShortOfRoom
	default:
		return false
	}
	s.folder.Stop(s.overflow)
	return true
}

// isShortOfRoom reports whether the trace is as large as the room that is left on its disk. So it takes half
// of what was free, and several recordings together still leave some.
func (s *session) isShortOfRoom() bool {
	const mostUnchecked = 16 << 20
	size := uint64(s.out.Size())
	out, isFile := s.spill.out.(*os.File)
	if size < s.safeSize || !isFile {
		return false
	}
	var disk unix.Statfs_t
	info, err := out.Stat()
	if err != nil || !info.Mode().IsRegular() || unix.Fstatfs(int(out.Fd()), &disk) != nil || disk.Blocks == 0 {
		s.safeSize = math.MaxUint64
		return false
	}
	room := disk.Bavail * uint64(disk.Frsize)
	s.safeSize = size + min((max(room, size)-size)/8, mostUnchecked)
	return size >= room
}

func (s *session) flushLive() {
	if s.printer != nil {
		_ = s.printer.Flush() // a closed pipe raises SIGPIPE, which is passed on to the command
	}
}

// conclude packs what is left once the command has ended.
func (s *session) conclude(c *launch.Child) {
	running := s.lookLast()
	s.folder.Stop(raw.ByRecorder)
	s.discover()
	for _, p := range s.processes {
		if p.PIDNamespace == s.namespace && int(p.PID) == c.PID && !p.replaced {
			p.last = max(p.last, s.folder.Now()-uint64(time.Since(c.EndTime)))
		}
	}
	if running > 0 {
		s.warn(file.Loss{Reason: "the command left processes running, whose later calls are not recorded"})
	}
	s.endSwitches()
	s.finish()
	s.flushLive()
}

// spillWriter keeps in memory what cannot be written, to try once more at the end.
type spillWriter struct {
	out    io.Writer
	kept   []byte
	failed bool
}

func (w *spillWriter) Write(data []byte) (int, error) {
	written := 0
	if !w.failed {
		var err error
		written, err = w.out.Write(data)
		w.failed = err != nil
	}
	w.kept = append(w.kept, data[written:]...)
	return len(data), nil
}

func (w *spillWriter) flush() (err error) {
	if w.failed {
		_, err = w.out.Write(w.kept)
	}
	return err
}
