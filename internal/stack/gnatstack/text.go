package gnatstack

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/status"
)

// printer writes one of the forms. Its buffer keeps the first error for Flush.
type printer struct {
	*Report
	*bufio.Writer
}

func (r *Report) printer(w io.Writer) printer { return printer{r, bufio.NewWriterSize(w, 1<<16)} }

// line writes one line, in which nothing that a name holds can start another.
func (p printer) line(format string, args ...any) {
	_, _ = p.WriteString(status.Printable(fmt.Sprintf(format, args...)))
	p.blank()
}

func (p printer) blank() { _ = p.WriteByte('\n') }

func (p printer) heading(text string) {
	p.line("%s", text)
	p.blank()
}

// WriteText writes the report. Scripts read it, so its words are GNATstack's.
func (r *Report) WriteText(w io.Writer) error {
	p := r.printer(w)
	p.gapLists()
	p.largestFrames()
	p.entryPoints()
	if chosen(r.options.Targets, 'd') {
		p.targets("List of dispatching calls resolved by analysis", "dispatch to", graph.ByClass)
	}
	if chosen(r.options.Targets, 'i') {
		p.targets("List of dereference calls resolved by manual information", "dereference", graph.ByUser)
		p.targets("List of dereference calls resolved by analysis", "dereference",
			graph.ByTable, graph.ByResolver, graph.ByProvenFlow, graph.ByFlow, graph.ByVTable, graph.ByType, graph.ByPrototype, graph.ByAddressTaken)
	}
	p.line("GNATstack: analysis successfully finished")
	return p.Flush()
}

// chosen reports whether the letters of -W or -t hold that one, or "a" for all.
func chosen(letters string, letter rune) bool {
	return strings.ContainsAny(letters, "a"+string(letter))
}

func (p printer) gapLists() {
	if p.accurate() {
		return
	}
	var causes []string
	var lists []func()
	for _, class := range [...]struct {
		count  int
		cause  string
		letter rune
		list   func()
	}{
		{len(p.result.Cycles), "cycles", 'c', p.cycleList},
		{len(p.gaps.unbounded), "unbounded frames", 'u', p.unboundedList},
		{len(p.gaps.external), "external calls", 'e', p.externalList},
		{len(p.gaps.indirect), "indirect calls", 'i', p.indirectList},
	} {
		if class.count == 0 {
			continue
		}
		causes = append(causes, class.cause)
		if chosen(p.options.Details, class.letter) {
			lists = append(lists, class.list)
		}
	}
	accuracy := "Worst case analysis is *not* accurate because of " + strings.Join(causes, ", ") + "."
	if len(lists) < len(causes) {
		accuracy += " Use -Wa for details."
	}
	p.heading(accuracy)
	for _, list := range lists {
		list()
	}
}

func (p printer) cycleList() {
	p.heading("List of reachable cycles:")
	for i, cycle := range p.result.Cycles {
		p.line("<c%d> %s", i+1, p.name(cycle.Functions[0]))
		for _, id := range closed(cycle) {
			p.line(" +-> %s", p.withFrame(id))
		}
		p.blank()
	}
	if p.result.MoreCycles {
		p.heading("The list is cut short: there may be more cycles.")
	}
}

func (p printer) unboundedList() {
	p.heading("List of reachable subprograms with dynamic unbounded frames:")
	for _, g := range p.gaps.unbounded {
		p.line("  In %s", p.title(g.function))
		for _, reason := range g.reasons {
			if where := p.native.Where(reason.At); where != "" {
				p.line("    %s at %s", object(reason), where)
			} else if reason.Kind != graph.DynamicFrame {
				p.line("    %s", object(reason))
			}
		}
	}
	p.blank()
}

// object names what makes a frame unbounded. In machine code that may be other than a variable.
func object(reason graph.Reason) string {
	if reason.Kind == graph.DynamicFrame && reason.Detail != "" {
		return reason.Detail
	}
	return "(" + report.Meaning(reason.Kind) + ")"
}

func (p printer) externalList() {
	p.heading("List of reachable external subprograms:")
	for _, g := range p.gaps.external {
		p.line("  %s", p.title(g.function))
	}
	p.blank()
}

func (p printer) indirectList() {
	p.heading("List of reachable and unresolved indirect (including dispatching) calls:")
	for _, g := range p.gaps.indirect {
		p.line("  %s in: %s", status.Count(len(g.reasons), "indirect call"), p.title(g.function))
		for _, reason := range g.reasons {
			if where := p.native.Where(reason.At); reason.Kind != graph.IndirectCall {
				p.line("    (%s)", cmp.Or(reason.Detail, report.Meaning(reason.Kind)))
			} else if where != "" {
				p.line("    at %s", where)
			}
		}
	}
	p.blank()
}

func (p printer) largestFrames() {
	if p.options.LargestFrames == 0 {
		return
	}
	p.heading("Local stack usage information")
	for _, id := range p.result.LargestFrames(p.options.LargestFrames) {
		remark := ""
		if !p.result.Reachable(id) {
			remark = " (not directly reachable)"
		}
		p.line("%s: %s%s", p.title(id), p.figure(p.frame(id)), remark)
	}
	p.blank()
}

func (p printer) entryPoints() {
	p.heading("Accumulated stack usage information for entry points")
	for _, e := range p.entries {
		prefix := ""
		if e.task {
			prefix = "Task "
		}
		p.line("%s%s : total %s", prefix, p.name(e.Function), p.figure(e.total))
		if !p.options.HidePaths {
			for _, s := range p.path(e) {
				p.step(s)
			}
		}
		p.blank()
	}
}

func (p printer) step(s step) {
	text := p.withFrame(s.function)
	if s.dispatched {
		text = "dispatching to " + text
	}
	if !p.options.Verbose && p.frame(s.function).doubts != 0 {
		text += " *"
	}
	p.line(" +-> %s", text)
}

// targets lists the indirect calls that some rules resolved.
func (p printer) targets(heading, verb string, rules ...graph.Rule) {
	started := false
	for id := range graph.ID(len(p.graph.Functions)) {
		sites := slices.DeleteFunc(slices.Clone(p.graph.Functions[id].Sites), func(s graph.Site) bool { return !slices.Contains(rules, s.Rule) })
		if len(sites) == 0 {
			continue
		}
		if !started {
			p.heading(heading)
			started = true
		}
		p.line("From subprogram %s:", p.title(id))
		for _, site := range sites {
			if at := p.graph.Resolve(site.At).String(); at != "" {
				p.line("  Call at %s may %s:", at, verb)
			} else {
				p.line("  Indirect call may %s:", verb)
			}
			for _, target := range p.graph.Set(site.Targets) {
				p.line("    +-> %s", p.title(target))
			}
			p.blank()
		}
	}
}

// title returns a name, with what -g and -v add.
func (r *Report) title(id graph.ID) string {
	text := r.name(id)
	if r.options.Symbols && id != indirectCall {
		text += " (" + r.graph.Functions[id].Name + ")"
	}
	if !r.options.Verbose {
		return text
	}
	if name, at := r.definition(id); at.File != "" {
		text += " at " + name + ":" + at.String()
	}
	return text
}

// withFrame returns the title, and in a verbose report the frame and the cycles.
func (r *Report) withFrame(id graph.ID) string {
	if !r.options.Verbose {
		return r.title(id)
	}
	var cycles strings.Builder
	for _, number := range r.cycles[id] {
		fmt.Fprintf(&cycles, "<c%d>", number)
	}
	return r.title(id) + " : " + r.figure(r.frame(id)) + bracketed(cycles.String())
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// figure returns "96 bytes", "96+? bytes" or "? bytes", and in a verbose report the doubts.
func (r *Report) figure(u usage) string {
	text := fmt.Sprint(u.bytes, " bytes")
	if u.unknown {
		text = strings.TrimPrefix(fmt.Sprint(u.bytes, "+? bytes"), "0+")
	}
	if !r.options.Verbose {
		return text
	}
	var reasons []string
	if u.doubts&unbounded != 0 {
		reasons = append(reasons, "unbounded")
	}
	if u.doubts&assumedUnbounded != 0 {
		reasons = append(reasons, fmt.Sprint("with -d ", *r.options.DynamicFrame))
	}
	if u.doubts&unresolved != 0 {
		reasons = append(reasons, "unresolved")
	}
	if u.doubts&assumedExternal != 0 {
		reasons = append(reasons, fmt.Sprint("with -u ", *r.options.External))
	}
	if u.doubts&cyclic != 0 {
		reasons = append(reasons, "cycle")
	}
	return text + bracketed(strings.Join(reasons, ", "))
}
