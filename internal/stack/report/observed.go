package report

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/status"
)

// observedBytes returns the most stack that a root was seen to use, or nil.
func (r *Report) observedBytes(root bound.Root) *int64 {
	if m := r.options.Marks; m != nil {
		if mark, isMeasured := m.Used[root.Task]; isMeasured {
			return &mark.Bytes
		}
	}
	if v := r.options.Observed; v != nil && v.Seen(root.Function).Total > 0 {
		return new(v.Seen(root.Function).Total)
	}
	return nil
}

// markOf returns the zero Mark unless a board has one for a root.
func (r *Report) markOf(root bound.Root) observed.Mark {
	if r.options.Marks == nil {
		return observed.Mark{}
	}
	return r.options.Marks.Used[root.Task]
}

// markRemark returns the words that follow a mark which is not the whole truth, or "".
func markRemark(mark observed.Mark) string {
	switch {
	case mark.Trampled:
		return " (trampled)"
	case mark.AtLeast:
		return " or more"
	}
	return ""
}

func (r *Report) isExceeded(root bound.Root) bool {
	u := r.result.Usage(root)
	if mark := r.markOf(root); r.options.Marks != nil {
		return u.Verdict != bound.Unknown && mark.Bytes > u.Bytes && !mark.Trampled
	}
	return r.options.Observed.Exceeds(root, u)
}

func (r *Report) observedCell(root bound.Root) string {
	bytes, mark := r.observedBytes(root), r.markOf(root)
	switch {
	case r.options.Observed == nil && (r.options.Marks == nil || root.Task == nil):
		return ""
	case bytes == nil:
		return "not seen"
	case mark.Overflowed:
		return "OVERFLOW: " + decimal(*bytes) + markRemark(mark)
	case r.isExceeded(root):
		return "EXCEEDED: " + decimal(*bytes) + markRemark(mark)
	}
	return decimal(*bytes) + markRemark(mark)
}

func (r *Report) contradictions() []observed.Contradiction {
	if r.options.Observed == nil {
		return nil
	}
	return r.options.Observed.Contradictions
}

// describe says what a function did.
func (r *Report) describe(c observed.Contradiction) string {
	switch {
	case c.Callee != nil:
		return "called " + r.Title(*c.Callee) + ", which is not among its targets"
	case c.Kind == graph.NeverCalled:
		return "was called"
	case c.Kind == graph.RecursionLimit:
		return fmt.Sprintf("had %d activations at once, with a limit of %d", c.Seen, c.Allowed)
	}
	return fmt.Sprintf("had a frame of at least %d bytes, not %d", c.Seen, c.Allowed)
}

func (r *Report) correction(c observed.Contradiction) string {
	switch c.Kind {
	case graph.NeverCalled:
		return "remove never_called from " + r.table(c.Function)
	case graph.NeverCalls:
		return "remove it from never_calls under " + r.table(c.Function)
	case graph.Library:
		return "add --no-library-facts, and please report this, with the program"
	case graph.RecursionLimit:
		return "raise recursion under " + r.table(c.Function)
	case graph.UserFrame, graph.CompilerFrame:
		if c.Callee == nil {
			return "give a larger frame under " + r.table(c.Function)
		}
		return "analyse the machine code instead"
	case graph.ClassHierarchy:
		return "add the units that hold the other types to the input"
	case observed.Proof:
		return "the run broke a ground rule of bounds, or innards is wrong: please report this, with the program"
	}
	return "add it to calls under " + r.table(c.Function)
}

func (r *Report) writeContradictions(w *bufio.Writer) {
	if len(r.contradictions()) > 0 {
		heading(w, "Contradicted by a run")
	}
	for _, c := range r.contradictions() {
		line(w, "  %s: %s: %s", r.Title(c.Function), c.Kind, r.describe(c))
		line(w, "      %s", r.correction(c))
	}
}

// refutations returns a phrase for each way in which a run fails the check.
func (r *Report) refutations() (phrases []string) {
	var exceeded, contradicted []string
	for _, root := range r.result.Roots {
		if r.isExceeded(root) {
			exceeded = append(exceeded, fmt.Sprintf("%s used %d bytes, not %d", r.rootTitle(root), *r.observedBytes(root), r.result.Usage(root).Bytes))
		}
	}
	for _, c := range r.contradictions() {
		contradicted = append(contradicted, fmt.Sprintf("%s of %s", c.Kind, r.Title(c.Function)))
	}
	if m := r.options.Marks; m != nil && m.Overflows != nil {
		phrases = append(phrases, "a stack has overflowed: "+status.Examples(m.Overflows))
	}
	if exceeded != nil {
		phrases = append(phrases, "a run exceeded a bound: "+status.Examples(exceeded))
	}
	if contradicted != nil {
		phrases = append(phrases, "a run contradicted "+status.Examples(slices.Compact(contradicted)))
	}
	return phrases
}

// Unchecked says what the traces or the board could not be held to, if anything.
func (r *Report) Unchecked() (phrases []string) {
	if m := r.options.Marks; m != nil {
		return m.Gaps
	}
	v := r.options.Observed
	if v == nil {
		return nil
	}
	for _, gap := range v.Gaps {
		phrases = append(phrases, gap+", so its run was not checked in full: record all of it")
	}
	if v.Uncounted != nil {
		phrases = append(phrases, "a filter left out calls of "+r.someTitles(v.Uncounted)+
			", so recursion was not checked: record without --only, --exclude and --depth")
	}
	return phrases
}

// notes returns the graph's, and what a reader must know about the runs.
func (r *Report) notes() []string {
	notes, v := append([]string{}, r.graph.Notes...), r.options.Observed
	if unapplied := r.result.Unapplied; unapplied != nil {
		notes = append(notes, "the calls that are excluded for "+r.someTitles(unapplied)+" still count, since too many functions lie on the way to them")
	}
	notes = append(notes, r.Unchecked()...)
	if v == nil {
		return notes
	}
	if handlers := slices.Sorted(maps.Keys(v.Handlers)); handlers != nil {
		notes = append(notes, "observed figures include signal handlers that ran on the same stack ("+r.someTitles(handlers)+
			"), which bounds leave out: give their room as extra under [roots], or use sigaltstack")
	}
	if inferred := slices.Sorted(maps.Keys(v.Inferred)); inferred != nil {
		notes = append(notes, "calls whose parent is inferred ("+r.someTitles(inferred)+
			") do not count towards its observed figure, so a run may have gone deeper: see innards trace report --stack")
	}
	starts := maps.Clone(v.Starts)
	for _, root := range r.result.Roots {
		delete(starts, root.Function)
	}
	if others := slices.Sorted(maps.Keys(starts)); others != nil {
		notes = append(notes, "runs also started at functions that are not roots here (name them with -e, or under [roots]): "+r.someTitles(others))
	}
	return notes
}

type jsonContradiction struct {
	jsonFinding
	Callee   string `json:"callee,omitempty"`
	Allowed  *int64 `json:"allowed,omitempty"`
	Observed int64  `json:"observed,omitempty"`
}

// jsonContradictions returns nil only if there is no run.
func (r *Report) jsonContradictions() []jsonContradiction {
	if r.options.Observed == nil {
		return nil
	}
	list := []jsonContradiction{}
	for _, c := range r.contradictions() {
		finding := bound.Finding{Reason: graph.Reason{Kind: c.Kind, Detail: r.describe(c)}, Function: c.Function}
		j := jsonContradiction{jsonFinding: r.jsonFinding(&finding), Observed: c.Seen}
		if c.Callee != nil {
			j.Callee = r.Title(*c.Callee)
		} else if c.Seen > 0 {
			j.Allowed = &c.Allowed
		}
		list = append(list, j)
	}
	return list
}

const observedMark = "# observed, not proven"

// proposedCalls returns the list that gives a function the targets that it was seen to call.
func (r *Report) proposedCalls(id graph.ID) string {
	v := r.options.Observed
	var names []string
	for _, target := range v.Targets[id] {
		names = append(names, config.Quote(r.index.Unique(target)))
	}
	slices.Sort(names)
	text := "[" + strings.Join(names, ", ") + "] " + observedMark
	if idle := v.Proposed[id]; idle > 0 {
		text += "; " + status.Count(idle, "indirect call") + " in it led to nothing that was traced"
	}
	return text
}
