package observed

import "github.com/innards-dev/innards/internal/stack/graph"

// Marks is what a board's memory shows of its tasks' stacks.
type Marks struct {
	// Used has the mark of each task that was found.
	Used map[*graph.Task]Mark
	// Overflows name the stacks that have overflowed.
	Overflows []string
	// Gaps say what could not be checked.
	Gaps []string
}

// Mark is a high-water mark.
type Mark struct {
	Bytes      int64
	Overflowed bool
	AtLeast    bool // it is only a lower limit
	Trampled   bool // another task may have overflowed into the stack, and it may be that one's
}

// Add keeps the highest of the tasks that one creation made, and prefers marks that are their own.
func (m *Marks) Add(task *graph.Task, mark Mark) {
	old, hasOld := m.Used[task]
	isOwn := func(m Mark) bool { return m.Overflowed || !m.Trampled }
	switch {
	case !hasOld:
	case isOwn(old) == isOwn(mark):
		mark = Mark{max(old.Bytes, mark.Bytes), old.Overflowed || mark.Overflowed, old.AtLeast || mark.AtLeast, old.Trampled || mark.Trampled}
	case isOwn(old):
		mark = old
		mark.AtLeast = true
	default:
		mark.AtLeast = true
	}
	m.Used[task] = mark
}
