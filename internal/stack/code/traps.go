package code

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// On RISC-V a trap starts on the stack of whatever it interrupts. Its handler may stay there, or save a context and move to
// another stack. So the graph gets two functions that no symbol has: all that traps do on a task's stack, and all that they
// do on any, which is what the main stack must hold.

// traps is what the handlers of a kernel on RISC-V do.
type traps struct {
	handlers []trapHandler
	doubt    string // why there may be more
	mainTop  uint64 // what the start-up code gives the stack pointer, or 0
}

type trapHandler struct {
	port.Trap
	routine *routine // that starts there, or nil
}

// findTraps reads the handlers that the program installs, and gives the graph a table of vectors with those that are functions.
func (b *builder) findTraps(functions []*routine) {
	table := &graph.VectorTable{}
	b.traps = &traps{}
	if start := b.findStart(functions); start != nil {
		b.graph.Vectors, table.Vectors = table, []graph.Vector{{Number: resetVector, Handler: start.id}}
		table.Room, b.uncallable = b.roomBelow(b.traps.mainTop), append(b.uncallable, start.id)
	}
	reader := b.ports.reader(func(r *routine) bool {
		return r.movesStack() || r.result.Has(frame.Unbalanced) || b.isSwitcher(r)
	}, func(call frame.Call) bool { return call.Tail && call.Depth == 0 })
	for _, address := range b.trapHandlers(functions) {
		if h := b.addTrapHandler(reader, address, table); h.routine != nil {
			b.uncallable = append(b.uncallable, h.routine.id)
		}
	}
	const leastContext = 10 // words: the registers that a call may change, on RV32E
	savesContext := func(h trapHandler) bool { return h.Interrupted.Frame >= leastContext*int64(b.word) }
	if b.traps.doubt == "" && !slices.ContainsFunc(b.traps.handlers, savesContext) {
		b.traps.doubt = "no trap handler is seen to save a task's registers on its stack"
	}
	b.addUnplacedHandlers(reader, functions, table)
}

func (b *builder) addTrapHandler(reader *port.Reader, address uint64, table *graph.VectorTable) trapHandler {
	h := trapHandler{reader.Trap(address, b.kernel.CountsNesting), b.byEntry[address]}
	if h.routine != nil && h.routine.id < 0 {
		h.routine = nil
	}
	if h.routine != nil {
		table.Vectors = append(table.Vectors, graph.Vector{Number: graph.TrapVector, Handler: h.routine.id})
	}
	b.traps.handlers = append(b.traps.handlers, h)
	return h
}

// startingPoints returns the functions at which firmware may start, the likeliest first. A linker
// script need not name the entry point, and then the file has the start of .text for it.
func (b *builder) startingPoints() []*routine {
	starts := []*routine{b.byEntry[b.entryPoint()]}
	if b.program.Processor.HasTrapVector && len(b.routines) > 0 {
		if s := b.symbols.Find("_start"); s != nil {
			starts = append(starts, b.byEntry[s.Address])
		}
		starts = append(starts, b.routines[0])
	}
	return slices.DeleteFunc(starts, func(r *routine) bool { return r == nil || r.id < 0 })
}

// findStart returns the function that leads to the kernel's start, or nil. One that sets the stack pointer is preferred.
func (b *builder) findStart(functions []*routine) (start *routine) {
	for _, r := range b.startingPoints() {
		reached := b.reachedFrom([]graph.ID{r.id})
		if !slices.ContainsFunc(functions, func(other *routine) bool { return reached[other.id] && b.isSwitcher(other) }) {
			continue
		}
		if setter := b.firstStackSetter(r); setter != nil {
			b.graph.Functions[setter.id].TakeAsUnwinding(b.kernelAssumption("sets the stack pointer to the top of the main stack"))
			if tops := b.ports.reader(nil, nil).Trap(setter.entry, false).Tops; len(tops) == 1 {
				b.traps.mainTop = tops[0].Address
			}
			return r
		}
		if r.entry == b.entryPoint() && !r.called {
			start = r
		}
	}
	return start
}

// firstStackSetter returns the function that loads the stack pointer before any has a frame, or nil.
func (b *builder) firstStackSetter(start *routine) *routine {
	for work, seen := []*routine{start}, map[*routine]bool{}; len(work) > 0; work = work[1:] {
		r := work[0]
		if r == nil || r.id < 0 || seen[r] {
			continue
		}
		seen[r] = true
		if r.movesStack() {
			return r
		}
		for i, call := range r.result.Calls {
			if call.Depth == 0 {
				work = append(work, r.callees[i])
			}
		}
	}
	return nil
}

// trapHandlers returns the addresses that the trap vector may lead to.
func (b *builder) trapHandlers(functions []*routine) (handlers []uint64) {
	type answer struct {
		vectors  []uint64
		areKnown bool
	}
	reader := b.ports.reader(nil, nil)
	setters := slices.DeleteFunc(slices.Clone(functions), func(r *routine) bool { return !b.mayRun[r.id] || !b.usesControl(r, insn.TrapVector) })
	for _, found := range readWithCallers(b, setters, func(entry uint64, enters func(uint64) bool) (answer, bool) {
		vectors, areKnown := reader.TrapVectors(entry, enters)
		return answer{vectors, areKnown}, areKnown
	}) {
		if !found.areKnown {
			b.traps.doubt = "the trap vector is set to something that is no constant"
		}
		for _, vector := range found.vectors {
			more := reader.Handlers(vector)
			if more == nil {
				b.traps.doubt = fmt.Sprintf("the trap vector %#x has a mode that is not understood", vector)
			}
			handlers = append(handlers, more...)
		}
	}
	if handlers == nil && b.traps.doubt == "" {
		b.traps.doubt = "nothing is seen to set the trap vector"
	}
	slices.Sort(handlers)
	return slices.Compact(handlers)
}

// addTraps adds the two functions, once the targets of indirect calls are known. It returns that for a task's stack.
func (b *builder) addTraps() graph.Function {
	onTask := graph.Function{Name: "(trap entry)", Source: graph.FromCode}
	onMain := graph.Function{Name: "(trap handler)", Source: graph.FromCode}
	reasons := []graph.Reason{b.kernelAssumption("traps do not nest")}
	if b.traps.doubt != "" {
		reasons = append(reasons, graph.Reason{Kind: graph.MissingContext, Detail: b.traps.doubt})
	}
	for _, h := range b.traps.handlers {
		if h.Doubt != "" {
			reasons = append(reasons, graph.Reason{Kind: graph.MissingContext, Detail: "a trap handler is not understood: " + h.Doubt})
		}
		for _, f := range [...]*graph.Function{&onTask, &onMain} {
			if !h.Moves && h.routine != nil { // so it is an ordinary function
				f.Calls = append(f.Calls, graph.Call{To: h.routine.id, Tail: true})
			} else {
				b.addStackUse(f, h.Interrupted)
			}
		}
		b.addStackUse(&onMain, h.Own)
	}
	onTask.Reasons, onMain.Reasons = append(onTask.Reasons, reasons...), append(onMain.Reasons, reasons...)
	if table := b.graph.Vectors; table != nil {
		vector := b.trapVector(b.graph.Add(onMain), table)
		table.Vectors = append(table.Vectors[:1], vector)
		if vector.OwnStack != 0 && !vector.IsLate { // a handler that stays may interrupt the start-up code
			early := onTask
			early.Name, early.Calls, early.Sites = "(trap in the start-up)", slices.Clone(onTask.Calls), slices.Clone(onTask.Sites)
			table.Vectors = append(table.Vectors, graph.Vector{Number: graph.TrapVector, Handler: b.graph.Add(early)})
		}
	}
	return onTask
}

func (b *builder) trapVector(handler graph.ID, table *graph.VectorTable) graph.Vector {
	vector := graph.Vector{Number: graph.TrapVector, Handler: handler, IsLate: table.Size > 0}
	// FreeRTOS's own handlers need a current task, and start afresh at the top of their stack.
	if b.kernel.RTOS == rtos.FreeRTOS && !slices.ContainsFunc(b.traps.handlers, func(h trapHandler) bool { return !h.Moves }) {
		vector.IsLate = true
	}
	if table.Size == 0 {
		b.placeTraps(&vector, table)
	}
	return vector
}

// addStackUse copies to a function what a handler does on one stack.
func (b *builder) addStackUse(f *graph.Function, use port.StackUse) {
	f.Frame = max(f.Frame, use.Frame)
	for _, call := range use.Calls {
		if call.Target != 0 {
			f.Calls = append(f.Calls, graph.Call{To: b.idOf(call.Target), Depth: call.Depth, At: graph.At(call.At)})
			continue
		}
		sites := []graph.Site{{At: graph.At(call.At)}}
		if r := b.routineAround(call.At); r != nil && r.id >= 0 {
			sites = b.sitesAt(r, call.At)
		}
		for _, site := range sites {
			site.Depth, site.Tail = call.Depth, false
			f.Sites = append(f.Sites, site)
		}
	}
}

// sitesAt returns what the graph has for one indirect call or jump of a routine. That is nothing if it stays in the routine or starts a task.
func (b *builder) sitesAt(r *routine, at uint64) (sites []graph.Site) {
	f := &b.graph.Functions[r.id]
	for _, site := range f.Sites {
		if site.At.Address == at {
			sites = append(sites, site)
		}
	}
	for _, call := range f.Calls {
		if call.At.Address == at {
			sites = append(sites, graph.Site{Rule: graph.ByTable, Targets: b.graph.AddSet([]graph.ID{call.To}), At: call.At})
		}
	}
	return sites
}
