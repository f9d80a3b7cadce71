package report

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// WriteDOT writes all that the roots reach, for Graphviz. Roots have a double
// border, functions with a gap a dashed one, and the calls on worst paths are red.
func (r *Report) WriteDOT(out io.Writer) error {
	w := bufio.NewWriterSize(out, 1<<16)
	d := dotWriter{Report: r, w: w, isRoot: map[graph.ID]bool{}, worst: map[[2]graph.ID]bool{}, drawn: map[graph.SetID]bool{}}
	d.markRoots()
	line(w, "digraph stack {")
	line(w, "  rankdir=LR; node [shape=box];")
	for id := range graph.ID(len(r.graph.Functions)) {
		if r.result.Reachable(id) {
			d.writeNode(id)
			d.writeCalls(id)
		}
	}
	line(w, "}")
	return w.Flush()
}

type dotWriter struct {
	*Report
	w      *bufio.Writer
	isRoot map[graph.ID]bool
	worst  map[[2]graph.ID]bool // caller and callee; for an indirect call, the callee is hubOf its set
	drawn  map[graph.SetID]bool
}

func hubOf(set graph.SetID) graph.ID { return -graph.ID(set) }

func (d *dotWriter) markRoots() {
	for _, root := range d.result.Roots {
		limit := 0
		d.isRoot[root.Function] = true
		if d.Abridges(root) {
			limit = 2 // every function is a root then, or nearly
		}
		steps, _ := d.result.Path(root.First(), limit)
		for i := 1; i < len(steps); i++ {
			from := steps[i-1].Function
			if site := steps[i-1].Site; site != nil {
				d.worst[[2]graph.ID{from, hubOf(site.Targets)}], from = true, hubOf(site.Targets)
			}
			d.worst[[2]graph.ID{from, steps[i].Function}] = true
		}
	}
}

// dotText escapes text for a quoted string. Graphviz also expands entities there.
func dotText(text string) string {
	text = strings.ReplaceAll(status.Printable(text), `\`, `\\`)
	return strings.ReplaceAll(strings.ReplaceAll(text, `"`, `\"`), "&", "&amp;")
}

func (d *dotWriter) writeNode(id graph.ID) {
	style := ""
	if d.isRoot[id] {
		style = " peripheries=2"
	}
	if slices.ContainsFunc(d.result.OwnFindings(id), func(f bound.Finding) bool { return f.Kind.IsGap() }) {
		style += " style=dashed"
	}
	line(d.w, `  %d [label="%s\nframe %s, total %s"%s];`, id, dotText(d.Title(id)),
		Figure(d.result.Frame(id), d.frameVerdict(id)), Figure(d.result.Total(id), d.result.Verdict(id)), style)
}

func (d *dotWriter) writeCalls(id graph.ID) {
	f := &d.graph.Functions[id]
	var callees []graph.ID
	for _, call := range f.Calls {
		callees = append(callees, call.To)
	}
	for _, site := range f.Sites {
		if site.Targets == 0 {
			continue
		}
		callees = append(callees, hubOf(site.Targets))
		if !d.drawn[site.Targets] {
			d.drawn[site.Targets] = true
			line(d.w, `  %d [label="%s" shape=ellipse];`, hubOf(site.Targets), dotText(rule(&site)))
			d.writeEdges(hubOf(site.Targets), slices.Clone(d.graph.Set(site.Targets)))
		}
	}
	d.writeEdges(id, callees)
}

func (d *dotWriter) writeEdges(from graph.ID, callees []graph.ID) {
	slices.Sort(callees)
	for _, to := range slices.Compact(callees) {
		if d.worst[[2]graph.ID{from, to}] {
			line(d.w, "  %d -> %d [color=red penwidth=2];", from, to)
		} else if to < 0 || d.result.Reachable(to) {
			line(d.w, "  %d -> %d;", from, to)
		}
	}
}
