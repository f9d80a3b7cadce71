package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// The field numbers and constants of Perfetto's trace protos.
const (
	tracePacket = 1

	packetTimestamp = 8
	packetSequence  = 10
	packetEvent     = 11
	packetInterned  = 12
	packetFlags     = 13
	packetTrack     = 60

	stateCleared = 1
	stateNeeded  = 2

	trackID      = 1
	trackName    = 2
	trackProcess = 3
	trackThread  = 4
	trackParent  = 5

	processPID     = 1
	processCommand = 2
	processName    = 6
	threadPID      = 1
	threadTID      = 2

	eventAnnotation = 4
	eventType       = 9
	eventNameID     = 10
	eventTrack      = 11
	eventName       = 23

	sliceBegin = 1
	sliceEnd   = 2

	annotationBool = 2
	annotationUint = 3
	annotationText = 6
	annotationName = 10

	internedEventName = 2
	eventNameIID      = 1
	eventNameText     = 2
)

// trackLevels is how deep slices nest in one track. Perfetto drops a slice that is more than 512 deep, and
// lets its end close another, so deeper calls go on in a further track.
const trackLevels = 500

// perfettoWriter streams one sequence of packets, with a track for each stack.
type perfettoWriter struct {
	v   *view.View
	out *bufio.Writer // keeps its first error

	tracks    uint64 // how many there are
	processes map[int]uint64
	threads   map[[2]int]bool // by PID and TID
	named     []bool          // by function

	stack  *file.StackRecord // the current one
	tiers  []uint64          // its tracks, outermost first
	depth  int
	starts []uint64 // of its open calls

	pauseTracks map[*file.StackRecord]uint64

	event, packet message
}

// writePerfetto writes a slice for each call.
func writePerfetto(w io.Writer, v *view.View, _ status.Log) error {
	p := &perfettoWriter{
		v: v, out: bufio.NewWriterSize(w, outputBuffer),
		pauseTracks: map[*file.StackRecord]uint64{},
		processes:   map[int]uint64{}, threads: map[[2]int]bool{}, named: make([]bool, len(v.Functions)),
	}
	_ = p.write(firstPacket())
	return cmp.Or(v.Walk(view.Visitor{Begin: p.beginStack, Visit: p.writeSlices}), p.out.Flush())
}

func firstPacket() message { return message{}.number(packetFlags, stateCleared) }

func (p *perfettoWriter) write(packet message) error {
	p.packet = packet.number(packetSequence, 1)
	_, err := p.out.Write(message(p.out.AvailableBuffer()).nested(tracePacket, p.packet))
	return err
}

func (p *perfettoWriter) addTrack(description message) uint64 {
	p.tracks++
	_ = p.write(message{}.nested(packetTrack, description.number(trackID, p.tracks)))
	return p.tracks
}

// beginStack gives a thread's first stack the thread's own track. Coroutines, and
// the thread after an exec, get tracks beside it: their slices would not nest in it.
func (p *perfettoWriter) beginStack(s *file.StackRecord) {
	pid := p.v.Trace.Processes[s.Process].PID
	if p.processes[pid] == 0 {
		p.processes[pid] = p.addTrack(message{}.nested(trackProcess, p.describeProcess(s.Process)))
	}
	p.stack, p.tiers = s, p.tiers[:0]
	thread := [2]int{pid, s.TID}
	if s.Number == 0 && !p.threads[thread] {
		p.threads[thread] = true
		description := message{}.number(threadPID, uint64(pid)).number(threadTID, uint64(s.TID))
		p.tiers = append(p.tiers, p.addTrack(message{}.nested(trackThread, description)))
	}
}

// trackAt returns the track for the current stack's calls at a depth.
func (p *perfettoWriter) trackAt(depth int) uint64 {
	tier := depth / trackLevels
	if tier == len(p.tiers) {
		name := fmt.Sprintf("%s thread %d, stack %d", p.programOf(p.stack.Process), p.stack.TID, p.stack.Number)
		if tier > 0 {
			name += fmt.Sprintf(", from depth %d", depth)
		}
		parent := p.processes[p.v.Trace.Processes[p.stack.Process].PID]
		p.tiers = append(p.tiers, p.addTrack(message{}.number(trackParent, parent).text(trackName, name)))
	}
	return p.tiers[tier]
}

func (p *perfettoWriter) describeProcess(id file.ProcessID) message {
	m := message{}.number(processPID, uint64(p.v.Trace.Processes[id].PID)).text(processName, p.programOf(id))
	for _, word := range p.v.Command(id) {
		m = m.text(processCommand, word)
	}
	return m
}

func (p *perfettoWriter) programOf(id file.ProcessID) string {
	return cmp.Or(p.v.Trace.Program(id), "?")
}

func (p *perfettoWriter) writeSlices(batch file.Batch) error {
	for _, e := range batch.Events {
		if e.Kind != file.Enter {
			p.depth--
		}
		event := p.event[:0].number(eventTrack, p.trackAt(p.depth))
		packet := p.packet[:0].number(packetTimestamp, p.stack.Wall(e.Time)).number(packetFlags, stateNeeded)
		if e.Kind == file.Enter {
			p.depth, p.starts = p.depth+1, append(p.starts[:p.depth], e.Time)
			function := p.v.FunctionAt[e.Site]
			packet = p.intern(packet, function)
			event = event.number(eventType, sliceBegin).number(eventNameID, uint64(function)+1)
			for _, a := range p.v.Trace.ArgumentsOf(&batch, e) {
				event = event.nested(eventAnnotation, message{}.text(annotationName, a.Name).text(annotationText, a.Text()))
			}
		} else {
			event = p.annotateTimes(event.number(eventType, sliceEnd), p.starts[p.depth], e.Time)
		}
		p.event = annotate(event, e)
		if err := p.write(packet.nested(packetEvent, p.event)); err != nil {
			return err
		}
		if p.depth == 0 {
			p.writePauses(p.stack.Wall(p.starts[0]), p.stack.Wall(e.Time))
		}
	}
	return nil
}

// intern adds a function's name to the first packet that uses it.
func (p *perfettoWriter) intern(packet message, function int32) message {
	if p.named[function] {
		return packet
	}
	p.named[function] = true
	name := message{}.number(eventNameIID, uint64(function)+1).text(eventNameText, p.v.Functions[function].Label)
	return packet.nested(packetInterned, message{}.nested(internedEventName, name))
}

// annotate adds what is special about a call, which Perfetto shows as its arguments.
func annotate(event message, e file.Event) message {
	mark := func(name string) {
		event = event.nested(eventAnnotation, message{}.text(annotationName, name).number(annotationBool, 1))
	}
	if e.Kind > file.Return {
		mark(e.Kind.String())
	}
	if e.Flags&file.Inferred != 0 {
		mark("inferred")
	}
	if e.Flags&file.Inherited != 0 {
		mark("inherited")
	}
	return event
}
