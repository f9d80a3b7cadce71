package backtrace

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/crash/locks"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// jsonActivity is the part of a thread that says who it is and what it does.
type jsonActivity struct {
	Name     string     `json:"name,omitempty"`
	State    string     `json:"state,omitempty"`
	Stack    *jsonStack `json:"stack,omitempty"`
	WaitsFor *jsonWait  `json:"waits_for,omitempty"`
}

type jsonWait struct {
	Kind    locks.Kind `json:"kind"`
	Lock    string     `json:"lock,omitempty"`
	Symbol  string     `json:"symbol,omitempty"`
	Owner   int        `json:"owner,omitempty"`
	Absent  int        `json:"absent_owner,omitempty"`
	Timed   bool       `json:"timed,omitempty"`
	Refused bool       `json:"inferred,omitempty"`
}

func (r *report) activityOf(thread *target.Thread) jsonActivity {
	a := jsonActivity{Name: thread.Name, State: thread.State, Stack: stackOfTask(thread.Task)}
	if w := r.hangs.Waits[thread.TID]; w != nil {
		a.State = "blocked"
		a.WaitsFor = &jsonWait{Kind: w.Kind, Symbol: w.Symbol, Owner: w.Owner, Absent: w.Absent, Timed: w.IsTimed, Refused: w.IsRefused}
		if w.Lock != 0 {
			a.WaitsFor.Lock = fmt.Sprintf("%#x", w.Lock)
		}
	}
	return a
}

// ownName returns a thread's name in quotes, or "" if it has only the one that every thread starts with.
func (r *report) ownName(thread *target.Thread) string {
	if thread.Name == "" || (thread.Task == nil && r.target.IsNamedAfterProgram(thread)) {
		return ""
	}
	return `"` + status.Printable(thread.Name) + `"`
}

// label returns a thread's ID with its own name.
func (r *report) label(tid int) string {
	if r.labels == nil {
		r.labels = map[int]string{}
		for i := range r.target.Threads {
			if name := r.ownName(&r.target.Threads[i]); name != "" {
				r.labels[r.target.Threads[i].TID] = " " + name
			}
		}
	}
	if r.target.Board != nil && tid != 0 {
		return fmt.Sprintf("%#x%s", tid, r.labels[tid])
	}
	return strconv.Itoa(tid) + r.labels[tid]
}

// describeWait words what follows "waits for".
func (r *report) describeWait(w *locks.Wait) string {
	text := fmt.Sprintf("%s at %#x", w.Kind, w.Lock)
	if w.Symbol != "" {
		text = fmt.Sprintf("%s %s at %#x", w.Kind, status.Printable(w.Symbol), w.Lock)
	}
	switch {
	case w.Kind == locks.Join && w.Owner != 0:
		text = "the end of thread " + r.label(w.Owner)
	case w.Kind == locks.Join:
		text = "the end of a thread that is not listed"
	case w.Lock == 0:
		text = "a priority-inheriting mutex that is part of a deadlock, or whose owner has ended"
	case w.Owner != 0:
		text += ", held by thread " + r.label(w.Owner)
	case w.Absent != 0:
		text += fmt.Sprintf(", held by a thread that has ended or is in another process (ID %d)", w.Absent)
	default:
		text += ", which does not record who holds it"
	}
	if w.IsRefused {
		text += " (inferred)"
	}
	if w.IsTimed {
		text += " (with a time limit)"
	}
	return text
}

func (r *report) writeDeadlocks(w *bufio.Writer) {
	for _, cycle := range r.hangs.Deadlocks {
		_, _ = fmt.Fprintf(w, "Deadlock of %s:\n", status.Count(len(cycle), "thread"))
		for _, tid := range cycle {
			_, _ = fmt.Fprintf(w, "  thread %s waits for %s\n", r.label(tid), r.describeWait(r.hangs.Waits[tid]))
		}
	}
}

// writeActivities says what the threads with one stack are called and what they do, once for all that are alike.
// It leaves out that a thread sleeps, which its stack shows.
func (r *report) writeActivities(w *bufio.Writer, group []int) {
	var texts []string
	alike := map[string][]int{}
	for _, i := range group {
		thread, text := &r.target.Threads[i], ""
		if name := r.ownName(thread); name != "" && len(group) > 1 {
			text = " " + name
		}
		if wait := r.hangs.Waits[thread.TID]; wait != nil {
			text += " waiting for " + r.describeWait(wait)
		} else if thread.State != "" && thread.State != target.Sleeping {
			text += " " + thread.State
		}
		if stack := stackOfTask(thread.Task); stack != nil {
			text = strings.TrimPrefix(text+", "+stack.String(), ",")
		}
		if text != "" && alike[text] == nil {
			texts = append(texts, text)
		}
		alike[text] = append(alike[text], i)
	}
	for _, text := range texts {
		if len(group) == 1 {
			_, _ = fmt.Fprintf(w, " %s\n", text)
		} else {
			_, _ = fmt.Fprintf(w, "  %s%s\n", r.listThreads(alike[text]), text)
		}
	}
}
