package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// Replay prints the call tree of each stack, with durations. Unless it is to be full, it folds repeated calls.
func Replay(w io.Writer, v *view.View, isFull bool) error {
	out := newPrinter(w)
	tree := newTreePrinter(out, isFull)
	var stack, begun *file.StackRecord // the current one, and the one whose heading is due
	var room []byte
	labels := make([][]byte, len(v.FunctionAt)) // by site, the text of a call that has no arguments or marks
	for site := range labels {
		labels[site] = appendCallText(nil, v, file.Event{Site: file.SiteID(site)}, file.Event{Kind: file.Return}, nil)
	}
	separator, hasSplit := "", v.Trace.HasSplit()
	err := v.Walk(view.Visitor{WithEnds: true, Begin: func(s *file.StackRecord) { stack, begun = s, s }, Visit: func(batch file.Batch) error {
		if begun != nil {
			tree.flush()
			out.printf("%s%s", separator, heading(&v.Trace.Names, begun.Stack))
			if v.Filter.Slowest > 0 {
				out.printf(", at %s", appendTrimmed(nil, stack.Wall(batch.Events[0].Time)))
			}
			out.line(nil)
			begun, separator = nil, "\n"
		}
		for i := range batch.Events {
			e, end := &batch.Events[i], &batch.Ends[i] // copies would stall on their narrow fields
			if e.Kind != file.Enter {
				tree.exit()
				continue
			}
			text := labels[e.Site]
			if e.Arguments != 0 || e.Flags|end.Flags != 0 || end.Kind != file.Return {
				room = appendCallText(room[:0], v, *e, *end, v.Trace.ArgumentsOf(&batch, *e))
				text = room
			}
			split := file.Split{CPU: end.Time - e.Time} // of which nothing is shown
			if hasSplit {
				split = stack.Split(e.Time, end.Time)
			}
			tree.enter(v.FunctionAt[e.Site], end.Time-e.Time, split, text)
		}
		return out.err()
	}})
	tree.flush()
	return out.finish(err)
}

// appendCallText appends all that the tree says of a call, but for its times.
func appendCallText(b []byte, v *view.View, entry, end file.Event, arguments []file.Argument) []byte {
	b = appendArguments(append(b, v.Functions[v.FunctionAt[entry.Site]].Label...), arguments)
	if site := &v.Trace.Sites[entry.Site]; site.Tail != file.NoTailCall {
		b = fmt.Appendf(b, " [%s from %s]", tailCallMark(site), v.CallerLabel(site))
	}
	return appendMarks(b, end.Kind, entry.Flags|end.Flags)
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
		start := stack.Wall(entry.Time)
		b = strconv.AppendInt(append(b, opening...), int64(depth), 10)
		b = strconv.AppendUint(append(b, names[v.FunctionAt[entry.Site]]...), start, 10)
		b = strconv.AppendUint(append(b, `,"duration_ns":`...), end.Time-entry.Time, 10)
		if tracer := stack.Wall(end.Time) - start - (end.Time - entry.Time); tracer > 0 {
			b = strconv.AppendUint(append(b, `,"tracer_ns":`...), tracer, 10)
		}
		if v.Trace.HasSplit() {
			b = appendSplitJSON(b, stack.Split(entry.Time, end.Time))
		}
		b = append(append(append(b, `,"end":"`...), end.Kind.String()...), '"')
		if (entry.Flags|end.Flags)&file.Inferred != 0 {
			b = append(b, `,"inferred":true`...)
		}
		if entry.Flags&file.Cut != 0 {
			b = append(b, `,"cut":true`...)
		} else if entry.Flags&file.Inherited != 0 {
			b = append(b, `,"inherited":true`...)
		}
		if site := &v.Trace.Sites[entry.Site]; site.Tail != file.NoTailCall {
			b = fmt.Appendf(b, `,"via":%q,"from":%s`, tailCallMark(site), jsonout.Quote(site.Caller))
		}
		return b
	})
}

// eachCall prints a JSON object for each call, which format begins.
func eachCall(out printer, v *view.View, begin func(*file.StackRecord), format func(b []byte, depth int, entry, end file.Event) []byte) error {
	depth := 0
	err := v.Walk(view.Visitor{WithEnds: true, Begin: begin, Visit: func(batch file.Batch) error {
		for i, e := range batch.Events {
			if e.Kind != file.Enter {
				depth--
				continue
			}
			b := format(out.AvailableBuffer(), depth, e, batch.Ends[i])
			out.line(append(appendArgumentsJSON(b, v.Trace.ArgumentsOf(&batch, e)), '}'))
			depth++
		}
		return out.err()
	}})
	return out.finish(err)
}
