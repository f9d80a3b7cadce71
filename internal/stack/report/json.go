package report

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Fields may be added to these types, never changed: scripts read them, and so does ReadBaseline.

// The steps of a path that are not functions.
const (
	extraStep   = "(extra)"
	contextStep = "(saved context)"
	restOfPath  = "(rest of the path)"
)

type jsonRoot struct {
	Name    string `json:"name"`
	Symbol  string `json:"symbol,omitempty"`
	Bytes   int64  `json:"bytes"`
	Verdict string `json:"verdict"`

	// These two are given if the first is smaller than Bytes.
	BytesWithoutAborts   *int64 `json:"bytes_without_aborts,omitempty"`
	VerdictWithoutAborts string `json:"verdict_without_aborts,omitempty"`

	Task        *jsonTask     `json:"task,omitempty"`
	Budget      *int64        `json:"budget,omitempty"`
	Fails       bool          `json:"fails,omitempty"`
	Observed    *int64        `json:"observed,omitempty"`
	Exceeded    bool          `json:"exceeded,omitempty"`
	Overflowed  bool          `json:"overflowed,omitempty"`
	AtLeast     bool          `json:"at_least,omitempty"`
	Trampled    bool          `json:"trampled,omitempty"`
	Path        []jsonStep    `json:"path"`
	Assumptions []jsonFinding `json:"assumptions"`
	Unknowns    []jsonFinding `json:"unknowns"`
	Truncated   bool          `json:"truncated,omitempty"`
}

type jsonStep struct {
	Function string `json:"function"`
	Symbol   string `json:"symbol,omitempty"`
	Bytes    int64  `json:"bytes"`
	Count    int64  `json:"count,omitempty"`
	Rule     string `json:"rule,omitempty"`
	Tail     bool   `json:"tail,omitempty"`
	Vector   int    `json:"vector,omitempty"`
	Priority *int64 `json:"priority,omitempty"`
	jsonPlace
}

type jsonFinding struct {
	Kind     graph.Kind `json:"kind"`
	Function string     `json:"function"`
	Symbol   string     `json:"symbol,omitempty"`
	Detail   string     `json:"detail,omitempty"`
	jsonPlace
}

type jsonPlace struct {
	File string `json:"file,omitempty"`
	Line uint32 `json:"line,omitempty"`
}

// jsonRest is what follows the roots.
type jsonRest struct {
	MainStack      *jsonRoot           `json:"main_stack,omitempty"`
	SpareBytes     int64               `json:"spare_bytes,omitempty"` // what shrinking the stacks would free
	LargestFrames  []jsonFrame         `json:"largest_frames,omitempty"`
	Differences    []jsonDifference    `json:"differences,omitempty"`
	FollowedCalls  []jsonSite          `json:"followed_calls,omitempty"`
	Changes        []change            `json:"changes,omitempty"`
	Contradictions []jsonContradiction `json:"contradictions,omitzero"`
	Notes          []string            `json:"notes"`
}

type jsonFrame struct {
	Function  string `json:"function"`
	Bytes     int64  `json:"bytes"`
	Verdict   string `json:"verdict"`
	Reachable bool   `json:"reachable"`
}

type jsonDifference struct {
	Function string `json:"function"`
	Source   string `json:"source"`
	Ours     int64  `json:"ours"`
	Theirs   int64  `json:"theirs"`
	Outcome  string `json:"outcome"`
}

// WriteJSON writes one JSON object, with a line for each root. Roots are encoded one at a time, as there may be very many.
func (r *Report) WriteJSON(out io.Writer) error {
	w := bufio.NewWriterSize(out, 1<<16)
	line(w, `{"schema":%d,"roots":[`, jsonout.Schema)
	encoder := jsonout.NewEncoder(w)
	for i, root := range r.result.Roots {
		if i > 0 {
			_ = w.WriteByte(',')
		}
		if err := encoder.Encode(r.jsonRoot(root)); err != nil {
			return err
		}
	}
	var rest strings.Builder
	if err := jsonout.Write(&rest, r.jsonRest()); err != nil {
		return err
	}
	_, _ = w.WriteString("]," + rest.String()[len("{"):])
	return w.Flush()
}

func usageJSON(name string, u bound.Usage) jsonRoot {
	return jsonRoot{Name: name, Bytes: u.Bytes, Verdict: u.Verdict.String(), Budget: u.Budget, Fails: u.Fails(), Path: []jsonStep{}}
}

func (j *jsonRoot) setWithoutAborts(u *bound.Usage) {
	if u != nil {
		j.BytesWithoutAborts, j.VerdictWithoutAborts = &u.Bytes, u.Verdict.String()
	}
}

func (r *Report) jsonRoot(root bound.Root) jsonRoot {
	j := r.jsonPath(root)
	j.setWithoutAborts(r.withoutAborts(root))
	j.Observed, j.Exceeded = r.observedBytes(root), r.isExceeded(root)
	mark := r.markOf(root)
	j.Overflowed, j.AtLeast, j.Trampled = mark.Overflowed, mark.AtLeast, mark.Trampled
	if r.Abridges(root) {
		r.addFindings(&j, r.result.Sample(root.First()), false)
	} else {
		r.addFindings(&j, r.result.Findings(root.Starts()...), true)
	}
	return j
}

// jsonPath returns a root without its findings.
func (r *Report) jsonPath(root bound.Root) jsonRoot {
	j := usageJSON(cmp.Or(root.Alias, r.Name(root.Function)), r.result.Usage(root))
	j.Symbol, j.Task = r.symbolBeside(root.Function, j.Name), taskJSON(root.Task)
	limit, abridged := 0, r.Abridges(root)
	if abridged {
		limit = bulkStepsListed
	}
	steps, truncated := r.result.Path(root.First(), limit)
	rest := r.result.Total(root.First())
	for _, step := range steps {
		s := r.jsonStep(step.Function, step.Bytes)
		if step.Times > 1 {
			s.Count = step.Times
		}
		if step.Site != nil {
			s.Rule = step.Site.Rule.String()
		}
		if !abridged {
			s.jsonPlace = r.jsonPlace(r.placeOf(step.Function, step.At))
		}
		s.Tail, j.Path, rest = step.Tail, append(j.Path, s), rest-step.Bytes
	}
	j.Truncated = truncated
	if truncated {
		j.Path = append(j.Path, jsonStep{Function: restOfPath, Bytes: rest})
	}
	if r.result.Extra(root) > 0 {
		j.Path = append(j.Path, jsonStep{Function: extraTitle(root), Bytes: r.result.Extra(root)})
	}
	return j
}

func (r *Report) jsonStep(id graph.ID, bytes int64) jsonStep {
	return jsonStep{Function: r.Name(id), Symbol: r.symbolBeside(id, r.Name(id)), Bytes: bytes}
}

// symbolBeside returns "" if the name says it all.
func (r *Report) symbolBeside(id graph.ID, name string) string {
	if symbol := r.symbol(id); symbol != name {
		return symbol
	}
	return ""
}

func (r *Report) jsonPlace(p graph.Place) jsonPlace {
	p = r.graph.Resolve(p)
	return jsonPlace{p.File, p.Line}
}

func (r *Report) addFindings(j *jsonRoot, reached bound.Reached, withPlaces bool) {
	convert := func(all []bound.Finding, indexes []int32) []jsonFinding {
		list := make([]jsonFinding, len(indexes))
		for i, index := range indexes {
			list[i] = r.jsonFinding(&all[index])
			if withPlaces {
				list[i].jsonPlace = r.jsonPlace(all[index].At)
			}
		}
		return list
	}
	j.Assumptions, j.Unknowns = convert(r.result.Assumptions, reached.Assumptions), convert(r.result.Unknowns, reached.Unknowns)
	j.Truncated = j.Truncated || reached.Truncated
}

func (r *Report) jsonFinding(f *bound.Finding) jsonFinding {
	name := r.Name(f.Function)
	return jsonFinding{Kind: f.Kind, Function: name, Symbol: r.symbolBeside(f.Function, name), Detail: r.Detail(f)}
}

// jsonMainStack gives the main stack the form of a root, whose steps are the levels. It has no findings yet.
func (r *Report) jsonMainStack(m *bound.MainStack) jsonRoot {
	j := usageJSON(mainStackTitle, m.Usage)
	for _, level := range m.Levels {
		step := r.jsonStep(level.Vector.Handler, level.Bytes)
		step.Vector, step.Priority = level.Vector.Number, level.Priority
		j.Path = append(j.Path, step)
	}
	return j
}

func (r *Report) jsonRest() jsonRest {
	rest := jsonRest{Changes: r.changes(), Contradictions: r.jsonContradictions(), Notes: r.notes()}
	_, rest.SpareBytes = r.findSavings()
	if m := r.result.MainStack; m != nil {
		rest.MainStack = new(r.jsonMainStack(m))
		rest.MainStack.setWithoutAborts(r.mainStackWithoutAborts())
		r.addFindings(rest.MainStack, r.result.Findings(m.Handlers...), true)
		for _, f := range r.handlerAssumptions() {
			rest.MainStack.Assumptions = append(rest.MainStack.Assumptions, r.jsonFinding(&f))
		}
	}
	for _, id := range r.result.LargestFrames(r.options.LargestFrames) {
		rest.LargestFrames = append(rest.LargestFrames, jsonFrame{r.Title(id), r.result.Frame(id), r.frameVerdict(id).String(), r.result.Reachable(id)})
	}
	if r.options.Verbose {
		rest.FollowedCalls = r.jsonFollowedCalls()
		for _, d := range r.graph.Differences {
			rest.Differences = append(rest.Differences, jsonDifference{r.Title(d.Function), d.Source, d.Ours, d.Theirs, d.Outcome})
		}
	}
	return rest
}
