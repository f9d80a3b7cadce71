package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/textfile"
)

// Baseline is the JSON report of an earlier run.
type Baseline struct {
	path  string
	roots []jsonRoot
}

// ReadBaseline reads a file that WriteJSON wrote.
func ReadBaseline(path string) (*Baseline, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parseBaseline(path, text)
}

func parseBaseline(path, text string) (*Baseline, error) {
	const remedy = "a baseline is the output of innards stack --json"
	var stored struct {
		Schema    int        `json:"schema"`
		Roots     []jsonRoot `json:"roots"`
		MainStack *jsonRoot  `json:"main_stack"`
	}
	err := json.Unmarshal([]byte(text), &stored)
	lineAt := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w (%s)", path, lineAt(syntax.Offset), err, remedy)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s:%d: unexpected %s (%s)", path, lineAt(wrong.Offset), wrong.Value, remedy)
	}
	if stored.Schema > jsonout.Schema {
		return nil, fmt.Errorf("%s: schema %d is from a later version of innards", path, stored.Schema)
	}
	if err != nil || stored.Schema != jsonout.Schema || stored.Roots == nil {
		return nil, fmt.Errorf("%s: no schema or no roots (%s)", path, remedy)
	}
	if stored.MainStack != nil {
		stored.Roots = append(stored.Roots, *stored.MainStack)
	}
	return &Baseline{path, stored.Roots}, nil
}

// change is a root whose figure or verdict is not the baseline's. One side is nil if the root is new or gone.
type change struct {
	Name   string       `json:"name"`
	Before *outcome     `json:"before"`
	After  *outcome     `json:"after"`
	Path   []stepChange `json:"path,omitempty"`
}

type outcome struct {
	Bytes   int64  `json:"bytes"`
	Verdict string `json:"verdict"`
}

// stepChange is a function's bytes on the old worst path and on the new. One is nil if it is not on that path.
type stepChange struct {
	Function string `json:"function"`
	Before   *int64 `json:"before"`
	After    *int64 `json:"after"`
}

func (c change) growth() int64 {
	if c.Before == nil || c.After == nil {
		return 0
	}
	return c.After.Bytes - c.Before.Bytes
}

// changes returns what grew most first.
func (r *Report) changes() (changes []change) {
	if r.options.Baseline == nil {
		return nil
	}
	stored := r.options.Baseline.roots
	unmatched := map[string][]*jsonRoot{} // folded twins have one key, and so have the tasks of one function
	for i := range stored {
		unmatched[stored[i].key()] = append(unmatched[stored[i].key()], &stored[i])
	}
	compare := func(title string, now jsonRoot) {
		c := change{Name: title, After: &outcome{now.Bytes, now.Verdict}}
		if twins := unmatched[now.key()]; len(twins) > 0 {
			// The twin of the same name, or else the first.
			i := max(slices.IndexFunc(twins, func(old *jsonRoot) bool { return old.Name == now.Name && old.taskName() == now.taskName() }), 0)
			old := twins[i]
			unmatched[now.key()] = slices.Delete(twins, i, i+1)
			c.Before = &outcome{old.Bytes, old.Verdict}
			if *c.Before == *c.After {
				return
			}
			c.Path = comparePaths(old.Path, now.Path)
		}
		changes = append(changes, c)
	}
	if m := r.result.MainStack; m != nil {
		compare(mainStackTitle, r.jsonMainStack(m))
	}
	for _, root := range r.result.Roots {
		compare(r.rootTitle(root), r.jsonPath(root))
	}
	for i, old := range stored {
		if slices.Contains(unmatched[old.key()], &stored[i]) {
			changes = append(changes, change{Name: old.Name, Before: &outcome{old.Bytes, old.Verdict}})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(b.growth(), a.growth()) })
	return changes
}

func (j *jsonRoot) taskName() string {
	if j.Task == nil {
		return ""
	}
	return j.Task.Name
}

func (j *jsonRoot) key() string { return cmp.Or(j.Symbol, j.Name) }

// comparePaths lists the functions of the new path in its order, and then those that only the old one has.
func comparePaths(before, after []jsonStep) (steps []stepChange) {
	position := map[string]int{}
	add := func(step jsonStep, side func(*stepChange) **int64) {
		key := cmp.Or(step.Symbol, step.Function)
		if _, listed := position[key]; !listed {
			position[key] = len(steps)
			steps = append(steps, stepChange{Function: step.Function})
		}
		bytes := side(&steps[position[key]])
		*bytes = new(orZero(*bytes) + step.Bytes)
	}
	for _, step := range after {
		add(step, func(c *stepChange) **int64 { return &c.After })
	}
	for _, step := range before {
		add(step, func(c *stepChange) **int64 { return &c.Before })
	}
	return steps
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

func (o *outcome) String() string {
	if o.Verdict == bound.Unknown.String() {
		return Figure(o.Bytes, bound.Unknown) + " bytes"
	}
	return fmt.Sprintf("%d bytes (%s)", o.Bytes, o.Verdict)
}

func (r *Report) writeChanges(w *bufio.Writer) {
	if r.options.Baseline == nil {
		return
	}
	changes := r.changes()
	if len(changes) == 0 {
		heading(w, "No root has changed since %s", r.options.Baseline.path)
		return
	}
	heading(w, "Changes since %s", r.options.Baseline.path)
	for _, c := range changes {
		switch {
		case c.Before == nil:
			line(w, "  %s is a new root: %s", c.Name, c.After)
		case c.After == nil:
			line(w, "  %s is no longer a root: it was %s", c.Name, c.Before)
		case c.growth() > 0:
			line(w, "  %s grew by %d, from %s to %s", c.Name, c.growth(), c.Before, c.After)
			columns(w, "      ", "rrll", stepRows(c.Path))
		case c.growth() < 0:
			line(w, "  %s shrank by %d, from %s to %s", c.Name, -c.growth(), c.Before, c.After)
		default:
			line(w, "  %s went from %s to %s", c.Name, c.Before, c.After)
		}
	}
}

func stepRows(steps []stepChange) (rows [][]string) {
	for _, s := range steps {
		row := []string{decimal(orZero(s.After)), "", s.Function, ""}
		if growth := orZero(s.After) - orZero(s.Before); growth != 0 {
			row[1] = fmt.Sprintf("%+d", growth)
		}
		if s.Before == nil {
			row[3] = "new on this path"
		} else if s.After == nil {
			row[0], row[3] = "", "no longer on this path"
		}
		rows = append(rows, row)
	}
	return rows
}
