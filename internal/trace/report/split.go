package report

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// noticeableTracerTime is how many nanoseconds of the tracer's own a report in text remarks on.
const noticeableTracerTime = 10e6

// split is a [file.Split] as JSON has it.
type split struct {
	CPU       uint64 `json:"cpu_ns"`
	Blocked   uint64 `json:"blocked_ns"`
	Preempted uint64 `json:"preempted_ns"`
	Unknown   uint64 `json:"unsplit_ns,omitempty"`
}

// plus allows for nil, which stands for a trace with no context switches.
func (s *split) plus(other *split) *split {
	if other == nil {
		return s
	} else if s == nil {
		return new(*other)
	}
	*s = split(file.Split(*s).Plus(file.Split(*other)))
	return s
}

// splitTally splits the self time of each site.
type splitTally struct {
	sites []split
	stack *file.StackRecord
	open  []file.SiteID
	last  file.Split // up to the last event
}

// alsoSplit makes a visitor fill in the splits of some sums too, if the trace has them.
func alsoSplit(v *view.View, sites []sums, visit func(file.Batch) error) view.Visitor {
	if !v.Trace.HasSplit() {
		return view.Visitor{Visit: visit}
	}
	t := &splitTally{sites: make([]split, len(sites))}
	for i := range sites {
		sites[i].split = &t.sites[i]
	}
	return view.Visitor{Begin: func(s *file.StackRecord) { t.stack = s }, Visit: func(batch file.Batch) error {
		t.add(batch.Events)
		return visit(batch)
	}}
}

func (t *splitTally) add(events []file.Event) {
	for _, e := range events {
		now := t.stack.SplitUpTo(e.Time)
		if len(t.open) > 0 {
			site := &t.sites[t.open[len(t.open)-1]]
			*site = split(file.Split(*site).Plus(now.Minus(t.last)))
		}
		t.last = now
		if e.Kind == file.Enter {
			t.open = append(t.open, e.Site)
		} else {
			t.open = t.open[:len(t.open)-1]
		}
	}
}

const splitColumns = "%10s  %10s  %10s  "

func splitHeading(of *preamble) string {
	if !of.hasSplit {
		return ""
	}
	return fmt.Sprintf(splitColumns, "CPU", "Blocked", "Preempted")
}

// around puts the columns before the subject of a row, and after it the time that is in none of them.
func (s *split) around(subject string) string {
	if s == nil {
		return subject
	}
	if s.Unknown > 0 {
		subject += fmt.Sprintf(" [%s unsplit]", appendTrimmed(nil, s.Unknown))
	}
	return fmt.Sprintf(splitColumns, duration(s.CPU), duration(s.Blocked), duration(s.Preempted)) + subject
}

func appendTrimmed(b []byte, ns uint64) []byte {
	var room [2 * durationWidth]byte
	for i, word := range bytes.Fields(appendDuration(room[:0], ns)) {
		if i > 0 {
			b = append(b, ' ')
		}
		b = append(b, word...)
	}
	return b
}

// appendSplit appends " [cpu 2.000 ms, blocked 5.000 ms]", unless the call computed throughout.
func appendSplit(b []byte, s file.Split) []byte {
	if s == (file.Split{CPU: s.CPU}) {
		return b
	}
	separator := " ["
	for _, part := range []struct {
		state file.State
		ns    uint64
	}{{file.Running, s.CPU}, {file.Blocked, s.Blocked}, {file.Preempted, s.Preempted}, {file.Unknown, s.Unknown}} {
		if part.ns > 0 {
			b = appendTrimmed(append(append(append(b, separator...), part.state.String()...), ' '), part.ns)
			separator = ", "
		}
	}
	return append(b, ']')
}

func appendSplitJSON(b []byte, s file.Split) []byte {
	b = strconv.AppendUint(append(b, `,"cpu_ns":`...), s.CPU, 10)
	b = strconv.AppendUint(append(b, `,"blocked_ns":`...), s.Blocked, 10)
	b = strconv.AppendUint(append(b, `,"preempted_ns":`...), s.Preempted, 10)
	if s.Unknown > 0 {
		b = strconv.AppendUint(append(b, `,"unsplit_ns":`...), s.Unknown, 10)
	}
	return b
}

func (p *Profile) printTimingNotes(out printer) {
	if p.hasSplit {
		out.printf("\nCPU, Blocked and Preempted split Self.\n")
	}
	if p.Tracer >= noticeableTracerTime {
		out.printf("\nThe tracer's own work and waiting took %s, which is in no function's time.\n", appendTrimmed(nil, p.Tracer))
	}
}
