// Package record runs a command with libinnards-trace, and packs the raw events into a trace:
// while the command runs, or afterwards from a folder that was left behind.
package record

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// Pack writes the trace that a raw folder holds. It leaves the folder as it is.
func Pack(folder string, out io.Writer, o calls.Options) error {
	f, err := raw.Open(folder)
	if err != nil {
		return err
	}
	defer f.Close()
	w := file.NewWriter(out)
	p := newPacker(f, w, o)
	defer p.arguments.close()
	p.finish()
	return w.Close()
}

// packer turns the streams of a folder into calls.
type packer struct {
	folder    *raw.Folder
	out       *file.Writer
	builder   *calls.Builder
	sites     siteTable
	arguments *argumentReader

	processes map[uint32]*process // by their number in the folder
	latest    map[processKey]*process
	tracks    []*track // those not yet ended, oldest first
	byStream  map[uint32]*track
	streams   uint32          // how many have been seen
	orphans   map[uint32]bool // children whose parent has gone past the fork without them

	final      bool              // nothing more will be written, so nothing is waited for
	isInStep   bool              // each hook waits until its event is packed, so all that led up to an event has been written
	isBehind   bool              // the last poll left events that were ready
	isRunning  func(*track) bool // if set, says whether a thread that has begun to exit may still make calls
	now        func() uint64     // if set, gives the time of a recording that is under way
	onThread   func(*track)      // if set, is told of each stream that has become valid
	overflowed func() bool       // if set, says whether the trace can take no more
	overflow   raw.Stop          // why it cannot
	events     uint64            // that were read
	losses     losses
	filter     file.Filter
	noted      []file.Loss // what has been written of them

	until map[uint32]uint64 // for the copy of a running recording: the time up to which it has each stream
}

// losses counts the events that a trace lacks, by cause.
type losses struct {
	stopped, overwritten, packedElsewhere, late, unreadable uint64
	damaged                                                 bool
}

type processKey struct {
	namespace uint64
	pid       uint32
}

// process is one program image.
type process struct {
	*raw.Process
	number   uint32 // in the folder
	id       file.ProcessID
	last     uint64 // the latest time at which it is known to have been running
	replaced bool   // by an exec
	streams  int    // how many threads it has had
	hasLock  bool   // as its streams say
	gone     bool
}

// end returns how the calls end that the process leaves open.
func (p *process) end() file.Kind {
	if p.replaced {
		return file.Unwound
	}
	return file.Open
}

func newPacker(f *raw.Folder, out *file.Writer, o calls.Options) *packer {
	p := &packer{
		folder: f, out: out, builder: calls.NewBuilder(out, o), filter: o.Filter,
		processes: map[uint32]*process{}, latest: map[processKey]*process{}, byStream: map[uint32]*track{}, orphans: map[uint32]bool{},
	}
	p.filter.Depth = max(o.Depth, 0)
	out.MinTime = p.filter.MinTime
	p.noteFilter() // at once, for a trace that is cut short
	p.arguments = newArgumentReader(o)
	p.sites = siteTable{folder: f, builder: p.builder, warn: p.warn, modules: map[moduleKey]*module{}}
	return p
}

// process returns nil if the folder has none of that number.
func (p *packer) process(n uint32) *process {
	record := p.folder.Process(n)
	if known := p.processes[n]; known != nil || record == nil {
		return known
	}
	added := &process{Process: record, number: n, last: p.folder.Since(record.Start)}
	added.id = p.out.AddProcess(file.Process{PID: int(record.PID), Parent: int(record.Parent), Command: record.Command()})
	key := processKey{record.PIDNamespace, record.PID}
	// One image has two records if its libraries hold two copies of the runtime.
	if old := p.latest[key]; old != nil && old.Image != record.Image && old.Start < record.Start {
		old.gone = true
		// With another parent, it may well be a stranger that has got the same ID.
		if old.Parent == record.Parent && !old.replaced {
			old.replaced, old.last = true, max(old.last, added.last)
		}
	}
	p.processes[n], p.latest[key] = added, added
	return added
}

// discover takes note of new streams, and of the processes of those that have become valid.
func (p *packer) discover() {
	for s := p.folder.Stream(p.streams + 1); s != nil; s = p.folder.Stream(p.streams + 1) {
		p.streams++
		t := &track{stream: s, id: p.streams}
		p.tracks = append(p.tracks, t)
		p.byStream[t.id] = t
	}
	for _, t := range p.tracks {
		if t.process == nil {
			n := t.stream.Process.Load()
			t.process = p.process(n)
			p.losses.damaged = p.losses.damaged || (n != 0 && t.process == nil)
			if t.process != nil {
				t.process.streams++
				t.process.hasLock = t.process.hasLock || t.stream.HasLock != 0
				if p.onThread != nil {
					p.onThread(t)
				}
			}
		}
	}
}

// poll packs what has been written since the last time, and returns how many events that was.
func (p *packer) poll() uint64 {
	before := p.events
	p.isBehind = false
	limit := p.settledTime()
	p.discover()
	for _, tracks := range p.tracksByProcess() {
		p.pollProcess(tracks, limit)
	}
	// The calls that a process leaves open last until the last event of any of its threads.
	p.tracks = slices.DeleteFunc(p.tracks, func(t *track) bool {
		if t.done && t.thread != nil {
			p.end(t)
		}
		return t.done
	})
	return p.events - before
}

// finish packs the rest, and notes what is missing.
func (p *packer) finish() {
	p.final = true
	p.poll()
	for _, n := range slices.Sorted(maps.Keys(p.processes)) {
		process := p.processes[n]
		p.builder.CloseProcess(process.id, process.last, process.end())
	}
	p.builder.Close()
	p.noteFilter()
	if p.whyStopped() == raw.NotStopped && uint64(p.streams) < p.folder.Streams() {
		p.losses.damaged = true
	}
	for _, loss := range p.listLosses(p.losses) {
		p.warn(loss)
	}
}

func (p *packer) listLosses(counts losses) (list []file.Loss) {
	for _, loss := range []file.Loss{
		{Events: counts.stopped + p.folder.Lost(), Reason: p.whyStopped().String()},
		{Events: counts.overwritten, Reason: "the ring keeps only the last events of each thread"},
		{Events: counts.packedElsewhere, Reason: "a recorder that did not finish had moved them to its own file"},
		{Events: counts.late, Reason: "a signal handler kept a hook waiting for too long"},
		{Events: counts.unreadable, Reason: "the raw folder lacks their sites"},
	} {
		if loss.Events > 0 {
			list = append(list, loss)
		}
	}
	if library := p.folder.Missed(); library != "" {
		list = append(list, file.Loss{Reason: library + " was opened with dlmopen, which keeps it from our hooks, so its calls are missing (use dlopen)"})
	}
	if counts.damaged {
		list = append(list, file.Loss{Reason: "the raw folder is cut short or damaged, so calls are missing"})
	}
	return list
}

func (p *packer) noteFilter() {
	if p.filter != (file.Filter{}) {
		p.out.AddFilter(p.filter)
	}
}

// whyStopped allows for a trace that fills up only once the command has ended.
func (p *packer) whyStopped() raw.Stop {
	stop := p.folder.Stopped()
	if stop == raw.ByRecorder {
		stop = cmp.Or(p.overflow, stop)
	}
	if (stop == raw.NotStopped || stop == raw.ByRecorder) && p.folder.SomeMetFileLimit() {
		return raw.AtFileLimit
	}
	return stop
}

func (p *packer) warn(loss file.Loss) {
	p.out.AddLoss(loss)
	p.noted = append(p.noted, loss)
}
