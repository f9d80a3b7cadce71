package report

import (
	"cmp"
	"io"
	"slices"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// callers is the sums of some functions, split by where they were called.
type callers struct {
	preamble
	Functions []*callee `json:"functions"`
}

type callee struct {
	functionRow
	Callers []*callerRow `json:"callers"`
}

type callerRow struct {
	Name string `json:"name"`
	sums
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Via  string `json:"via,omitempty"`

	label string
}

// NewCallers sums the calls of the functions that match, by caller and source line.
func NewCallers(v *view.View, functions view.Patterns, order Order) (Report, error) {
	wanted, err := v.Find(functions)
	if err != nil {
		return nil, err
	}
	t, err := tallyOf(v, true)
	if err != nil {
		return nil, err
	}
	report := &callers{preambleOf(v), []*callee{}}
	callees, rows := make([]*callee, len(v.Functions)), map[file.Site]*callerRow{}
	for id, s := range t.sites {
		function := v.FunctionAt[id]
		if !wanted[function] || s.empty() {
			continue
		}
		if callees[function] == nil {
			callees[function] = &callee{functionRow: newFunctionRow(&v.Functions[function])}
			report.Functions = append(report.Functions, callees[function])
		}
		// One line may hold several calls, and lie at another address in each process.
		site := v.Trace.Sites[id]
		site.Function, site.Address = file.FunctionID(function), 0
		if rows[site] == nil {
			rows[site] = &callerRow{Name: site.Caller, File: site.File, Line: site.Line, Via: tailCallMark(&site), label: v.CallerLabel(&site)}
			callees[function].Callers = append(callees[function].Callers, rows[site])
		}
		rows[site].add(s)
		callees[function].add(s)
	}
	for _, f := range report.Functions {
		f.finish()
		for _, row := range f.Callers {
			row.finish()
		}
	}
	report.sort(order)
	return report, nil
}

func (r *callers) sort(order Order) {
	slices.SortStableFunc(r.Functions, func(a, b *callee) int { return cmp.Compare(order.of(b.sums), order.of(a.sums)) })
	for _, f := range r.Functions {
		slices.SortStableFunc(f.Callers, func(a, b *callerRow) int { return cmp.Compare(order.of(b.sums), order.of(a.sums)) })
	}
}

func (r *callers) WriteJSON(w io.Writer) error { return jsonout.Write(w, r) }

func (r *callers) WriteText(w io.Writer) error {
	out := newPrinter(w)
	printSumsHeading(out, splitHeading(&r.preamble)+"Function and callers")
	for _, f := range r.Functions {
		f.print(out, &r.preamble, f.title())
		for _, row := range f.Callers {
			subject := "  from " + row.label + position(row.File, row.Line)
			if row.Via != "" {
				subject += " [" + row.Via + "]"
			}
			if row.Total < row.Max { // the outer call has the time
				subject += " [recursive]"
			}
			row.print(out, &r.preamble, subject)
		}
	}
	r.printFilterNote(out)
	return out.Flush()
}
