package report

import (
	"fmt"
	"io"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// EventPrinter prints an ENTER or EXIT line for each event, and a heading when
// the events move to another stack. Its Print can watch a [file.Writer].
type EventPrinter struct {
	out     printer
	names   *file.Names
	lines   []eventLines // by site, made when first needed
	current *file.Stack
}

type eventLines struct{ enter, exit string }

// NewEventPrinter returns a printer. The names may still grow.
func NewEventPrinter(w io.Writer, names *file.Names) *EventPrinter {
	return &EventPrinter{out: newPrinter(w), names: names}
}

// Print prints an event, into a buffer. A call that ends as Open has no exit.
func (p *EventPrinter) Print(stack file.Stack, e file.Event, arguments []file.Argument) {
	if e.Kind == file.Open {
		return
	}
	if p.current == nil {
		p.current = new(stack)
	} else if *p.current != stack {
		p.moveTo(stack)
	}
	lines := p.linesOf(e.Site)
	text := lines.exit
	if e.Kind == file.Enter {
		text = lines.enter
	}
	p.out.line(appendMarks(appendArguments(append(p.out.AvailableBuffer(), text...), arguments), e.Kind, e.Flags))
}

// Flush writes what is buffered, and returns the first error in writing.
func (p *EventPrinter) Flush() error { return p.out.Flush() }

func (p *EventPrinter) moveTo(stack file.Stack) {
	p.current = &stack
	p.out.printf("# %s\n", heading(p.names, stack))
}

func (p *EventPrinter) linesOf(id file.SiteID) *eventLines {
	if missing := int(id) + 1 - len(p.lines); missing > 0 {
		p.lines = append(p.lines, make([]eventLines, missing)...)
	}
	lines := &p.lines[id]
	if lines.enter == "" {
		site, function := &p.names.Sites[id], p.names.Callee(id)
		callee := fmt.Sprintf("%s (0x%x)", status.Printable(function.Name), function.Address)
		caller := fmt.Sprintf("%s (0x%x)", status.Printable(site.Caller), site.Address)
		*lines = eventLines{"ENTER: " + callee + " called from " + caller, "EXIT : " + callee + " returning to " + caller}
		if site.Tail != file.NoTailCall {
			lines.enter += " [" + tailCallMark(site) + "]"
			lines.exit = fmt.Sprintf("EXIT : %s returning to the caller of %s (0x%x)", callee, status.Printable(site.Caller), site.Address)
		}
	}
	return lines
}

// ReplayEvents prints the events of one stack after another.
func ReplayEvents(w io.Writer, v *view.View) error {
	p := NewEventPrinter(w, &v.Trace.Names)
	var stack file.Stack
	return p.out.finish(v.Walk(view.Visitor{
		Begin: func(s *file.StackRecord) {
			stack = s.Stack
			if len(v.Stacks) > 1 {
				p.moveTo(stack)
			}
		},
		Visit: func(batch file.Batch) error {
			for _, e := range batch.Events {
				p.Print(stack, e, v.Trace.ArgumentsOf(&batch, e))
			}
			return p.out.err()
		},
	}))
}
