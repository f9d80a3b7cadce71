package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// What the text shows unless it is verbose.
const (
	stepsListed    = 200
	unknownsListed = 50
)

// WriteText writes the report for people.
func (r *Report) WriteText(out io.Writer) error {
	w := bufio.NewWriterSize(out, 1<<16)
	roots := r.deepestFirst()
	r.writeRoots(w, roots)
	r.writeChanges(w)
	r.writeMainStack(w)
	r.writePaths(w, roots)
	r.writeLargestFrames(w)
	if r.options.Verbose {
		r.writeSites(w)
		r.writeDifferences(w)
	}
	r.writeAssumptions(w)
	r.writeUnknowns(w)
	if len(r.graph.Notes) > 0 {
		heading(w, "Notes")
	}
	for _, note := range r.graph.Notes {
		line(w, "  %s", note)
	}
	return w.Flush()
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (r *Report) writeRoots(w *bufio.Writer, roots []bound.Root) {
	rows := [][]string{{"Root", "Bytes", "Verdict", "", ""}}
	add := func(title string, u bound.Usage) {
		row := []string{title, Figure(u.Bytes, u.Verdict), u.Verdict.String()}
		if u.Budget != nil {
			rows[0][3], row = "Budget", append(row, decimal(*u.Budget), standing(u))
		}
		rows = append(rows, row)
	}
	if m := r.result.MainStack; m != nil {
		add(mainStackTitle, m.Usage)
	}
	for _, root := range roots {
		add(r.rootTitle(root), r.result.Usage(root))
	}
	columns(w, "", "lrlrl", rows)
}

func standing(u bound.Usage) string {
	switch {
	case u.Bytes > *u.Budget:
		return "FAILS: " + Figure(u.Bytes-*u.Budget, u.Verdict) + " over"
	case u.Fails():
		return "FAILS: no bound"
	}
	return decimal(*u.Budget-u.Bytes) + " to spare"
}

func (r *Report) writeMainStack(w *bufio.Writer) {
	m := r.result.MainStack
	if m == nil {
		return
	}
	heading(w, "Main stack: %s bytes, %s, with an exception frame of %d for each nested handler",
		Figure(m.Bytes, m.Verdict), m.Verdict, r.graph.Vectors.ExceptionFrame)
	var rows [][]string
	for _, group := range groupLevels(m.Levels) {
		level, handler := group[0], group[0].Vector.Handler
		what := "vector " + strconv.Itoa(level.Vector.Number)
		switch {
		case level.Priority != nil:
			what = "the worst of priority " + decimal(*level.Priority)
		case len(group) > 1:
			what = fmt.Sprintf("%d vectors, all nested", len(group))
		}
		rows = append(rows, []string{Figure(level.Bytes*int64(len(group)), r.result.Verdict(handler)), r.Title(handler), what})
	}
	columns(w, "  ", "rll", rows)
}

// groupLevels puts together the levels that a shared handler makes.
func groupLevels(levels []bound.Level) (groups [][]bound.Level) {
	for _, level := range levels {
		if i := slices.IndexFunc(groups, func(g []bound.Level) bool {
			return g[0].Vector.Handler == level.Vector.Handler && g[0].Bytes == level.Bytes && g[0].Priority == nil && level.Priority == nil
		}); i >= 0 {
			groups[i] = append(groups[i], level)
		} else {
			groups = append(groups, []bound.Level{level})
		}
	}
	return groups
}

func (r *Report) writePaths(w *bufio.Writer, roots []bound.Root) {
	skipped := 0
	for i, root := range roots {
		if i >= fewRoots && r.Abridges(root) {
			skipped++
		} else {
			r.writePath(w, root)
		}
	}
	if skipped > 0 {
		heading(w, "The paths of %s are not shown: add -e NAME for one.", status.Count(skipped, "more root"))
	}
}

func (r *Report) writePath(w *bufio.Writer, root bound.Root) {
	u, limit := r.result.Usage(root), stepsListed
	if r.options.Verbose {
		limit = 0
	}
	heading(w, "Worst path of %s: %s bytes, %s", r.rootTitle(root), Figure(u.Bytes, u.Verdict), u.Verdict)
	steps, truncated := r.result.Path(root.Function, limit)
	var rows [][]string
	rest := r.result.Total(root.Function)
	for _, step := range steps {
		rest -= step.Bytes
		rows = append(rows, []string{decimal(step.Bytes), r.Name(step.Function), r.Where(r.placeOf(step.Function, step.At)), r.remarks(step)})
	}
	if truncated {
		rows = append(rows, []string{decimal(rest), restOfPath, "", "truncated: -v shows every step"})
	}
	if root.Extra > 0 {
		rows = append(rows, []string{decimal(root.Extra), extraStep})
	}
	columns(w, "  ", "rlll", rows)
}

// remarks says how a step calls the next, and what is not known about it.
func (r *Report) remarks(step bound.Step) string {
	var remarks []string
	if step.Times > 1 {
		remarks = append(remarks, fmt.Sprintf("%d times %d", step.Times, step.Bytes/step.Times))
	}
	if step.Tail {
		remarks = append(remarks, "tail call")
	}
	if site := step.Site; site != nil && site.Rule == graph.ByClass {
		remarks = append(remarks, "dispatching to the next ("+rule(site)+")")
	} else if site != nil {
		remarks = append(remarks, "indirect call ("+rule(site)+")")
	}
	for _, f := range r.result.OwnFindings(step.Function) {
		if remark := "unknown: " + string(f.Kind); f.Kind.IsGap() && !slices.Contains(remarks, remark) {
			remarks = append(remarks, remark)
		}
	}
	return strings.Join(remarks, "; ")
}

func rule(site *graph.Site) string {
	if site.Detail == "" {
		return site.Rule.String()
	}
	return site.Rule.String() + ": " + site.Detail
}

func (r *Report) writeLargestFrames(w *bufio.Writer) {
	var rows [][]string
	for _, id := range r.result.LargestFrames(r.options.LargestFrames) {
		row := []string{Figure(r.result.Frame(id), r.frameVerdict(id)), r.Name(id), r.Where(r.graph.Functions[id].Place)}
		if !r.result.Reachable(id) {
			row = append(row, "not reached from the roots")
		}
		rows = append(rows, row)
	}
	if rows != nil {
		heading(w, "Largest frames")
		columns(w, "  ", "rlll", rows)
	}
}

// frameVerdict judges a function's own size.
func (r *Report) frameVerdict(id graph.ID) (verdict bound.Verdict) {
	for _, f := range r.result.OwnFindings(id) {
		if f.Kind.IsGap() && FixFor(&f).Key == "frame" {
			return bound.Unknown
		}
		if f.Kind == graph.CompilerFrame || f.Kind == graph.UserFrame {
			verdict = bound.Assumed
		}
	}
	return verdict
}

// writeSites lists a set of targets once, however many sites share it.
func (r *Report) writeSites(w *bufio.Writer) {
	numbers, started := map[graph.SetID]int{}, false
	for i := range r.graph.Functions {
		id := graph.ID(i)
		if !r.result.Reachable(id) {
			continue
		}
		for _, site := range r.graph.Functions[id].Sites {
			if !started {
				heading(w, "Indirect calls")
				started = true
			}
			line(w, "  %s (%s)", strings.TrimSuffix(r.Title(id)+" at "+r.Where(site.At), " at "), rule(&site))
			if number, listed := numbers[site.Targets]; listed {
				line(w, "      set %d, as above", number)
			} else if site.Rule != graph.Unresolved {
				numbers[site.Targets] = len(numbers) + 1
				line(w, "      set %d: %s", len(numbers), cmp.Or(strings.Join(r.titles(r.graph.Set(site.Targets)), ", "), "no target"))
			}
		}
	}
}

func (r *Report) titles(ids []graph.ID) []string {
	titles := make([]string, len(ids))
	for i, id := range ids {
		titles[i] = r.Title(id)
	}
	return titles
}

func (r *Report) writeDifferences(w *bufio.Writer) {
	if len(r.graph.Differences) == 0 {
		return
	}
	heading(w, "Frames on which another source differs from the machine code")
	rows := [][]string{{"Function", "Ours", "Theirs", "Source"}}
	for _, d := range r.graph.Differences {
		rows = append(rows, []string{r.Title(d.Function), decimal(d.Ours), decimal(d.Theirs), d.Source, d.Outcome})
	}
	columns(w, "  ", "lrrll", rows)
}

func (r *Report) writeAssumptions(w *bufio.Writer) {
	var kinds []graph.Kind
	functions := map[graph.Kind][]graph.ID{}
	for _, list := range [...][]bound.Finding{r.result.Assumptions, r.handlerAssumptions()} {
		for i := range list {
			if functions[list[i].Kind] == nil {
				kinds = append(kinds, list[i].Kind)
			}
			functions[list[i].Kind] = append(functions[list[i].Kind], list[i].Function)
		}
	}
	if kinds != nil {
		heading(w, "Assumed")
	}
	for _, kind := range kinds {
		slices.Sort(functions[kind])
		line(w, "  %s: %s", kind, Meaning(kind))
		line(w, "      %s", r.someTitles(slices.Compact(functions[kind])))
	}
}

// someTitles names a few functions, or all in a verbose report.
func (r *Report) someTitles(ids []graph.ID) string {
	const listed = 5
	if r.options.Verbose || len(ids) <= listed {
		return strings.Join(r.titles(ids), ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(r.titles(ids[:listed]), ", "), len(ids)-listed)
}

func (r *Report) writeUnknowns(w *bufio.Writer) {
	unknowns := r.result.Unknowns
	if len(unknowns) == 0 {
		return
	}
	heading(w, "Unknown, by the bytes on the deepest known path through each")
	if !r.options.Verbose {
		unknowns = unknowns[:min(len(unknowns), unknownsListed)]
	}
	width := len(decimal(r.result.Cost(&unknowns[0])))
	for i := range unknowns {
		f := &unknowns[i]
		line(w, "  %*d+?  %s: %s: %s", width, r.result.Cost(f), r.Title(f.Function), f.Kind, r.summary(f))
		if next := i + 1; next == len(unknowns) || r.Remedy(&unknowns[next]) != r.Remedy(f) {
			line(w, "  %*s    %s", width, "", r.Remedy(f))
		}
	}
	if more := len(r.result.Unknowns) - len(unknowns); more > 0 {
		line(w, "  Truncated: -v lists %d more.", more)
	}
	line(w, "  --suggest prints the entries for %s.", config.DefaultPath)
}
