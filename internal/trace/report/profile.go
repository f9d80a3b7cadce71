package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// Report is a summary of a trace.
type Report interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
}

// Order is the column by which a report is sorted, largest first.
type Order string

// Valid reports whether there is such a column.
func (o Order) Valid() bool {
	return slices.Contains([]Order{"total", "self", "calls", "min", "max", "p50", "p99"}, o)
}

func (o Order) of(s sums) uint64 {
	switch o {
	case "self":
		return s.Self
	case "calls":
		return s.Calls
	case "min":
		return s.Min
	case "max":
		return s.Max
	case "p50":
		return s.P50
	case "p99":
		return s.P99
	}
	return s.Total
}

// Profile is the sums of each function that was called.
type Profile struct {
	preamble
	Tracer       uint64        `json:"tracer_ns,omitempty"`
	Functions    []functionRow `json:"functions"`
	Inferred     uint64        `json:"inferred,omitempty"`
	InferredEnds uint64        `json:"inferred_ends,omitempty"`
	Open         uint64        `json:"open,omitempty"`

	builds   map[string]string // the identity of each module, by its path
	hookCost uint64            // in nanoseconds
}

type functionRow struct {
	Name string `json:"name"`
	sums
	Module string   `json:"module,omitempty"`
	File   string   `json:"file,omitempty"`
	Line   int      `json:"line,omitempty"`
	Twins  []string `json:"twins,omitempty"`
	Pruned bool     `json:"pruned,omitempty"`

	IsMostlyHooks bool `json:"mostly_hooks,omitempty"`

	label, home string
	isSystem    bool
}

func newFunctionRow(f *view.Function) functionRow {
	row := functionRow{Name: f.Name, Module: f.Module, File: f.File, Line: f.Line, Pruned: f.IsPruned, label: f.Label, home: f.Home(), isSystem: view.IsSystem(&f.Function)}
	if f.Twins != "" {
		row.Twins = strings.Split(f.Twins, "\n")
	}
	return row
}

// title is the label, with a mark if the figures are only the least.
func (r *functionRow) title() string {
	if r.Pruned {
		return r.label + " [pruned]"
	}
	return r.label
}

// NewProfile sums the calls of a view.
func NewProfile(v *view.View, order Order) (*Profile, error) {
	t, err := tallyOf(v, false)
	if err != nil {
		return nil, err
	}
	p := &Profile{preamble: preambleOf(v), Inferred: t.inferred, InferredEnds: t.inferredEnds, Open: t.unfinished, builds: map[string]string{}}
	p.Tracer = file.TracerTime(v.Stacks)
	rows := t.rows(v)
	if err := p.weighHooks(v, rows); err != nil {
		return nil, err
	}
	p.Functions = slices.DeleteFunc(rows, func(row functionRow) bool { return row.empty() })
	slices.SortFunc(p.Functions, func(a, b functionRow) int {
		return cmp.Or(cmp.Compare(order.of(b.sums), order.of(a.sums)), cmp.Compare(a.label, b.label))
	})
	for _, m := range v.Trace.Modules {
		p.builds[m.Path] = m.Identity
	}
	return p, nil
}

// WriteJSON writes the profile as one line of JSON.
func (p *Profile) WriteJSON(w io.Writer) error { return jsonout.Write(w, p) }

// WriteText writes the profile as a table.
func (p *Profile) WriteText(w io.Writer) error {
	out := newPrinter(w)
	printSumsHeading(out, splitHeading(&p.preamble)+"Function")
	for _, row := range p.Functions {
		row.print(out, &p.preamble, row.title())
	}
	p.printFilterNote(out)
	if p.Inferred > 0 {
		out.printf("\nThe parent of %s is inferred, so some times may belong elsewhere.\n", status.Count(int(p.Inferred), "call"))
	}
	if p.InferredEnds > 0 {
		out.printf("\nThe end of %s is inferred across a pause, or on a stack that is shared or borrowed, so a time may be that of other calls.\n", status.Count(int(p.InferredEnds), "call"))
	}
	if p.Open > 0 {
		out.printf("\nThe trace has no end for %s, whose time counts only as far as the trace can tell.\n", status.Count(int(p.Open), "call"))
	}
	p.printTimingNotes(out)
	p.printCostNote(out)
	p.printHint(out)
	return out.Flush()
}

const sumsLine = "%10v  %10s  %10s  %10s  %10s  %10s  %10s  %s\n"

func printSumsHeading(out printer, subject string) {
	out.printf(sumsLine, "Calls", "Total", "Self", "Min", "Max", "p50", "p99", subject)
}

func (s *sums) print(out printer, of *preamble, subject string) {
	least, most, p50, p99 := "-", "-", "-", "-"
	if s.Calls > 0 {
		least, most, p50, p99 = duration(s.Min), duration(s.Max), duration(s.P50), duration(s.P99)
	}
	out.printf(sumsLine, s.Calls, duration(s.Total), duration(s.Self), least, most, p50, p99, s.around(subject))
	if s.Calls > 0 && s.InheritedTotal+s.InheritedSelf > 0 {
		part := "  of which inherited, as through a fork"
		if of.hasWindow {
			part = "  of which in calls that are cut or inherited"
		}
		if s.split != nil {
			part = fmt.Sprintf(splitColumns, "-", "-", "-") + part
		}
		out.printf(sumsLine, "-", duration(s.InheritedTotal), duration(s.InheritedSelf), "-", "-", "-", "-", part)
	}
}
