package observe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/cause"
	"github.com/innards-dev/innards/internal/crash/tasks"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// ReadMarks finds the root of each task on a board, and gives it the task's high-water mark.
// With hasAllRoots, a task that has none is a gap.
func ReadMarks(o target.Options, result *bound.Result, hasAllRoots bool) (*observed.Marks, error) {
	t, err := target.Open(o)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	marks := &observed.Marks{Used: map[*graph.Task]observed.Mark{}}
	damage := tasks.List(t)
	var unwinder *unwind.Unwinder
	if t.Board != nil && t.Processor.Machine != nil {
		unwinder = unwind.New(t, t.Processor, status.Log{})
		marks.Overflows = overflowsOf(t, cause.Find(t, unwinder, nil))
	}
	if marks.Overflows == nil && !slices.ContainsFunc(t.Threads, func(thread target.Thread) bool { return thread.Task != nil && thread.Task.HasMark() }) {
		return nil, fmt.Errorf("%s: no task's stack can be measured: %w", t.Name, cmp.Or(t.Err(), damage, errNotPainted))
	}
	if damage != nil {
		marks.Gaps = append(marks.Gaps, "tasks may be missing: "+damage.Error())
	}
	var unmeasured, rootless, overwritten []string
	for i := range t.Threads {
		thread := &t.Threads[i]
		if thread.Task == nil {
			continue
		}
		title := titleOf(thread)
		if thread.Task.IsOverwritten && !thread.Task.HasOverflowed() {
			overwritten = append(overwritten, title)
		}
		root, isFound := rootOf(thread, entriesOf(t, thread, unwinder), result)
		if !isFound {
			rootless = append(rootless, title)
		} else if used, isKnown := usedBy(thread.Task, root.Task); isKnown || thread.Task.HasOverflowed() {
			seen := thread.Task
			marks.Add(root.Task, observed.Mark{Bytes: used, Overflowed: seen.HasOverflowed(), AtLeast: seen.IsLowerLimit(), Trampled: seen.IsMarkInDoubt()})
		} else {
			unmeasured = append(unmeasured, title)
		}
	}
	if unmeasured != nil {
		marks.Gaps = append(marks.Gaps, "the stacks of "+status.Examples(unmeasured)+" were not checked, as they are not in the dump or their size is not known, or another task has taken them over")
	}
	if overwritten != nil {
		marks.Gaps = append(marks.Gaps, "the stacks of "+status.Examples(overwritten)+" were not checked, as an overflow or a stray write has overwritten their lowest bytes")
	}
	if rootless != nil && (hasAllRoots || len(marks.Used) == 0) {
		marks.Gaps = append(marks.Gaps, "the stacks of "+status.Examples(rootless)+" were not checked, as no one root has their name or function")
	}
	return marks, t.Err()
}

func titleOf(thread *target.Thread) string {
	return cmp.Or(status.Printable(thread.Name), fmt.Sprintf("%#x", thread.TID))
}

// overflowsOf names the stacks that have overflowed. The cause, which may be nil, has marked its task if that is listed.
func overflowsOf(t *target.Target, found *cause.Cause) (overflows []string) {
	isListed := false
	for i := range t.Threads {
		switch thread := &t.Threads[i]; {
		case thread.Task == nil || !thread.Task.HasOverflowed():
			continue
		case thread.Task.Overrun > 0:
			overflows = append(overflows, fmt.Sprintf("%s by %d bytes or more", titleOf(thread), thread.Task.Overrun))
		case found.InferredFrom != "":
			overflows = append(overflows, titleOf(thread)+" (inferred from "+found.InferredFrom+")")
		default:
			overflows = append(overflows, titleOf(thread))
		}
		isListed = isListed || t.Threads[i].Task.IsCaught
	}
	if found != nil && found.Kind == cause.StackOverflow && !isListed {
		overflows = append(overflows, cmp.Or(found.Stack, "see innards backtrace"))
	}
	return overflows
}

var errNotPainted = errors.New("there are no tasks yet, the kernel does not paint their stacks, or those are not in the dump")

// entriesOf returns the functions that a task may have been created with.
func entriesOf(t *target.Target, thread *target.Thread, unwinder *unwind.Unwinder) (entries []uint64) {
	if thread.Task.Entry != 0 {
		return []uint64{thread.Task.Entry}
	}
	p, _ := t.Program.Program() // it has been read, to find the tasks
	symbols, _ := p.Symbols()
	for frame, err := range unwinder.Frames(thread) {
		if err != nil || frame.Evidence >= unwind.Scanned {
			return nil
		}
		function, _ := symbols.CodeAt(frame.Address())
		entries = append(entries[max(0, len(entries)-1):], function.Address) // the outermost may be the kernel's
	}
	return entries
}

// sizeSlack is the most by which the size in a control block differs from the one that was asked for, through alignment.
const sizeSlack = 16

func isSameSize(seen *target.Task, created *graph.Task) bool {
	return max(int64(seen.StackSize)-created.Stack, created.Stack-int64(seen.StackSize)) < sizeSlack
}

// rootOf picks among the roots that have a task's function or name. A kernel may have cut the name short.
func rootOf(thread *target.Thread, entries []uint64, result *bound.Result) (bound.Root, bool) {
	hasEntry := func(root bound.Root) bool {
		return root.Task.Entry != graph.NoFunction && slices.Contains(entries, result.Graph.Functions[root.Task.Entry].Place.Address)
	}
	hasName := func(root bound.Root) bool { return thread.Name != "" && root.Task.Name == thread.Name }
	mayHaveName := func(root bound.Root) bool {
		return root.Task.Name == "" || strings.HasPrefix(root.Task.Name, thread.Name)
	}
	hasSize := func(root bound.Root) bool { return isSameSize(thread.Task, root.Task) }
	roots := slices.DeleteFunc(slices.Clone(result.Roots), func(root bound.Root) bool {
		isCutShort := root.Task != nil && entries == nil && thread.Name != "" && strings.HasPrefix(root.Task.Name, thread.Name)
		return root.Task == nil || (!hasEntry(root) && !hasName(root) && !isCutShort)
	})
	for _, fits := range []func(bound.Root) bool{hasEntry, hasName, mayHaveName, hasSize} {
		if slices.ContainsFunc(roots, fits) {
			roots = slices.DeleteFunc(roots, func(root bound.Root) bool { return !fits(root) })
		}
	}
	if len(roots) != 1 {
		return bound.Root{}, false
	}
	return roots[0], true
}

// usedBy prefers the size that the code gives, since FreeRTOS keeps it only roughly or not at all.
func usedBy(seen *target.Task, created *graph.Task) (int64, bool) {
	isRough := created.RTOS == rtos.FreeRTOS && (seen.StackSize == 0 || isSameSize(seen, created))
	if seen.HasMark() && isRough && created.Stack > int64(seen.Free) {
		return created.Stack - int64(seen.Free) + int64(seen.Overrun), true
	}
	used, isKnown := seen.Used()
	return int64(used), isKnown
}
