package gnatstack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// Template returns annotations that close the gaps once each XXX is replaced, or "" if none would help.
func (r *Report) Template() string {
	var sizes, frames, calls []string
	for _, g := range r.gaps.external {
		sizes = append(sizes, r.nodeLine(g.function, "XXX bytes"))
	}
	for _, g := range r.gaps.unbounded {
		frames = append(frames, r.nodeLine(g.function, "XXX bytes (static)"))
	}
	for _, g := range r.gaps.indirect {
		calls = append(calls, r.edgeLines(g.function, graph.Unresolved)...)
	}
	for _, cycle := range r.result.Cycles {
		for _, id := range cycle.Guessers {
			calls = append(calls, r.edgeLines(id, graph.ByAddressTaken)...)
		}
	}
	return section("External subprograms: the bytes that each needs, with all that it calls.", sizes) +
		section("Unbounded frames: the most bytes in each whole frame.", frames) +
		section("Indirect calls: the link name of a target. Repeat the line for each target.", calls)
}

// section leaves out repeats, such as the copies of a call that was inlined twice.
func section(comment string, lines []string) string {
	seen := map[string]bool{"": true}
	lines = slices.DeleteFunc(lines, func(line string) (repeated bool) {
		repeated, seen[line] = seen[line], true
		return repeated
	})
	if len(lines) == 0 {
		return ""
	}
	return "-- " + comment + "\n" + strings.Join(lines, "\n") + "\n\n"
}

// spellable reports whether text can stand in an annotation, which has no escapes.
func spellable(text string) bool {
	return !strings.Contains(text, `"`) && !strings.Contains(text, `\n`) && status.Printable(text) == text
}

// linkName returns the name by which an annotation finds a function, or "" if none can.
func (r *Report) linkName(id graph.ID) string {
	f := &r.graph.Functions[id]
	name := f.Name
	if f.Unit != "" && r.index.Unique(id) != name {
		name = f.Unit + ":" + name
	}
	if !spellable(name) {
		return ""
	}
	return name
}

func (r *Report) nodeLine(id graph.ID, size string) string {
	title, label := r.linkName(id), size
	if title == "" {
		return ""
	}
	if name, at := r.definition(id); at.Line > 0 && spellable(name) && spellable(at.File) {
		label = name + `\n` + at.String() + `\n` + size
	}
	return fmt.Sprintf(`node: { title: "%s" label: "%s" }`, title, label)
}

func (r *Report) edgeLines(id graph.ID, rule graph.Rule) (lines []string) {
	source := r.linkName(id)
	for _, site := range r.graph.Functions[id].Sites {
		if site.Rule != rule || source == "" {
			continue
		}
		label := ""
		if at := r.graph.Resolve(site.At).String(); at != "" && spellable(at) {
			label = ` label: "` + at + `"`
		}
		lines = append(lines, fmt.Sprintf(`edge: { sourcename: "%s" targetname: "XXX"%s }`, source, label))
	}
	return lines
}
