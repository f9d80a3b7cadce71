package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"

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

	sliceBegin = 1
	sliceEnd   = 2

	annotationBool = 2
	annotationName = 10

	internedEventName = 2
	eventNameIID      = 1
	eventNameText     = 2
)

// perfettoWriter streams one sequence of packets, with a track for each stack.
type perfettoWriter struct {
	v   *view.View
	out *bufio.Writer // keeps its first error

	tracks    uint64 // how many there are; the last is the current stack's
	processes map[int]uint64
	threads   map[[2]int]bool // by PID and TID
	named     []bool          // by function

	event, packet message
}

// writePerfetto writes a slice for each call.
func writePerfetto(w io.Writer, v *view.View, _ status.Log) error {
	p := &perfettoWriter{
		v: v, out: bufio.NewWriterSize(w, outputBuffer),
		processes: map[int]uint64{}, threads: map[[2]int]bool{}, named: make([]bool, len(v.Functions)),
	}
	_ = p.write(message{}.number(packetFlags, stateCleared))
	return cmp.Or(v.Walk(view.Visitor{Begin: p.beginStack, Visit: p.writeSlices}), p.out.Flush())
}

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
	process := &p.v.Trace.Processes[s.Process]
	if p.processes[process.PID] == 0 {
		p.processes[process.PID] = p.addTrack(message{}.nested(trackProcess, describeProcess(process)))
	}
	thread := [2]int{process.PID, s.TID}
	if s.Number == 0 && !p.threads[thread] {
		p.threads[thread] = true
		p.addTrack(message{}.nested(trackThread, message{}.number(threadPID, uint64(process.PID)).number(threadTID, uint64(s.TID))))
		return
	}
	name := fmt.Sprintf("%s thread %d, stack %d", programOf(process), s.TID, s.Number)
	p.addTrack(message{}.number(trackParent, p.processes[process.PID]).text(trackName, name))
}

func describeProcess(process *file.Process) message {
	m := message{}.number(processPID, uint64(process.PID)).text(processName, programOf(process))
	for _, word := range process.Command {
		m = m.text(processCommand, word)
	}
	return m
}

func programOf(process *file.Process) string {
	if len(process.Command) == 0 {
		return "?"
	}
	return path.Base(process.Command[0])
}

func (p *perfettoWriter) writeSlices(batch file.Batch) error {
	for _, e := range batch.Events {
		packet := p.packet[:0].number(packetTimestamp, e.Time).number(packetFlags, stateNeeded)
		event := p.event[:0].number(eventTrack, p.tracks)
		if e.Kind == file.Enter {
			function := p.v.FunctionAt[e.Site]
			packet = p.intern(packet, function)
			event = event.number(eventType, sliceBegin).number(eventNameID, uint64(function)+1)
		} else {
			event = event.number(eventType, sliceEnd)
		}
		p.event = annotate(event, e)
		if err := p.write(packet.nested(packetEvent, p.event)); err != nil {
			return err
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
