package backtrace

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

func (r *report) writeText(w *bufio.Writer, full bool) {
	t := r.target
	subject := fmt.Sprintf("Process %d", t.PID)
	if t.Board != nil {
		subject = "Firmware"
	}
	_, _ = fmt.Fprintf(w, "%s, %s: %s\n", subject, status.Count(len(t.Threads), "thread"), status.Printable(cmp.Or(r.command, t.ProgramName())))
	if r.cause != nil {
		_, _ = w.WriteString(r.cause.Text())
	}
	r.writeDeadlocks(w)
	for _, group := range r.groupThreads(full || t.Board != nil || r.shown.hasVariables() || r.shown.Registers) {
		_, _ = fmt.Fprintf(w, "\n%s\n", r.heading(group))
		r.writeActivities(w, group)
		stack := r.stacks[group[0]]
		r.writeFrames(w, &stack, full)
		if stack.stopped != "" {
			_, _ = fmt.Fprintf(w, "  stopped: %s\n", status.Printable(stack.stopped))
		}
	}
}

func (r *report) heading(group []int) string {
	switch signal, tid := r.signalOf(group[0]), r.target.Threads[group[0]].TID; {
	case len(group) > 1:
		return fmt.Sprintf("%d threads with the same stack: %s", len(group), r.listThreads(group))
	case signal.Number != 0:
		return fmt.Sprintf("Thread %s got %v", r.label(tid), signal)
	default:
		return "Thread " + r.label(tid)
	}
}

// listThreads writes IDs as "12-15, 20".
func (r *report) listThreads(group []int) string {
	tids := make([]int, len(group))
	for i, thread := range group {
		tids[i] = r.target.Threads[thread].TID
	}
	slices.Sort(tids)
	var runs []string
	for len(tids) > 0 {
		run, n := strconv.Itoa(tids[0]), 1
		for n < len(tids) && tids[n] == tids[0]+n {
			n++
		}
		if n > 1 {
			run += "-" + strconv.Itoa(tids[n-1])
		}
		runs, tids = append(runs, run), tids[n:]
	}
	return strings.Join(runs, ", ")
}

// writeFrames numbers the frames as if none were folded.
func (r *report) writeFrames(w *bufio.Writer, s *stack, full bool) {
	frames := s.frames
	for number := 0; len(frames) > 0; {
		length, turns := 1, 1
		if !full {
			length, turns = findCycle(frames)
		}
		first, depth := number, len(s.frames)-len(frames)
		turns = s.turnsAlike(depth, length, turns)
		if r.shown.hasVariables() && length*(turns-1) < fewestFoldedWithValues {
			length, turns = length*turns, 1
		}
		for j, f := range frames[:length] {
			folding := s.foldingAt(depth + j)
			p := r.placeOf(f, folding)
			if f.FollowsGap {
				_, _ = w.WriteString("       ... frames of the handler may be missing\n")
			}
			if f.Exception {
				_, _ = fmt.Fprintf(w, "       <%s>\n", cause.NameOfVector(r.target.Processor, f.Vector))
			}
			for i := range p.calls {
				text := describe(f, p, i, symname.Spelling(full))
				if doubt := cmp.Or(r.doubts[p.module], folding.Remark()); doubt != "" {
					text += " (uncertain: " + doubt + ")"
				}
				_, _ = fmt.Fprintf(w, "  #%-3d %#0*x %s\n", number, min(12, 2*r.target.Processor.WordSize), f.PC, status.Printable(text))
				r.sources.write(w, p.module, p.calls[i])
				r.writeContents(w, s, depth+j, i, len(p.calls), full)
				number++
			}
		}
		if shown := number - first; turns > 1 && shown == 1 {
			_, _ = fmt.Fprintf(w, "       ... #%d repeats %d more times\n", first, turns-1)
		} else if turns > 1 {
			_, _ = fmt.Fprintf(w, "       ... #%d to #%d repeat %d more times\n", first, number-1, turns-1)
		}
		frames, number = frames[length*turns:], first+(number-first)*turns
	}
}

// describe words one of the calls at a frame's place.
func describe(f unwind.Position, p *place, index int, spell func(string) string) string {
	c := p.calls[index]
	text := cmp.Or(c.prototype, spell(c.function), "??")
	switch {
	case f.Trampoline:
		text = "<signal handler called>"
	case f.IsVague && c.file != "":
		text += " in " + c.file
	case c.file != "" && c.line != 0:
		text += fmt.Sprintf(" at %s:%d", c.file, c.line)
	case c.file != "": // clang gives line 0 to code that it has merged from several lines
		text += fmt.Sprintf(" at %s in %s+%#x", c.file, p.module.Name, f.PC-p.module.Bias)
	case p.module != nil:
		text += fmt.Sprintf(" in %s+%#x", p.module.Name, f.PC-p.module.Bias)
	}
	if twin := c.foldedInto; twin != nil && twin.line != 0 && !f.IsVague {
		text += fmt.Sprintf(" (folded into %s at %s:%d)", spell(twin.function), twin.file, twin.line)
	} else if twin != nil {
		text += " (folded into " + spell(twin.function) + ")"
	}
	if index < len(p.calls)-1 {
		text += " (inlined)"
	}
	switch f.Evidence {
	case unwind.Walked:
		text += " (inferred)"
	case unwind.Scanned:
		text += " (inferred by a scan of the stack)"
	case unwind.BeyondScan:
		text += " (inferred, after a scan)"
	case unwind.TailCall:
		if f.HidesMore {
			return text + " (tail call, perhaps by way of others)"
		}
		text += " (tail call)"
	}
	return text
}
