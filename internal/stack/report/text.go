package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/stack/bound"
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
	addresses := r.addressesShown(roots[:min(len(roots), fewRoots)])
	parallel.Do(func() { r.writeRoots(w, roots) }, func() {
		if r.graph.Prepare != nil {
			r.graph.Prepare(addresses)
		}
	})
	r.writeContradictions(w)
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
	notes := r.notes()
	if len(notes) > 0 {
		heading(w, "Notes")
	}
	for _, note := range notes {
		line(w, "  %s", note)
	}
	return w.Flush()
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (r *Report) writeRoots(w *bufio.Writer, roots []bound.Root) {
	hasTasks := r.hasTasks()
	if hasTasks {
		r.writeTasks(w, roots)
		roots = slices.DeleteFunc(slices.Clone(roots), isTask)
		if len(roots) == 0 {
			return
		}
		blank(w)
	}
	rows := slices.Grow([][]string{{"Root", "Bytes", "Verdict", "", "", "", ""}}, len(roots)+1)
	add := func(title string, u bound.Usage, calm *bound.Usage, observed string) {
		row := []string{title, Figure(u.Bytes, u.Verdict), u.Verdict.String(), "", observed}
		if calm != nil {
			rows[0][3], row[3] = "Without aborts", Figure(calm.Bytes, calm.Verdict)
		}
		if observed != "" {
			rows[0][4] = "Observed"
		}
		if u.Budget != nil {
			rows[0][5] = "Budget"
			row = append(row, decimal(*u.Budget), standing(u))
		}
		rows = append(rows, row)
	}
	if m := r.result.MainStack; m != nil && !hasTasks {
		add(mainStackTitle, m.Usage, r.mainStackWithoutAborts(), "")
	}
	for _, root := range roots {
		add(r.rootTitle(root), r.result.Usage(root), r.withoutAborts(root), r.observedCell(root))
	}
	columns(w, "", "lrlrrrl", rows)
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
	table, frames := r.graph.Vectors, ""
	if table.ExceptionFrame > 0 {
		frames = fmt.Sprintf(", with an exception frame of %d for each nested handler", table.ExceptionFrame)
	}
	heading(w, "Main stack: %s bytes, %s%s", Figure(m.Bytes, m.Verdict), m.Verdict, frames)
	var rows [][]string
	for _, group := range groupLevels(m.Levels) {
		level, handler := group[0], group[0].Vector.Handler
		rows = append(rows, []string{Figure(level.Bytes*int64(len(group)), r.result.Verdict(handler)), r.Title(handler), describeLevel(group)})
	}
	columns(w, "  ", "rll", rows)
	if m.Omitted > 0 {
		line(w, "  The processor has %d priority levels, so the %d smallest handlers cannot nest with these.", table.PriorityLevels, m.Omitted)
	}
	if slices.ContainsFunc(table.Vectors, func(v graph.Vector) bool { return v.IsLate }) {
		line(w, "  The kernel drops the frames of the start-up code, so this is the worse of before and after that.")
	}
}

func describeLevel(group []bound.Level) string {
	switch {
	case group[0].Vector.Number == graph.NonSecureVector:
		return "with any secure entry function that it calls"
	case group[0].Vector.Number == graph.TrapVector:
		return "any trap"
	case group[0].FromCode:
		values := fmt.Sprintf("% #x", group[0].Vector.Priorities)
		return "the worst of those that the code sets to " + strings.ReplaceAll(values, " ", " or ")
	case group[0].Shared > 1:
		return fmt.Sprintf("%d vectors, counted once", group[0].Shared)
	case group[0].Priority != nil:
		return "the worst of priority " + decimal(*group[0].Priority)
	case len(group) > 1:
		return fmt.Sprintf("%d vectors, all nested", len(group))
	}
	return "vector " + strconv.Itoa(group[0].Vector.Number)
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

// addressesShown returns those of the paths and of the unknowns, so that their source lines can be read together.
func (r *Report) addressesShown(roots []bound.Root) (addresses []uint64) {
	for _, root := range roots {
		steps, _ := r.result.Path(root.First(), stepsListed)
		for _, step := range steps {
			addresses = append(addresses, r.placeOf(step.Function, step.At).Address)
		}
	}
	for _, f := range r.result.Unknowns[:min(len(r.result.Unknowns), unknownsListed)] {
		addresses = append(addresses, r.placeOf(f.Function, f.At).Address)
	}
	return addresses
}

func (r *Report) writePath(w *bufio.Writer, root bound.Root) {
	u, limit := r.result.Usage(root), stepsListed
	if r.options.Verbose {
		limit = 0
	}
	heading(w, "Worst path of %s: %s bytes, %s", r.rootTitle(root), Figure(u.Bytes, u.Verdict), u.Verdict)
	steps, truncated := r.result.Path(root.First(), limit)
	var rows [][]string
	rest := r.result.Total(root.First())
	for _, step := range steps {
		rest -= step.Bytes
		rows = append(rows, []string{decimal(step.Bytes), r.Name(step.Function), r.Where(r.placeOf(step.Function, step.At)), r.remarks(step)})
	}
	if truncated {
		rows = append(rows, []string{decimal(rest), restOfPath, "", "truncated: -v shows every step"})
	}
	if r.result.Extra(root) > 0 {
		rows = append(rows, []string{decimal(r.result.Extra(root)), extraTitle(root)})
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
			row = append(row, "no known call from the roots reaches it")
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
		if f.Kind.IsFrameGap() {
			return bound.Unknown
		}
		if f.Kind == graph.CompilerFrame || f.Kind == graph.UserFrame {
			verdict = bound.Assumed
		}
	}
	return verdict
}
