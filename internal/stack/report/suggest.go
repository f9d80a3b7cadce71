package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/stack/owners"
)

// suggestions holds the entries of each function's table.
type suggestions struct {
	order   []graph.ID
	entries map[graph.ID][]config.Entry

	fields       []config.Table
	fieldsBefore []int             // by field: how many of order come before it
	isByFields   map[graph.ID]bool // all its guessed calls go through those
}

// add does nothing if the table has the entry's key already.
func (s *suggestions) add(id graph.ID, entry config.Entry) {
	if s.entries[id] == nil {
		s.order = append(s.order, id)
	}
	if !slices.ContainsFunc(s.entries[id], func(e config.Entry) bool { return e.Key == entry.Key }) {
		s.entries[id] = append(s.entries[id], entry)
	}
}

func (s *suggestions) has(text string) bool {
	return (s.fields != nil && text == config.Placeholder) || slices.ContainsFunc(s.order, func(id graph.ID) bool {
		return slices.ContainsFunc(s.entries[id], func(e config.Entry) bool { return strings.Contains(e.Value, text) })
	})
}

// Suggestions returns the tables that would close the costly guesses and then the unknowns, each most costly first, and what their reader must know.
// It invents no value: each is marked as observed, or is a placeholder that config refuses.
func (r *Report) Suggestions() (remarks []string, tables []config.Table) {
	remark := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	s := suggestions{entries: map[graph.ID][]config.Entry{}, isByFields: map[graph.ID]bool{}}
	for _, c := range r.contradictions() {
		remark("In a run, %s %s: %s.", r.Title(c.Function), r.describe(c), r.correction(c))
	}
	if v := r.options.Observed; v != nil {
		for _, gap := range v.Gaps {
			remark("%s, so the run may have gone further.", gap)
		}
		for _, id := range slices.Sorted(maps.Keys(v.Proposed)) {
			if r.result.Reachable(id) {
				s.add(id, config.Entry{Key: "calls", Value: r.proposedCalls(id), Why: "what it called through pointers"})
			}
		}
	}
	guesses, isSure := r.result.Guesses()
	for _, guess := range guesses {
		r.addGuess(&s, guess)
	}
	var later []*bound.Finding
	for i := range r.result.Unknowns {
		if f := &r.result.Unknowns[i]; isSure(f.Function) && (f.Cycle == nil || f.Cycle.Guessers == nil) {
			remarks = append(remarks, r.addUnknown(&s, f)...)
		} else {
			later = append(later, f)
		}
	}
	if r.options.Verbose || s.countNew(later) <= laterListed {
		for _, f := range later {
			remarks = append(remarks, r.addUnknown(&s, f)...)
		}
	} else {
		remark("Left out: %d functions that need an entry only if a guess is right. -v lists them.", s.countNew(later))
	}
	if guesses != nil {
		remark("Ask again once these are in: the targets that you give may lead to more.")
	} else if len(r.result.Unknowns) == 0 && s.order == nil {
		remark("Nothing is unknown, and no guess raises a figure.")
	}
	if s.has(observedMark) {
		remark("Check each observed value against the source: another run may go further.")
	}
	if s.has(config.Placeholder) {
		remark("Replace each %q, or write never_called = true in its place.", config.Placeholder)
	}
	return remarks, r.tables(&s)
}

// laterListed is the most tables that are suggested for what only a guess leads to. They may save asking again.
const laterListed = 10

// countNew returns how many more tables some unknowns would need.
func (s *suggestions) countNew(unknowns []*bound.Finding) int {
	missing := map[graph.ID]bool{}
	for _, f := range unknowns {
		for _, id := range FixFor(f).Functions {
			if s.entries[id] == nil && !s.isByFields[id] {
				missing[id] = true
			}
		}
	}
	return len(missing)
}

func (r *Report) addUnknown(s *suggestions, f *bound.Finding) (remarks []string) {
	fix := FixFor(f)
	if fix.Key == "" {
		return []string{fmt.Sprintf("%s: %s. No entry closes this: %s.", r.Title(f.Function), r.summary(f), r.Remedy(f))}
	}
	for _, id := range fix.Functions {
		if fix.Key == "calls" {
			r.addCalls(s, id, func(graph.Site) string { return r.summary(f) })
			continue
		}
		entry := config.Entry{Key: fix.Key, Value: r.suggestedValue(fix.Key, id), Why: r.summary(f)}
		if f.Cycle != nil && f.Cycle.RoundBytes > 0 {
			entry.More = fmt.Sprintf("this one limit bounds it, at %d bytes for each further activation", f.Cycle.RoundBytes)
		}
		s.add(id, entry)
		if f.Kind == graph.Undecodable {
			value := fmt.Sprintf("[%q] # all that it calls; [] for none", config.Placeholder)
			s.add(id, config.Entry{Key: "calls", Value: value, Why: "what it calls is not known either"})
		}
	}
	return nil
}

// WriteSuggestions writes the Suggestions as TOML.
func (r *Report) WriteSuggestions(out io.Writer) error {
	w := bufio.NewWriter(out)
	remarks, tables := r.Suggestions()
	for _, remark := range remarks {
		line(w, "# %s", remark)
	}
	for _, table := range tables {
		_, _ = w.WriteString(table.String())
	}
	return w.Flush()
}

// tables repeats a function's entries for its folded twins, since they count only if all have them.
func (r *Report) tables(s *suggestions) (tables []config.Table) {
	table := owners.New(r.graph)
	byOwner := suggestions{entries: map[graph.ID][]config.Entry{}}
	before := make([]int, len(s.order)+1) // by index in s.order: how many of byOwner.order come before
	for i, id := range s.order {
		for _, owner := range table.Sharers(id) {
			for _, entry := range s.entries[id] {
				byOwner.add(owner, entry)
			}
		}
		before[i+1] = len(byOwner.order)
	}
	for _, owner := range byOwner.order {
		tables = append(tables, config.Table{Section: config.Functions, Name: table.Index.Unique(owner), Entries: byOwner.entries[owner]})
	}
	for i, field := range slices.Backward(s.fields) {
		tables = slices.Insert(tables, before[s.fieldsBefore[i]], field)
	}
	return tables
}

func (r *Report) suggestedValue(key string, id graph.ID) string {
	var seen observed.Function
	if r.options.Observed != nil {
		seen = r.options.Observed.Seen(id)
	}
	switch f := &r.graph.Functions[id]; {
	case key == "calls":
		return r.callsValue(r.openSites(id), "its indirect calls")
	case key == "recursion" && seen.Activations > 0 && !r.options.Observed.Filtered[id]:
		return fmt.Sprintf("%d %s", seen.Activations, observedMark)
	case key == "recursion":
		return fmt.Sprintf("%q # the most activations at once", config.Placeholder)
	case f.Source == graph.External:
		return fmt.Sprintf("%q # bytes that it needs, with all that it calls", config.Placeholder)
	case seen.Frame > f.Frame:
		return fmt.Sprintf("%q # bytes in its whole frame, of which a run used at least %d", config.Placeholder, seen.Frame)
	default:
		return fmt.Sprintf("%q # bytes in its whole frame, of which %d are known", config.Placeholder, f.Frame)
	}
}

// table returns the heading of a function's table in the configuration.
func (r *Report) table(id graph.ID) string {
	return config.Heading(config.Functions, r.index.Unique(id))
}
