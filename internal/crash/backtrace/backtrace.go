// Package backtrace reports the stacks of all the threads of a core or a live process.
package backtrace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/locks"
	"github.com/innards-dev/innards/internal/crash/tasks"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// Options says what to read, and how to show it.
type Options struct {
	target.Options
	Contents
	JSON       bool
	Prototypes bool
	Source     bool // show each frame's line of source
	Full       bool // neither group threads nor fold frames
}

// Write prints the report. A live process runs again before any name is looked up.
func Write(out io.Writer, o Options) error {
	// A message may block on its pipe, which must not keep the process stopped.
	held := &heldMessages{to: o.Log}
	o.Log = held.log()
	defer held.release()
	t, err := target.Open(o.Options)
	if err != nil {
		return err
	}
	tasks.Add(t, o.Log)
	inspector, t, err := newInspector(t, o)
	if err != nil {
		return err
	}
	defer t.Close()
	if len(t.Threads) == 0 && t.Board != nil {
		return fmt.Errorf("%s: no registers are known, and no tasks were found (give the registers with --log)", t.Name)
	} else if len(t.Threads) == 0 {
		return fmt.Errorf("%s: the list of threads was in the part that is lost (innards print can still read variables, with -e)", t.Name)
	}
	r := report{target: t, stacks: make([]stack, len(t.Threads)), shown: o.Contents}
	if o.Args {
		r.command = t.Command
	}
	unwinder := unwind.New(t, t.Processor, o.Log)
	for i := range t.Threads {
		r.stacks[i] = stackOf(&t.Threads[i], unwinder)
	}
	inspector.prepare(r.stacks) // on all cores, before the search for the cause loads one module at a time
	r.findCause(unwinder)
	inspector.read(t, r.stacks, unwinder)
	r.hangs = locks.Read(t, unwinder)
	t.Resume()
	held.release()
	r.hangs.Finish()
	addTailCalls(t, r.stacks, unwinder)
	r.places = locate(t, r.stacks, o.Prototypes, o.Log)
	r.findFoldings()
	r.sources = newSources(o)
	r.doubts = findDoubts(t, r.stacks, unwinder)
	lacking := inspector.finish(t)

	w := bufio.NewWriterSize(out, 64<<10)
	if o.JSON {
		r.writeJSON(w)
	} else {
		r.writeText(w, o.Full)
	}
	return cmp.Or(w.Flush(), t.Err(), lacking)
}

// stack is the frames of a thread, innermost first.
type stack struct {
	frames   []unwind.Position
	foldings []codemap.Folding // by frame; nil if all are empty
	// stopped says why the last frame may not be the outermost. It is empty if it is.
	stopped  string
	unwound  unwind.Stack           // until tail calls are added
	contents map[int]*frameContents // by frame; nil unless they are shown
}

// stackOf keeps few registers, since an overflowed stack may have a million frames.
func stackOf(thread *target.Thread, unwinder *unwind.Unwinder) (s stack) {
	for frame, err := range unwinder.Frames(thread) {
		if err != nil {
			s.stopped = err.Error()
			break
		}
		unwinder.Push(&s.unwound, &frame)
	}
	s.frames = s.unwound.Frames
	return s
}

// report is a stack for each of the target's threads, and the source of each address in them.
type report struct {
	target  *target.Target
	cause   *cause.Cause // nil if there is none
	sources *sources
	stacks  []stack
	hangs   *locks.Hangs
	labels  map[int]string // see label
	shown   Contents
	places  map[uint64]*place
	doubts  map[*target.Module]string // has a key for each assumed file
	command string                    // empty unless it was asked for, since it may hold a password
}

// signalOf returns the signal that a thread got, or the zero Signal.
func (r *report) signalOf(thread int) target.Signal {
	if thread > 0 {
		return target.Signal{}
	}
	return r.target.Signal
}
