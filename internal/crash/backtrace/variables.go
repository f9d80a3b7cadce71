package backtrace

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/value"
)

const (
	// An overflowed stack may have a million frames. Only so many at each end are looked into.
	innermostRead, outermostRead = 5000, 500
	mostValues                   = 1000 // in one variable
	// fewestFoldedWithValues is fewestFolded for frames that each have their own values.
	fewestFoldedWithValues = 32
	valueIndent            = "         "
)

var (
	errTooDeep = errors.New("not read, as the stack is so deep (innards print --frame reads any frame)")
	errFolded  = errors.New("the function was folded into another, whose variables are not its own")
)

// Contents says what to show of each frame.
type Contents struct {
	Args      bool // and the command line
	Locals    bool
	Registers bool
	value.Limits
}

func (c Contents) hasVariables() bool { return c.Args || c.Locals }

// frameContents is what was read of one frame.
type frameContents struct {
	state  *target.Frame
	levels []value.Variables // for each of its calls
	err    error             // why there are none
}

// inspector reads the contents of frames. A nil one reads nothing.
type inspector struct {
	Contents
	variables *value.Frames
}

// newInspector lets a live process run while the debug data for its stacks loads, and then stops it again.
// It returns the target to go on with, or with an error nil, having closed any other.
func newInspector(t *target.Target, o Options) (*inspector, *target.Target, error) {
	if !o.hasVariables() && !o.Registers {
		return nil, t, nil
	}
	o.Values = mostValues
	in := &inspector{o.Contents, value.NewFrames(t, o.Log, o.Args, o.Locals, o.Limits)}
	if o.Core != "" || t.Board != nil {
		return in, t, nil
	}
	unwinder, stacks := unwind.New(t, t.Processor, status.Log{}), make([]stack, len(t.Threads))
	for i := range t.Threads {
		stacks[i] = stackOf(&t.Threads[i], unwinder)
	}
	t.Resume()
	addTailCalls(t, stacks, unwinder)
	in.prepare(stacks)
	next, err := t.Reopen(o.Options)
	if next != t && err == nil {
		in.variables = value.NewFrames(next, o.Log, o.Args, o.Locals, o.Limits)
	}
	return in, next, err
}

func (s *stack) isRead(depth int) bool {
	return depth < innermostRead || depth >= len(s.frames)-outermostRead
}

func (in *inspector) prepare(stacks []stack) {
	if in == nil {
		return
	}
	var addresses []uint64
	for _, s := range stacks {
		for depth, f := range s.frames {
			if in.hasVariables() && s.isRead(depth) {
				addresses = append(addresses, f.Address())
			}
		}
	}
	in.variables.Prepare(addresses)
}

// read needs the process to be as it was when the stacks were unwound.
func (in *inspector) read(t *target.Target, stacks []stack, unwinder *unwind.Unwinder) {
	if in == nil {
		return
	}
	addTailCalls(t, stacks, unwinder)
	in.prepare(stacks)
	for i := range stacks {
		s := &stacks[i]
		s.contents = map[int]*frameContents{}
		for depth, state := range unwinder.States(&t.Threads[i], s.frames, s.isRead) {
			if state == nil {
				continue
			}
			c := &frameContents{state: state}
			if in.hasVariables() && !s.frames[depth].Trampoline {
				c.levels, c.err = in.variables.Read(state)
			}
			s.contents[depth] = c
		}
	}
}

// finish does what needs no memory. It returns why the program's own frames can have no variables, or nil.
func (in *inspector) finish(t *target.Target) error {
	if in == nil || !in.hasVariables() {
		return nil
	}
	in.variables.Symbolize()
	if t.Program == nil {
		return nil
	}
	p, err := t.Program.Program()
	if err == nil {
		_, err = p.DWARF()
	}
	if err != nil {
		return fmt.Errorf("arguments and locals need DWARF (compile with -g, or give the file from innards embed --debug-out with --debug-dir): %w", err)
	}
	return nil
}

// variablesAt returns those of one of the calls at a frame's place.
func (r *report) variablesAt(s *stack, depth, index, calls int) (value.Variables, error) {
	c := s.contents[depth]
	switch {
	case !r.shown.hasVariables() || s.frames[depth].Trampoline:
		return value.Variables{}, nil
	case c == nil:
		return value.Variables{}, errTooDeep
	case c.err != nil:
		return value.Variables{}, c.err
	case s.foldingAt(depth).Called != "":
		return value.Variables{}, errFolded
	case s.frames[depth].IsVague: // it is at no one place, but its arguments are as they were at its start
		return value.Variables{Arguments: c.levels[len(c.levels)-1].Arguments}, nil
	case len(c.levels) != calls:
		return value.Variables{}, dwarf.ErrNoDebugInfo
	}
	return c.levels[index], nil
}

// register is a general register whose value is known.
type register struct {
	name  string
	value uint64
}

// registersAt gives them to the innermost of a frame's calls.
func (r *report) registersAt(s *stack, depth, index int) (known []register) {
	c, names := s.contents[depth], &r.target.Processor.Registers
	if !r.shown.Registers || c == nil || index > 0 {
		return nil
	}
	for number, name := range names.Names {
		if n, isKnown := c.state.Registers.Get(uint32(number)); isKnown {
			known = append(known, register{name, n})
		}
	}
	if known == nil {
		return nil
	}
	return append(known, register{names.PCName, c.state.PC})
}

// jsonContents is the part of a frame that holds the program's data.
type jsonContents struct {
	Arguments []value.Variable  `json:"arguments,omitzero"`
	Locals    []value.Variable  `json:"locals,omitzero"`
	Error     string            `json:"variables_error,omitempty"`
	Registers map[string]string `json:"registers,omitempty"`
}

// addContents fills in the calls at a frame's place.
func (r *report) addContents(calls []jsonFrame, s *stack, depth int) {
	for i := range calls {
		c := &calls[i].jsonContents
		variables, err := r.variablesAt(s, depth, i, len(calls))
		if err != nil {
			c.Error = briefly(err)
		}
		if r.shown.Args && err == nil {
			c.Arguments = append([]value.Variable{}, variables.Arguments...)
		}
		if r.shown.Locals && err == nil {
			c.Locals = append([]value.Variable{}, variables.Locals...)
		}
		for _, known := range r.registersAt(s, depth, i) {
			if c.Registers == nil {
				c.Registers = map[string]string{}
			}
			c.Registers[known.name] = fmt.Sprintf("%#x", known.value)
		}
	}
}

// briefly leaves out where a debug file was looked for, which a warning says once if it matters.
func briefly(err error) string {
	if errors.Is(err, dwarf.ErrNoDebugInfo) {
		err = dwarf.ErrNoDebugInfo
	}
	return err.Error()
}

// writeContents follows the line of one of the calls at a frame's place. It shows the registers only of a frame that has them all.
func (r *report) writeContents(w *bufio.Writer, s *stack, depth, index, calls int, full bool) {
	if s.frames[depth].Interrupted {
		for row := range slices.Chunk(r.registersAt(s, depth, index), 4) {
			line := valueIndent
			for _, known := range row {
				line += fmt.Sprintf("%-3s %-#20x", known.name, known.value)
			}
			_, _ = fmt.Fprintln(w, strings.TrimRight(line, " "))
		}
	}
	variables, err := r.variablesAt(s, depth, index, calls)
	if err != nil {
		_, _ = fmt.Fprintf(w, "%s<%s>\n", valueIndent, status.Printable(briefly(err)))
	}
	for _, v := range variables.Arguments {
		writeVariable(w, "arg   ", v, full)
	}
	for _, v := range variables.Locals {
		if !v.IsArtificial {
			writeVariable(w, "local ", v, full)
		}
	}
}

func writeVariable(w *bufio.Writer, kind string, v value.Variable, full bool) {
	line := valueIndent + kind + status.Printable(v.Name) + " = "
	text := func(v *value.Value) string {
		return strings.ReplaceAll(v.Text(len(line), full), "\n", "\n"+valueIndent)
	}
	switch {
	case v.Value != nil:
		line += text(v.Value)
	case v.Target != nil:
		line += "<" + v.Error + "> pointing to "
		line += text(v.Target)
	default:
		line += "<" + status.Printable(v.Error) + ">"
	}
	if v.DeclaredLater != 0 {
		line += fmt.Sprintf(" (not declared until line %d)", v.DeclaredLater)
	}
	if v.IsShadowed {
		line += " (shadowed)"
	}
	_, _ = fmt.Fprintln(w, line)
}

// FrameFinder returns a value.Viewpoint's FindFrame for the frame that the report gives a number.
func FrameFinder(number int, log status.Log) func(*target.Target, *target.Thread) (*target.Frame, int, error) {
	return func(t *target.Target, thread *target.Thread) (*target.Frame, int, error) {
		const mostCallers = 64 // that an argument is traced through
		unwinder := unwind.New(t, t.Processor, log)
		r := report{target: t, stacks: []stack{stackOf(thread, unwinder)}}
		addTailCalls(t, r.stacks, unwinder)
		r.places = locate(t, r.stacks, false, log)
		r.findFoldings()
		s, first := &r.stacks[0], 0
		for depth, f := range s.frames {
			count := len(r.placeOf(f, s.foldingAt(depth)).calls)
			switch {
			case number >= first+count:
				first += count
				continue
			case s.foldingAt(depth).Called != "":
				return nil, 0, fmt.Errorf("frame %d: %w", number, errFolded)
			case f.IsVague:
				first -= len(r.places[f.Address()].calls) - 1
			}
			isNear := func(other int) bool { return other >= depth && other <= depth+mostCallers }
			return unwinder.States(thread, s.frames[:min(depth+mostCallers+1, len(s.frames))], isNear)[depth], number - first, nil
		}
		if first == 0 && s.stopped != "" {
			return nil, 0, fmt.Errorf("thread %d has no frames: %s", thread.TID, s.stopped)
		}
		return nil, 0, fmt.Errorf("there is no frame %d: thread %d has %s", number, thread.TID, status.Count(first, "frame"))
	}
}
