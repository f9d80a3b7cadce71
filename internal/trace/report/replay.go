package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// mostIndented is the depth beyond which a number takes the place of more
// indentation, which would grow with the square of a deep recursion.
const mostIndented = 40

// Replay prints the call tree of each stack, with durations.
func Replay(w io.Writer, v *view.View) error {
	out := newPrinter(w)
	indent := strings.Repeat("  ", 1+mostIndented)
	separator := ""
	begin := func(s *file.StackRecord) {
		out.printf("%s%s\n", separator, heading(&v.Trace.Names, s.Stack))
		separator = "\n"
	}
	return eachCall(out, v, begin, func(b []byte, depth int, entry, end file.Event) []byte {
		b = append(appendDuration(b, end.Time-entry.Time), indent[:2+2*min(depth, mostIndented)]...)
		if depth > mostIndented {
			b = append(strconv.AppendInt(append(b, '['), int64(depth), 10), "] "...)
		}
		b = append(b, v.Functions[v.FunctionAt[entry.Site]].Label...)
		if site := &v.Trace.Sites[entry.Site]; site.Tail != file.NoTailCall {
			b = fmt.Appendf(b, " [%s from %s]", tailCallMark(site), status.Printable(site.Caller))
		}
		return appendMarks(b, end.Kind, entry.Flags|end.Flags)
	})
}

// ReplayJSON prints one JSON object for each call, in order of entry within its stack.
func ReplayJSON(w io.Writer, v *view.View) error {
	names := make([]string, len(v.Functions))
	for i := range names {
		names[i] = `,"function":` + jsonout.Quote(v.Functions[i].Name) + `,"start_ns":`
	}
	var opening string
	var stack *file.StackRecord
	begin := func(s *file.StackRecord) {
		stack = s
		opening = fmt.Sprintf(`{"pid":%d,"tid":%d,"stack":%d,"depth":`, v.Trace.Processes[s.Process].PID, s.TID, s.Number)
	}
	return eachCall(newPrinter(w), v, begin, func(b []byte, depth int, entry, end file.Event) []byte {
		b = strconv.AppendInt(append(b, opening...), int64(depth), 10)
		b = strconv.AppendUint(append(b, names[v.FunctionAt[entry.Site]]...), stack.Wall(entry.Time), 10)
		b = strconv.AppendUint(append(b, `,"duration_ns":`...), end.Time-entry.Time, 10)
		b = append(append(append(b, `,"end":"`...), end.Kind.String()...), '"')
		if (entry.Flags|end.Flags)&file.Inferred != 0 {
			b = append(b, `,"inferred":true`...)
		}
		if entry.Flags&file.Inherited != 0 {
			b = append(b, `,"inherited":true`...)
		}
		if site := &v.Trace.Sites[entry.Site]; site.Tail != file.NoTailCall {
			b = fmt.Appendf(b, `,"via":%q,"from":%s`, tailCallMark(site), jsonout.Quote(site.Caller))
		}
		return append(b, '}')
	})
}

// eachCall prints a line for each call.
func eachCall(out printer, v *view.View, begin func(*file.StackRecord), format func(b []byte, depth int, entry, end file.Event) []byte) error {
	depth := 0
	err := v.Walk(view.Visitor{WithEnds: true, Begin: begin, Visit: func(batch file.Batch) error {
		for i, e := range batch.Events {
			if e.Kind != file.Enter {
				depth--
				continue
			}
			out.line(format(out.AvailableBuffer(), depth, e, batch.Ends[i]))
			depth++
		}
		return out.err()
	}})
	return out.finish(err)
}
