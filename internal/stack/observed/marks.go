package observed

import "github.com/innards-dev/innards/internal/stack/graph"

// Marks is what a board's memory shows of its tasks' stacks.
type Marks struct {
	// Used has the high-water mark of each task that was found. Of several that one creation made, it is the highest.
	Used map[*graph.Task]int64
	// Overflows name the tasks whose stack pointers are below their stacks. HasOverflowed has those that were found.
	Overflows     []string
	HasOverflowed map[*graph.Task]bool
	// Gaps say what could not be checked.
	Gaps []string
}
