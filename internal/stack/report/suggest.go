package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/stack/owners"
)

// suggestions holds the lines of each function's table.
type suggestions struct {
	order []graph.ID
	lines map[graph.ID][]string // in pairs: a comment, and its entry
}

// add does nothing if the table has the entry's key already.
func (s *suggestions) add(id graph.ID, comment, entry string) {
	key, _, _ := strings.Cut(entry, "=")
	if s.lines[id] == nil {
		s.order = append(s.order, id)
	}
	if !slices.ContainsFunc(s.lines[id], func(l string) bool { return strings.HasPrefix(l, key) }) {
		s.lines[id] = append(s.lines[id], "# "+comment, entry)
	}
}

func (s *suggestions) has(text string) bool {
	return slices.ContainsFunc(s.order, func(id graph.ID) bool {
		return slices.ContainsFunc(s.lines[id], func(l string) bool { return strings.Contains(l, text) })
	})
}

// WriteSuggestions writes the TOML that would close the unknowns, most costly first. It
// invents no value: each is marked as observed, or is a placeholder that config refuses.
func (r *Report) WriteSuggestions(out io.Writer) error {
	w := bufio.NewWriter(out)
	s := suggestions{lines: map[graph.ID][]string{}}
	for _, c := range r.contradictions() {
		line(w, "# In a run, %s %s: %s.", r.Title(c.Function), r.describe(c), r.correction(c))
	}
	if v := r.options.Observed; v != nil {
		for _, gap := range v.Gaps {
			line(w, "# %s, so the run may have gone further.", gap)
		}
		for _, id := range slices.Sorted(maps.Keys(v.Proposed)) {
			if r.result.Reachable(id) {
				s.add(id, "what it called through pointers", r.proposedCalls(id))
			}
		}
	}
	for i := range r.result.Unknowns {
		f := &r.result.Unknowns[i]
		fix := FixFor(f)
		if fix.Key == "" {
			line(w, "# %s: %s. No entry closes this: %s.", r.Title(f.Function), r.summary(f), r.Remedy(f))
		}
		for _, id := range fix.Functions {
			s.add(id, r.summary(f), r.entry(fix.Key, id))
			if f.Kind == graph.Undecodable {
				s.add(id, "what it calls is not known either", fmt.Sprintf("calls = [%q] # all that it calls; [] for none", config.Placeholder))
			}
		}
	}
	if len(r.result.Unknowns) == 0 && s.order == nil {
		line(w, "# Nothing is unknown.")
	}
	if s.has(observedMark) {
		line(w, "# Check each observed value against the source: another run may go further.")
	}
	if s.has(config.Placeholder) {
		line(w, "# Replace each %q, or write never_called = true in its place.", config.Placeholder)
	}
	if s.order != nil {
		line(w, "# If %s has a table for a function already, add the key to that table.", config.DefaultPath)
	}
	r.writeTables(w, &s)
	return w.Flush()
}

// writeTables repeats a function's entries for its folded twins, since they count only if all have them.
func (r *Report) writeTables(w *bufio.Writer, s *suggestions) {
	table := owners.New(r.graph)
	byOwner := suggestions{lines: map[graph.ID][]string{}}
	for _, id := range s.order {
		for _, owner := range table.Sharers(id) {
			for pair := range slices.Chunk(s.lines[id], 2) {
				byOwner.add(owner, strings.TrimPrefix(pair[0], "# "), pair[1])
			}
		}
	}
	for _, owner := range byOwner.order {
		blank(w)
		line(w, "%s", tableHeading(table.Index.Unique(owner)))
		for _, text := range byOwner.lines[owner] {
			line(w, "%s", text)
		}
	}
}

// entry returns the line that gives a key to a function.
func (r *Report) entry(key string, id graph.ID) string {
	var seen observed.Function
	if r.options.Observed != nil {
		seen = r.options.Observed.Seen(id)
	}
	switch f := &r.graph.Functions[id]; {
	case key == "calls":
		return fmt.Sprintf("calls = [%q] # the names or patterns of all targets of its indirect calls; [] for none", config.Placeholder)
	case key == "recursion" && seen.Activations > 0 && !r.options.Observed.Filtered[id]:
		return fmt.Sprintf("recursion = %d %s", seen.Activations, observedMark)
	case key == "recursion":
		return fmt.Sprintf("recursion = %q # the most activations at once", config.Placeholder)
	case f.Source == graph.External:
		return fmt.Sprintf("frame = %q # bytes that it needs, with all that it calls", config.Placeholder)
	case seen.Frame > f.Frame:
		return fmt.Sprintf("frame = %q # bytes in its whole frame, of which a run used at least %d", config.Placeholder, seen.Frame)
	default:
		return fmt.Sprintf("frame = %q # bytes in its whole frame, of which %d are known", config.Placeholder, f.Frame)
	}
}

// table returns the heading of a function's table in the configuration.
func (r *Report) table(id graph.ID) string { return tableHeading(r.index.Unique(id)) }

func tableHeading(name string) string {
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
		name = quoted(name)
	}
	return "[functions." + name + "]"
}

// quoted returns a TOML string.
func quoted(text string) string {
	var b strings.Builder
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			b.WriteString(`\` + string(c))
		case unicode.IsPrint(c):
			b.WriteRune(c)
		default:
			fmt.Fprintf(&b, `\U%08X`, c)
		}
	}
	return `"` + b.String() + `"`
}
