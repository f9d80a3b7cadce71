package listing

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// inlineTargets is the largest set that is spelt out at each call. A larger one is printed once, at the end.
const inlineTargets = 8

// WriteText writes the notes, and then a paragraph for each function.
func (l *Listing) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(text string) { _, _ = out.WriteString(status.Printable(text) + "\n") } // Flush returns the error
	for _, note := range l.Notes {
		line("note: " + note)
	}
	used := make([]bool, len(l.Sets))
	for i := range l.Functions {
		f := &l.Functions[i]
		line(f.heading())
		for _, callee := range f.Calls {
			line("  calls " + callee)
		}
		for _, call := range f.Indirect {
			line("  " + l.spell(call))
			if call.Set != nil {
				used[*call.Set] = true
			}
		}
		for _, r := range f.Unknowns {
			line("  unknown: " + r.String())
		}
		for _, r := range f.Assumptions {
			line("  assumed: " + r.String())
		}
	}
	for i, set := range l.Sets {
		if used[i] && len(set) > inlineTargets {
			line(fmt.Sprintf("set %d: %s", i, strings.Join(set, ", ")))
		}
	}
	return out.Flush()
}

func (f *function) heading() string {
	text := f.Name
	if f.SourceName != "" {
		text += " [" + f.SourceName + "]"
	}
	if len(f.Aliases) > 0 {
		text += " (also " + strings.Join(f.Aliases, ", ") + ")"
	}
	if f.Address != "" {
		text += " at " + f.Address
	}
	switch {
	case f.External:
		return text + ": external"
	case slices.ContainsFunc(f.Unknowns, func(r reason) bool { return r.Kind != graph.MissingCalls }):
		return fmt.Sprintf("%s: %d+? bytes", text, f.Bytes)
	}
	return fmt.Sprintf("%s: %d bytes", text, f.Bytes)
}

func (l *Listing) spell(call indirect) string {
	text := "calls indirectly"
	if call.At != "" {
		text += " at " + call.At
	}
	text += " (" + strings.TrimSuffix(call.Rule+": "+call.Detail, ": ") + ")"
	if call.Set == nil {
		return text
	}
	set := l.Sets[*call.Set]
	if len(set) == 0 || len(set) > inlineTargets {
		return fmt.Sprintf("%s the %d functions of set %d", text, len(set), *call.Set)
	}
	return text + " " + strings.Join(set, ", ")
}

func (r reason) String() string {
	if r.Detail == "" {
		return string(r.Kind)
	}
	return string(r.Kind) + " (" + r.Detail + ")"
}
