package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// A port with no trampoline gives a new task a return address, as if its function had been called:
//
//	*--top = (StackType_t) pxCode;                      the program counter
//	*--top = (StackType_t) configTASK_RETURN_ADDRESS;   the link register
//
// So any function, other than an entry, whose address that code stores may run on the stack of a task that returns.

// findReturnAddresses adds those to the tasks' destructors.
func (f *finder) findReturnAddresses() {
	for _, kernel := range f.kernels {
		if kernel.FirstFrame == "" {
			continue
		}
		var returning []*graph.Task
		for i := range f.Graph.Tasks {
			t := &f.Graph.Tasks[i]
			if t.RTOS == kernel.Name && t.Entry != graph.NoFunction && t.Trampoline == graph.NoFunction && f.mayReturn(t.Entry, kernel) {
				returning = append(returning, t)
			}
		}
		if returning != nil {
			addDestructors(returning, f.returnAddressesOf(kernel))
		}
	}
}

// mayReturn is false for a function that loops for ever, or deletes its own task.
func (f *finder) mayReturn(id graph.ID, kernel *rtos.Kernel) (returns bool) {
	if _, summary := f.Callee(f.Graph.Functions[id].Place.Address); summary.NoReturn {
		return false
	}
	m := f.machine(exact.Watcher{Returns: func(exact.Value) { returns = true }}, surveySteps)
	m.DoubtsMemory = true
	m.Call = func(c *exact.Call) {
		isDelete := c.Callee != graph.NoFunction && f.Graph.Functions[c.Callee].Name == kernel.Delete && f.keepsConvention(c.Callee)
		if !isDelete || c.Argument(1) != m.Number(0) {
			c.Skip()
		}
	}
	return !m.Run(id) || returns
}

// returnAddressesOf looks in the port's function, or, if that was inlined, in all the code of the kernel's creators.
func (f *finder) returnAddressesOf(kernel *rtos.Kernel) (all []graph.ID) {
	isPort := map[graph.ID]bool{}
	for id, c := range f.creators {
		if c.kernel.Name == kernel.Name {
			isPort[id] = c.Function == kernel.FirstFrame
		}
	}
	for s, c := range f.inlined {
		if c.kernel.Name == kernel.Name {
			isPort[s.function] = false
		}
	}
	for _, id := range sortedKeys(isPort) {
		if !isPort[id] && slices.ContainsFunc(f.Graph.Functions[id].Calls, func(c graph.Call) bool { return isPort[c.To] }) {
			continue
		}
		mayHaveEntries := !isPort[id] || symname.IsClone(f.Graph.Functions[id].Name)
		all = append(all, slices.DeleteFunc(f.functionsStoredBy(id, isPort[id]), func(stored graph.ID) bool {
			if stored == graph.NoFunction {
				return !isPort[id] // the rest of the kernel copies other variables
			}
			return f.Graph.Functions[stored].Name == rtos.XtensaExit ||
				(mayHaveEntries && slices.ContainsFunc(f.Graph.Tasks, func(t graph.Task) bool { return t.Entry == stored }))
		})...)
	}
	return all
}

// functionsStoredBy returns those whose address a creator stores, be it one that is inlined in a function. It has
// graph.NoFunction for a variable that is copied, and whose values are not all known.
func (f *finder) functionsStoredBy(id graph.ID, followsCalls bool) (stored []graph.ID) {
	const spacing = 1 << 12 // of the marks that stand for what is loaded
	var loaded, copied []uint64
	isInside, m := true, f.machine(exact.Watcher{}, runFuel)
	if f.creators[id] == nil {
		m.Wants = func(graph.ID, uint64) bool { return true }
		m.Reach = func(_ *exact.Path, at uint64) { isInside = f.isPartOfInlined(site{id, at}) }
	}
	m.Call = func(c *exact.Call) {
		if !followsCalls || c.Callee == graph.NoFunction || f.models[c.Callee] != nil {
			c.Skip()
		} else if !c.Try(c.Callee, helperSteps) {
			stored = append(stored, f.takenBy(c.Callee)...)
			c.Skip()
		}
	}
	m.Load = func(_ *exact.Path, pointer exact.Value, size int) exact.Value {
		address, isVariable := m.Near(pointer)
		if !isVariable || !pointer.IsKnown() || size != m.WordSize {
			return exact.Value{}
		}
		if !slices.Contains(loaded, address) {
			loaded = append(loaded, address)
		}
		return m.Number(uint64(nowhere + spacing*slices.Index(loaded, address))).OrZero(true)
	}
	m.Store = func(_ *exact.Path, _, value exact.Value, _ int) {
		switch n, _ := m.Uint(value); {
		case !isInside || !value.IsKnown() || value.IsLocal():
		case f.isFunction(m, value):
			to, _ := f.FunctionAt(n)
			stored = append(stored, to)
		case n%spacing == 0 && (n-nowhere)/spacing < uint64(len(loaded)):
			copied = append(copied, loaded[(n-nowhere)/spacing])
		}
	}
	if !m.Run(id) {
		stored = append(stored, f.takenBy(id)...)
	}
	for _, address := range copied {
		stored = append(stored, f.functionsIn(m, address)...)
	}
	return stored
}

// functionsIn returns those that a variable may point to, with graph.NoFunction if there may be others.
func (f *finder) functionsIn(m *exact.Machine, address uint64) (all []graph.ID) {
	if !f.readVariables() {
		return []graph.ID{graph.NoFunction}
	}
	first, isKnown := f.variables.initial(address, m.WordSize)
	values := []exact.Value{m.Number(first)}
	for _, w := range f.variables.writesTo(address, m.WordSize) {
		// The program's entry gives variables their first values, through a pointer that moves.
		if w.isExact || !f.isEntry(w.by) {
			values = append(values, w.value)
		}
	}
	for _, v := range values {
		isKnown = isKnown && v.IsKnown()
		if pointer, _ := m.Uint(v); f.isFunction(m, v) {
			id, _ := f.FunctionAt(pointer)
			all = append(all, id)
		}
	}
	if found, _ := f.variables.at(address); !isKnown || found == nil || found.hasEscaped || found.isHanded() {
		all = append(all, graph.NoFunction)
	}
	return all
}
