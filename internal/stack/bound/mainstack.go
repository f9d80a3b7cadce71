package bound

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// MainStack is the worst case of the main stack of a Cortex-M, or of an RTOS on RISC-V: the code that runs from
// reset, with one handler of each priority level on top of it.
type MainStack struct {
	Usage
	Levels []Level // reset first
	// Handlers are all that may run, whether or not they are the worst of their level.
	Handlers []graph.ID
	// Skipped are the handlers that are left out on the user's word that they are never called.
	Skipped []graph.ID
	// Prioritised are the handlers that share a level on the user's word, and PrioritisedByCode those that do by the program's.
	Prioritised, PrioritisedByCode []graph.ID
	// Spinning are the default handlers that count once, since they never return.
	Spinning []graph.ID
	// Omitted counts the levels that are left out because the processor has no more.
	Omitted int
}

// Level is the worst of a group of handlers that cannot interrupt one another.
type Level struct {
	Vector   graph.Vector
	Priority *int64 // nil if it is fixed or not given, so the vector is a level of its own
	FromCode bool   // the Priority is the first of the Vector's
	Bytes    int64  // with the exception frame and the root's Extra
	Shared   int    // for one of MainStack.Spinning, how many vectors it stands for
}

const (
	resetVector = 1
	// Reset, NMI and HardFault have fixed priorities.
	firstConfigurableVector = 4
)

// ConfigurableVectors counts the vectors of a handler whose priority software can set.
func ConfigurableVectors(g *graph.Graph, handler graph.ID) (count int) {
	if g.Vectors == nil {
		return 0
	}
	for _, vector := range g.Vectors.Vectors {
		if vector.Handler == handler && vector.Number >= firstConfigurableVector {
			count++
		}
	}
	return count
}

// nestHandlers takes the worse of two times, if the kernel gives up the frames of the start-up: before it does, and after.
func (r *Result) nestHandlers() *MainStack {
	vectors := r.Graph.Vectors.Vectors
	m := r.nest(func(v graph.Vector) bool { return v.OwnStack == 0 })
	if !slices.ContainsFunc(vectors, func(v graph.Vector) bool { return v.IsLate }) {
		return m
	}
	worst := r.nest(func(v graph.Vector) bool { return v.OwnStack == 0 && !v.IsLate })
	if late := r.nest(func(v graph.Vector) bool { return v.OwnStack == 0 && v.Number != resetVector }); late.Bytes > worst.Bytes {
		worst = late
	}
	m.Bytes, m.Levels, m.Omitted, m.Verdict = worst.Bytes, worst.Levels, worst.Omitted, max(m.Verdict, Assumed)
	return m
}

// priority is what the handlers of a level share: one that the user gives, or those that the code sets. Their scales may differ.
type priority struct {
	given int64
	set   string
}

// nest puts some of the vectors on top of one another.
func (r *Result) nest(counts func(graph.Vector) bool) *MainStack {
	roots := map[graph.ID]Root{}
	for _, root := range r.Roots {
		if root.Task != nil {
			continue
		}
		root.Extra = max(root.Extra, roots[root.Function].Extra) // folded functions are roots of one code
		roots[root.Function] = root
	}
	m := &MainStack{Usage: Usage{Budget: r.options.MainStackBudget, Size: r.options.MainStackSize}}
	levelOf, listed := map[priority][]int{}, map[graph.ID]bool{}
	for _, vector := range r.Graph.Vectors.Vectors {
		if !counts(vector) {
			continue
		}
		handler, first := vector.Handler, !listed[vector.Handler]
		listed[handler] = true
		if r.options.NeverCalled[handler] {
			m.Verdict = max(m.Verdict, Assumed)
			if first {
				m.Skipped = append(m.Skipped, handler)
			}
			continue
		}
		m.Verdict = max(m.Verdict, r.Verdict(handler))
		if first {
			m.Handlers = append(m.Handlers, handler)
		}
		level := r.levelOf(vector, roots[handler])
		if slices.Contains(r.Graph.Vectors.Spinning, handler) && vector.Number != resetVector {
			m.addSpinning(level)
		} else if level.Priority == nil {
			m.Levels = append(m.Levels, level)
		} else if key := level.priority(); len(levelOf[key]) < max(len(key.set), 1) { // as many can nest as they have priorities
			levelOf[key], m.Levels = append(levelOf[key], len(m.Levels)), append(m.Levels, level)
		} else {
			m.share(slices.MinFunc(levelOf[key], func(a, b int) int { return cmp.Compare(m.Levels[a].Bytes, m.Levels[b].Bytes) }), level)
		}
	}
	for i, level := range m.Levels {
		if level.FromCode && !slices.Contains(m.PrioritisedByCode, level.Vector.Handler) { // nothing rests on it
			m.Levels[i].Priority, m.Levels[i].FromCode = nil, false
		}
	}
	m.keepWorst(r.Graph.Vectors.PriorityLevels)
	if m.Omitted > 0 && r.Graph.Vectors.IsBaseline {
		m.Verdict = max(m.Verdict, Assumed)
	}
	for _, level := range m.Levels {
		m.Bytes = r.paths.checked(m.Bytes + level.Bytes)
	}
	return m
}

func (r *Result) levelOf(vector graph.Vector, root Root) Level {
	level := Level{Vector: vector, Bytes: r.Total(vector.Handler) + root.Extra}
	if vector.Number != resetVector {
		level.Bytes += r.Graph.Vectors.ExceptionFrame
	}
	if vector.Number >= firstConfigurableVector {
		level.Priority = root.Priority
	}
	if level.Priority == nil && vector.Priorities != "" {
		level.Priority, level.FromCode = new(int64(vector.Priorities[0])), true
	}
	return level
}

func (l *Level) priority() priority {
	if l.FromCode {
		return priority{set: l.Vector.Priorities}
	}
	return priority{given: *l.Priority}
}

// addSpinning gives one level to all the vectors of a handler that never returns.
func (m *MainStack) addSpinning(level Level) {
	handler := level.Vector.Handler
	i := slices.IndexFunc(m.Levels, func(l Level) bool { return l.Vector.Handler == handler && l.Shared > 0 })
	if i >= 0 {
		m.Levels[i].Shared++
		return
	}
	level.Shared, level.Priority, level.FromCode = 1, nil, false
	m.Levels, m.Spinning, m.Verdict = append(m.Levels, level), append(m.Spinning, handler), max(m.Verdict, Assumed)
}

// keepWorst leaves as many of the levels whose priority software sets as the processor has. Zero is no limit.
func (m *MainStack) keepWorst(most int) {
	var settable []int
	for i, level := range m.Levels {
		if level.Vector.Number >= firstConfigurableVector {
			settable = append(settable, i)
		}
	}
	if most == 0 || len(settable) <= most {
		return
	}
	slices.SortStableFunc(settable, func(a, b int) int { return cmp.Compare(m.Levels[b].Bytes, m.Levels[a].Bytes) })
	omitted := settable[most:]
	slices.Sort(omitted)
	for _, i := range slices.Backward(omitted) {
		m.Levels = slices.Delete(m.Levels, i, i+1)
	}
	m.Omitted = len(omitted)
}

// share keeps the worse of two handlers of one priority.
func (m *MainStack) share(i int, other Level) {
	m.Verdict = max(m.Verdict, Assumed)
	sharing := &m.Prioritised
	if other.FromCode {
		sharing = &m.PrioritisedByCode
	}
	for _, handler := range [...]graph.ID{m.Levels[i].Vector.Handler, other.Vector.Handler} {
		if !slices.Contains(*sharing, handler) {
			*sharing = append(*sharing, handler)
		}
	}
	if other.Bytes > m.Levels[i].Bytes {
		m.Levels[i] = other
	}
}
