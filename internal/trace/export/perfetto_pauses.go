package export

import (
	"fmt"

	"github.com/innards-dev/innards/internal/trace/file"
)

// leastWorkShown is the nanoseconds of the tracer's own work that are worth a slice.
const leastWorkShown = 100e3

// writePauses shows, in a track beside the current stack's, when its thread did not run the program between two wall times.
func (p *perfettoWriter) writePauses(from, to uint64) {
	for pause := range p.stack.Pauses(from, to) {
		if pause.State == file.Tracing && pause.To-pause.From < leastWorkShown {
			continue
		}
		if p.pauseTracks[p.stack] == 0 {
			name := fmt.Sprintf("%s thread %d, stack %d: waiting", p.programOf(p.stack.Process), p.stack.TID, p.stack.Number)
			parent := p.processes[p.v.Trace.Processes[p.stack.Process].PID]
			p.pauseTracks[p.stack] = p.addTrack(message{}.number(trackParent, parent).text(trackName, name))
		}
		name := pause.State.String()
		if pause.IsSum {
			name += " (sum)"
		}
		on := func() message { return message{}.number(eventTrack, p.pauseTracks[p.stack]) }
		_ = p.write(message{}.number(packetTimestamp, pause.From).nested(packetEvent, on().number(eventType, sliceBegin).text(eventName, name)))
		_ = p.write(message{}.number(packetTimestamp, pause.To).nested(packetEvent, on().number(eventType, sliceEnd)))
	}
}

// annotateTimes gives the end of a call what its slice, which is in wall time, does not show.
func (p *perfettoWriter) annotateTimes(event message, start, end uint64) message {
	add := func(name string, ns uint64) {
		if ns > 0 {
			event = event.nested(eventAnnotation, message{}.text(annotationName, name).number(annotationUint, ns))
		}
	}
	add("tracer_ns", p.stack.Wall(end)-p.stack.Wall(start)-(end-start))
	if !p.v.Trace.HasSplit() {
		return event
	}
	if s := p.stack.Split(start, end); s.CPU != end-start {
		add("cpu_ns", s.CPU)
		add("blocked_ns", s.Blocked)
		add("preempted_ns", s.Preempted)
		add("unsplit_ns", s.Unknown)
	}
	return event
}
