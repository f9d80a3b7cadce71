package gnatstack

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
	"github.com/innards-dev/innards/internal/status"
)

// Template returns annotations that close the gaps once each XXX is replaced, or "" if none would help.
func (r *Report) Template() string {
	if r.accurate() {
		return ""
	}
	t := template{r, owners.New(r.graph)}
	var sizes, frames, calls []string
	for _, g := range r.gaps.external {
		sizes = append(sizes, t.nodeLines(g.function, "XXX bytes")...)
	}
	for _, g := range r.gaps.unbounded {
		frames = append(frames, t.nodeLines(g.function, "XXX bytes (static)")...)
	}
	for _, g := range r.gaps.indirect {
		calls = append(calls, t.edgeLines(g.function, graph.Unresolved)...)
	}
	for _, cycle := range r.result.Cycles {
		for _, id := range cycle.Guessers {
			calls = append(calls, t.edgeLines(id, graph.ByAddressTaken)...)
		}
	}
	return section(externalsHeading, sizes) + section(framesHeading, frames) + section(callsHeading, calls)
}

const (
	externalsHeading = "-- External subprograms: the bytes that each needs, with all that it calls."
	framesHeading    = "-- Unbounded frames: the most bytes in each whole frame."
	callsHeading     = "-- Indirect calls: the link name of a target. Repeat the line for each target."
)

// IsBlankTemplate reports whether a text has only lines such as Template writes, and so nothing that a user typed.
func IsBlankTemplate(text string) bool {
	unfilled := regexp.MustCompile(`^(node: \{ title: "[^"]*" label: "([^"]*\\n)?XXX bytes( \(static\))?"|` +
		`edge: \{ sourcename: "[^"]*" targetname: "XXX"( label: "[^"]*")?) \}$`)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if !slices.Contains([]string{"", externalsHeading, framesHeading, callsHeading}, line) && !unfilled.MatchString(line) {
			return false
		}
	}
	return true
}

// section leaves out repeats, such as the copies of a call that was inlined twice.
func section(heading string, lines []string) string {
	seen := map[string]bool{"": true}
	lines = slices.DeleteFunc(lines, func(line string) (repeated bool) {
		repeated, seen[line] = seen[line], true
		return repeated
	})
	if len(lines) == 0 {
		return ""
	}
	return heading + "\n" + strings.Join(lines, "\n") + "\n\n"
}

// spellable reports whether text can stand in an annotation, which has no escapes.
func spellable(text string) bool {
	return !strings.Contains(text, `"`) && !strings.Contains(text, `\n`) && status.Printable(text) == text
}

// template writes each line for all the twins that share a function's code, since it counts only if all have it.
type template struct {
	*Report
	owners *owners.Table
}

// linkNames returns the names by which annotations find those twins, as far as they can.
func (t template) linkNames(id graph.ID) (names []string) {
	for _, owner := range t.owners.Sharers(id) {
		f := &t.owners.Unfolded.Functions[owner]
		name := f.Name
		if f.Unit != "" && t.owners.Index.Unique(owner) != name {
			name = f.Unit + ":" + name
		}
		if name != "" && spellable(name) {
			names = append(names, name)
		}
	}
	return names
}

func (t template) nodeLines(id graph.ID, size string) (lines []string) {
	label := size
	if name, at := t.definition(id); at.Line > 0 && spellable(name) && spellable(at.File) {
		label = name + `\n` + at.String() + `\n` + size
	}
	for _, title := range t.linkNames(id) {
		lines = append(lines, fmt.Sprintf(`node: { title: "%s" label: "%s" }`, title, label))
	}
	return lines
}

func (t template) edgeLines(id graph.ID, rule graph.Rule) (lines []string) {
	for _, source := range t.linkNames(id) {
		for _, site := range t.graph.Functions[id].Sites {
			if site.Rule != rule {
				continue
			}
			label := ""
			if at := t.graph.Resolve(site.At).String(); at != "" && spellable(at) {
				label = ` label: "` + at + `"`
			}
			lines = append(lines, fmt.Sprintf(`edge: { sourcename: "%s" targetname: "XXX"%s }`, source, label))
		}
	}
	return lines
}
