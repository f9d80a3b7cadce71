package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

type jsonTask struct {
	RTOS  rtos.Name `json:"rtos"`
	Name  string    `json:"name,omitempty"`
	Stack int64     `json:"stack,omitempty"`
}

func taskJSON(t *graph.Task) *jsonTask {
	if t == nil {
		return nil
	}
	return &jsonTask{t.RTOS, t.Name, t.Stack}
}

func isTask(root bound.Root) bool { return root.Task != nil }

func (r *Report) hasTasks() bool { return slices.ContainsFunc(r.result.Roots, isTask) }

// extraTitle is the step of a root's path that is no function.
func extraTitle(root bound.Root) string {
	if isTask(root) && !root.HasExtra {
		return contextStep
	}
	if len(root.Nested) > 0 && root.Extra == 0 {
		return "(other exceptions)"
	}
	return extraStep
}

// has returns what a stack is held against, or would be by --check. It is nil if that is not known.
func has(u bound.Usage) *int64 {
	if u.Budget == nil && u.Size > 0 {
		return &u.Size
	}
	return u.Budget
}

// isShort reports whether a stack is not shown to be enough.
func isShort(u bound.Usage) bool {
	return has(u) == nil || u.Verdict == bound.Unknown || u.Bytes > *has(u)
}

// spare returns two cells: what is left of a stack, and what is wrong with it.
func spare(u bound.Usage) (bytes, fault string) {
	switch limit := has(u); {
	case limit == nil:
		fault = "size not known"
	case u.Bytes > *limit:
		fault = Figure(u.Bytes-*limit, u.Verdict) + " over"
	case u.Verdict == bound.Unknown:
		fault = "no bound"
	default:
		return decimal(*limit - u.Bytes), ""
	}
	if u.Fails() {
		fault = "FAILS: " + fault
	}
	return "", fault
}

// writeTasks writes the table that leads the report, with the main stack last.
func (r *Report) writeTasks(w *bufio.Writer, roots []bound.Root) {
	rows := [][]string{{"Task", "Function", "Needs", "Has", "To spare", "Verdict", "", "", ""}}
	add := func(name, function string, u bound.Usage, calm *bound.Usage, observed string) {
		left, fault := spare(u)
		row := []string{name, function, Figure(u.Bytes, u.Verdict), "?", left, u.Verdict.String(), "", observed, fault}
		if has(u) != nil {
			row[3] = decimal(*has(u))
		}
		if calm != nil {
			rows[0][6], row[6] = "Without aborts", Figure(calm.Bytes, calm.Verdict)
		}
		if observed != "" {
			rows[0][7] = "Observed"
		}
		rows = append(rows, row)
	}
	for _, root := range roots {
		if isTask(root) {
			add(cmp.Or(root.Task.Name, "-"), r.functionTitle(root), r.result.Usage(root), r.withoutAborts(root), r.observedCell(root))
		}
	}
	if m := r.result.MainStack; m != nil {
		add(mainStackTitle, "", m.Usage, r.mainStackWithoutAborts(), "")
	}
	columns(w, "", "llrrrlrrl", rows)
	if savings := r.savings(); savings != "" {
		blank(w)
		line(w, "%s", savings)
	}
}

// saving is a stack that could be smaller.
type saving struct {
	name      string
	to, frees int64
}

// findSavings returns the largest first. It keeps each size a multiple of 16, which any port can align.
func (r *Report) findSavings() (savings []saving, total int64) {
	const alignment = 16
	add := func(name string, u bound.Usage) {
		if to := (u.Bytes + alignment - 1) &^ (alignment - 1); u.Verdict != bound.Unknown && to < u.Size {
			savings, total = append(savings, saving{name, to, u.Size - to}), total+u.Size-to
		}
	}
	for _, root := range r.result.Roots {
		if isTask(root) && root.Task.RTOS != rtos.POSIX { // a thread's stack takes RAM only as it is used, and has a least size
			add(cmp.Or(root.Task.Name, r.functionTitle(root)), r.result.Usage(root))
		}
	}
	if m := r.result.MainStack; m != nil && r.hasTasks() {
		add("the main stack", m.Usage)
	}
	slices.SortStableFunc(savings, func(a, b saving) int { return cmp.Compare(b.frees, a.frees) })
	return savings, total
}

// savings returns a sentence, or "".
func (r *Report) savings() string {
	const listed = 4
	savings, total := r.findSavings()
	if savings == nil {
		return ""
	}
	var phrases []string
	for i, s := range savings {
		if i == listed && len(savings) > listed+1 && !r.options.Verbose {
			phrases = append(phrases, fmt.Sprintf("and %d more", len(savings)-listed))
			break
		}
		phrases = append(phrases, fmt.Sprintf("%s to %d", s.name, s.to))
	}
	return fmt.Sprintf("%s could shrink, to free %d bytes of RAM: %s.", status.Count(len(savings), "stack"), total, strings.Join(phrases, ", "))
}
