package report

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/htmlpage"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

var (
	//go:embed page/body.html
	pageBody string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/tree.js
	treeScript string
	//go:embed page/report.js
	reportScript string
)

// pageData is what the page's script reads. It holds the graph rather than the
// tree, so it is linear in size. A function is an index into Functions.
type pageData struct {
	Roots       []pageRoot       `json:"roots"`
	Functions   []pageFunction   `json:"functions"` // those that the roots reach
	Sets        [][]int32        `json:"sets,omitempty"`
	Manners     []string         `json:"manners"` // of calling; the first is a plain call
	Unknowns    []pageUnknown    `json:"unknowns,omitempty"`
	Assumptions []pageAssumption `json:"assumptions,omitempty"`
	Sites       []pageSite       `json:"sites,omitempty"` // those whose pointers were followed
	Hops        []pageHop        `json:"hops,omitempty"`
	Savings     string           `json:"savings,omitempty"`
	Notes       []string         `json:"notes,omitempty"`
}

type pageRoot struct {
	Title      string     `json:"title"`
	Bytes      int64      `json:"bytes"`
	Verdict    string     `json:"verdict"`
	Budget     *int64     `json:"budget,omitempty"`
	Fails      bool       `json:"fails,omitempty"`
	IsTask     bool       `json:"task,omitempty"` // or the main stack beside tasks; Budget is then what it has
	Observed   *int64     `json:"observed,omitempty"`
	Exceeded   bool       `json:"exceeded,omitempty"`
	Overflowed bool       `json:"overflowed,omitempty"`
	Remark     string     `json:"remark,omitempty"` // on Observed
	Contents   []pagePart `json:"contents"`
}

// pagePart is a function that starts on a stack: its root, or one of the nested handlers.
type pagePart struct {
	Function int32    `json:"function"`
	Overhead int64    `json:"overhead,omitempty"` // the extra bytes and the exception frame
	Times    int      `json:"times,omitempty"`
	Remarks  []string `json:"remarks,omitempty"`
}

type pageFunction struct {
	Name    string `json:"name"`
	Symbol  string `json:"symbol,omitempty"`
	Place   string `json:"place,omitempty"`
	Frame   int64  `json:"frame"`
	Total   int64  `json:"total"`
	Unknown bool   `json:"unknown,omitempty"` // Total is only the known part
	Unsized bool   `json:"unsized,omitempty"` // and so is Frame
	// Calls holds the callee or the complement of a set, the depth, and the manner.
	Calls [][3]int64   `json:"calls,omitempty"`
	Gaps  []graph.Kind `json:"gaps,omitempty"`
	// Path holds the function, bytes and times of each step. Without it the
	// script follows the worst callees, which is the same but in recursion.
	Path [][3]int64 `json:"path,omitempty"`
}

type pageUnknown struct {
	Function int32      `json:"function"`
	Kind     graph.Kind `json:"kind"`
	Summary  string     `json:"summary"`
	Cost     int64      `json:"cost"`
	Entry    string     `json:"entry,omitempty"`
	Remedy   string     `json:"remedy,omitempty"` // if no entry would help
}

type pageAssumption struct {
	Kind      graph.Kind `json:"kind"`
	Meaning   string     `json:"meaning"`
	Functions []int32    `json:"functions"`
}

// WriteHTML writes the report as a page. The subject names what was analysed.
func (r *Report) WriteHTML(w io.Writer, subject string) error {
	b := pageBuilder{Report: r, numbers: slices.Repeat([]int32{-1}, len(r.graph.Functions)), sets: map[graph.SetID]int{}, manners: map[string]int{}}
	b.manner("")
	b.addRoots()
	b.addUnknowns()
	b.addAssumptions()
	b.addRoutes()
	for i := 0; i < len(b.listed); i++ { // each function lists its callees
		b.data.Functions = append(b.data.Functions, b.function(b.listed[i]))
	}
	for _, c := range r.contradictions() {
		b.data.Notes = append(b.data.Notes, status.Printable("in a run, "+r.Title(c.Function)+" "+r.describe(c)+": "+r.correction(c)))
	}
	for _, note := range r.notes() {
		b.data.Notes = append(b.data.Notes, status.Printable(note))
	}
	return htmlpage.Page{
		Title: "Worst-case stack", Subject: subject, SearchHint: "Search functions and files",
		Body: pageBody, Style: pageStyle, Script: treeScript + reportScript, Data: b.data,
	}.Write(w)
}

type pageBuilder struct {
	*Report
	data     pageData
	listed   []graph.ID
	numbers  []int32 // by function: its index in listed, or -1
	sets     map[graph.SetID]int
	manners  map[string]int
	withPath []graph.ID // the functions that get a Path, in order
}

func (b *pageBuilder) number(id graph.ID) int32 {
	if b.numbers[id] < 0 {
		b.numbers[id] = int32(len(b.listed))
		b.listed = append(b.listed, id)
	}
	return b.numbers[id]
}

func (b *pageBuilder) numbersOf(ids []graph.ID) []int32 {
	numbers := make([]int32, len(ids))
	for i, id := range ids {
		numbers[i] = b.number(id)
	}
	return numbers
}

func (b *pageBuilder) set(id graph.SetID) int {
	if _, listed := b.sets[id]; !listed {
		b.sets[id] = len(b.data.Sets)
		b.data.Sets = append(b.data.Sets, b.numbersOf(b.result.Targets(id)))
	}
	return b.sets[id]
}

func (b *pageBuilder) manner(text string) int {
	if _, listed := b.manners[text]; !listed {
		b.manners[text] = len(b.data.Manners)
		b.data.Manners = append(b.data.Manners, text)
	}
	return b.manners[text]
}

func (b *pageBuilder) addRoots() {
	add := func(title string, u bound.Usage, contents ...pagePart) *pageRoot {
		b.data.Roots = append(b.data.Roots, pageRoot{
			Title: status.Printable(title), Bytes: u.Bytes, Verdict: u.Verdict.String(), Budget: u.Budget, Fails: u.Fails(), Contents: contents,
		})
		return &b.data.Roots[len(b.data.Roots)-1]
	}
	if m := b.result.MainStack; m != nil {
		if added := add(mainStackTitle, m.Usage, b.levels(m)...); b.hasTasks() && has(m.Usage) != nil {
			added.setTask(m.Usage)
		}
	}
	for i, root := range b.deepestFirst() {
		part := pagePart{Function: b.number(b.firstShown(root)), Overhead: b.result.Extra(root)}
		if b.result.Extra(root) > 0 {
			part.Remarks = []string{fmt.Sprintf("+%d %s", b.result.Extra(root), strings.Trim(extraTitle(root), "()"))}
		}
		added := add(b.rootTitle(root), b.result.Usage(root), part)
		if isTask(root) {
			added.setTask(b.result.Usage(root))
		}
		added.Observed, added.Exceeded = b.observedBytes(root), b.isExceeded(root)
		added.Overflowed, added.Remark = b.markOf(root).Overflowed, markRemark(b.markOf(root))
		if i < fewRoots || !b.Abridges(root) {
			b.withPath = append(b.withPath, b.firstShown(root))
		}
	}
	slices.Sort(b.withPath)
	if b.result.MainStack != nil && b.data.Roots[0].IsTask { // it comes after the tasks, as in the text
		b.data.Roots = append(b.data.Roots[1:], b.data.Roots[0])
	}
	b.data.Savings = status.Printable(b.savings())
}

func (p *pageRoot) setTask(u bound.Usage) { p.IsTask, p.Budget, p.Fails = true, has(u), isShort(u) }

// firstShown leaves out the start of a task if the page can do without it.
func (b *pageBuilder) firstShown(root bound.Root) graph.ID {
	if start := &b.graph.Functions[root.First()]; start.StartsTask && len(start.Calls) == 1 && start.InContexts == nil {
		return start.Calls[0].To
	}
	return root.First()
}

func (b *pageBuilder) levels(m *bound.MainStack) []pagePart {
	parts := []pagePart{}
	for _, group := range groupLevels(m.Levels) {
		handler := group[0].Vector.Handler
		part := pagePart{b.number(handler), group[0].Bytes - b.result.Total(handler), len(group), []string{describeLevel(group)}}
		if part.Overhead > 0 {
			part.Remarks = append(part.Remarks, fmt.Sprintf("+%d on entry", part.Overhead))
		}
		parts = append(parts, part)
	}
	return parts
}

func (b *pageBuilder) function(id graph.ID) pageFunction {
	f := pageFunction{
		Name: status.Printable(b.Title(id)), Place: status.Printable(b.Where(b.graph.Functions[id].Place)),
		Frame: b.result.Frame(id), Total: b.result.Total(id),
		Unknown: b.result.Verdict(id) == bound.Unknown, Unsized: b.frameVerdict(id) == bound.Unknown,
	}
	if symbol := status.Printable(b.graph.Functions[id].Name); !strings.Contains(f.Name, symbol) {
		f.Symbol = symbol
	}
	for call := range b.result.Calls(id) {
		f.Calls = append(f.Calls, b.call(call))
	}
	slices.SortFunc(f.Calls, func(x, y [3]int64) int { return slices.Compare(x[:], y[:]) })
	f.Calls = slices.Compact(f.Calls)
	for _, finding := range b.result.OwnFindings(id) {
		if finding.Kind.IsGap() && !slices.Contains(f.Gaps, finding.Kind) {
			f.Gaps = append(f.Gaps, finding.Kind)
		}
	}
	if _, found := slices.BinarySearch(b.withPath, id); found {
		steps, _ := b.result.Path(id, stepsListed)
		if len(steps) == 0 || steps[0].Function != id { // the start of a task
			steps = slices.Insert(steps, 0, bound.Step{Function: id, Times: 1})
		}
		for _, step := range steps {
			f.Path = append(f.Path, [3]int64{int64(b.number(step.Function)), step.Bytes, step.Times})
		}
	}
	return f
}

func (b *pageBuilder) call(call bound.Call) [3]int64 {
	var callee int
	var manner []string
	if call.Tail {
		manner = append(manner, "tail call")
	}
	if call.Site == nil {
		callee = int(b.number(call.To))
	} else {
		callee = ^b.set(call.Site.Targets) // negative, which tells it from a function
		manner = append(manner, "indirect: "+call.Site.Rule.String())
	}
	return [3]int64{int64(callee), call.Depth, int64(b.manner(strings.Join(manner, ", ")))}
}

func (b *pageBuilder) addUnknowns() {
	for i := range b.result.Unknowns {
		f := &b.result.Unknowns[i]
		unknown := pageUnknown{Function: b.number(f.Function), Kind: f.Kind, Summary: status.Printable(b.summary(f)), Cost: b.result.Cost(f)}
		fix := FixFor(f)
		var tables []string
		for _, id := range fix.Functions {
			tables = append(tables, b.table(id)+"\n"+fix.Key+" = "+b.suggestedValue(fix.Key, id)+"\n")
		}
		unknown.Entry = strings.Join(tables, "\n")
		if unknown.Entry == "" {
			unknown.Remedy = b.Remedy(f)
		}
		b.data.Unknowns = append(b.data.Unknowns, unknown)
	}
}

func (b *pageBuilder) addAssumptions() {
	kinds, functions := b.assumedByKind()
	for _, kind := range kinds {
		if kind != graph.Library && kind != graph.RTOS {
			b.data.Assumptions = append(b.data.Assumptions, pageAssumption{kind, Meaning(kind), b.numbersOf(functions[kind])})
		}
	}
	for _, kind := range []graph.Kind{graph.Library, graph.RTOS} {
		reasons, subjects := b.facts(kind)
		for _, reason := range reasons {
			b.data.Assumptions = append(b.data.Assumptions, pageAssumption{kind, reason, b.numbersOf(subjects[reason])})
		}
	}
}
