// Package report prints a trace: call by call, or summed by function.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

const outputBuffer = 64 << 10

// durationWidth is the width of a duration below 1000 seconds.
const durationWidth = len("999.999 ms")

// appendDuration appends nanoseconds in the unit that suits them, right-aligned.
func appendDuration(b []byte, ns uint64) []byte {
	if ns < 1000 {
		return append(appendPadded(append(b, "    "...), ns), " ns"...)
	}
	unit := 0
	for ; ns >= 1e6 && unit < len(units)-1; unit++ {
		ns /= 1000
	}
	part := ns % 1000
	b = append(appendPadded(b, ns/1000), '.', byte('0'+part/100), byte('0'+part/10%10), byte('0'+part%10))
	return append(b, units[unit]...)
}

var units = [...]string{" us", " ms", "  s"}

// appendPadded appends a number in three columns, or as many as it needs.
func appendPadded(b []byte, n uint64) []byte {
	if n >= 1000 {
		return strconv.AppendUint(b, n, 10)
	}
	hundreds, tens := byte('0'+n/100), byte('0'+n/10%10)
	if n < 100 {
		hundreds = ' '
	}
	if n < 10 {
		tens = ' '
	}
	return append(b, hundreds, tens, byte('0'+n%10))
}

func duration(ns uint64) string { return string(appendDuration(nil, ns)) }

// appendMarks appends what is special about a call or an event: " [unwound]".
func appendMarks(b []byte, end file.Kind, flags file.Flags) []byte {
	if flags&file.Cut != 0 {
		b = append(b, " [cut]"...)
	} else if flags&file.Inherited != 0 {
		b = append(b, " [inherited]"...)
	}
	if flags&file.Inferred != 0 {
		b = append(b, " [inferred]"...)
	}
	if end == file.Unwound || (end == file.Open && flags&file.Cut == 0) {
		b = append(append(append(b, " ["...), end.String()...), ']')
	}
	return b
}

// tailCallMark returns the words for how a site's function was reached, or "".
func tailCallMark(site *file.Site) string {
	switch site.Tail {
	case file.NoTailCall:
		return ""
	case file.SureTailCall:
		return "tail call"
	}
	return "inferred tail call"
}

// heading names a stack.
func heading(names *file.Names, s file.Stack) string {
	text := fmt.Sprintf("process %d", names.Processes[s.Process].PID)
	if program := names.Program(s.Process); program != "" {
		text += " (" + status.Printable(program) + ")"
	}
	text += fmt.Sprintf(", thread %d", s.TID)
	if s.Number != 0 {
		text += fmt.Sprintf(", stack %d", s.Number)
	}
	return text
}

// position returns "  a.c:3", or nothing if the source is unknown.
func position(source string, line int) string {
	if source == "" {
		return ""
	}
	if line == 0 {
		return "  " + status.Printable(path.Base(source))
	}
	return fmt.Sprintf("  %s:%d", status.Printable(path.Base(source)), line)
}

// preamble opens every JSON report.
type preamble struct {
	Schema   int      `json:"schema"`
	Lost     uint64   `json:"lost"`
	Warnings []string `json:"warnings,omitempty"`
	// RecordedWith has the flags that narrowed the recording.
	RecordedWith string `json:"recorded_with,omitempty"`

	partial   string // which figures that has made partial
	hasWindow bool
	hasSplit  bool
}

// printFilterNote says which figures are partial.
func (p *preamble) printFilterNote(out printer) {
	if p.partial != "" {
		out.printf("\nNote: %s.\n", p.partial)
	}
}

func preambleOf(v *view.View) preamble {
	return preamble{
		Schema: jsonout.Schema, Lost: v.Trace.Lost(), Warnings: view.Warnings(v.Trace),
		RecordedWith: view.RecordedWith(v.Trace.Filter), partial: view.PartialNote(v.Trace.Filter), hasWindow: v.Filter.HasWindow(),
		hasSplit: v.Trace.HasSplit(),
	}
}

// printer is buffered output that keeps its first error for Flush.
type printer struct{ *bufio.Writer }

func newPrinter(w io.Writer) printer { return printer{bufio.NewWriterSize(w, outputBuffer)} }

func (p printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }

// line prints a line that was appended to AvailableBuffer.
func (p printer) line(b []byte) { _, _ = p.Write(append(b, '\n')) }

// err returns the first error so far.
func (p printer) err() error {
	_, err := p.Write(nil)
	return err
}

// finish flushes, even after the error that it is given, and returns the first.
func (p printer) finish(err error) error { return cmp.Or(err, p.Flush()) }
