package code

import (
	"debug/elf"
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// taskView is the file as package tasks sees it.
type taskView struct {
	*builder
	functions          []*routine // by ID
	walker             walker
	code               map[graph.ID]*exact.Code
	reads              map[graph.ID]insn.RegSet
	formedBy           map[graph.ID][]graph.ID // the functions that form the address of each
	isShared, isSifted map[graph.ID]bool
	ruledOut           map[graph.ID]bool // nil until it is needed
	writable           program.Ranges
	types              func() *typeinfo.Program
}

func (b *builder) newTaskView(functions []*routine) *taskView {
	view := &taskView{
		builder: b, functions: functions, walker: walker{Walker: frame.NewWalker(b.convention, b.analysis)},
		code: map[graph.ID]*exact.Code{}, reads: map[graph.ID]insn.RegSet{}, types: b.types,
	}
	for _, s := range b.program.File.Sections {
		if s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) == elf.SHF_ALLOC && b.program.File.IsWritable(&s) {
			view.writable = append(view.writable, program.Range{Start: s.Address, End: s.Address + s.Size})
		}
	}
	view.writable = program.Merge(view.writable)
	return view
}

func (b *builder) findTasks(functions []*routine) error {
	if b.CorrectCompiler || b.isPartlyRead {
		return nil
	}
	view := b.newTaskView(functions)
	err := tasks.Find(&tasks.Input{
		File: view, Graph: b.graph, Program: b.program, Image: b.Image, Symbols: b.symbols, Convention: b.convention,
		Creators: b.Creators, Log: b.Log,
	})
	b.graph.HasAllTasks, b.graph.SwitchesTasks = true, view.switchesTasks()
	return err
}

func (v *taskView) machine() *exact.Machine {
	return &exact.Machine{Convention: v.convention, Order: v.order, Program: v, Fuel: 1 << 18}
}

// switchesTasks reports whether firmware has a context switch: a handler that sets the stack pointer of a Cortex-M's
// threads, or a function that both puts its own stack pointer away and moves to another stack.
func (v *taskView) switchesTasks() bool {
	if v.IsHosted {
		return false
	}
	var handlers []graph.ID
	for i := 1; v.graph.Vectors != nil && i < len(v.graph.Vectors.Vectors); i++ {
		handlers = append(handlers, v.graph.Vectors.Vectors[i].Handler)
	}
	inHandler := v.reachedFrom(handlers)
	return slices.ContainsFunc(v.functions, func(r *routine) bool {
		return (inHandler[r.id] && r.result.Has(frame.ThreadStackSwitch)) || (r.result.Has(frame.StackSwitch) && v.savesStackPointer(r.id))
	})
}

func (v *taskView) savesStackPointer(id graph.ID) (saves bool) {
	m := v.machine()
	m.Call = (*exact.Call).Skip
	m.Store = func(p *exact.Path, address, value exact.Value, _ int) {
		saves = saves || (!address.IsLocal() && value.IsKnown() && value == p.Register(m.SP))
	}
	m.Run(id)
	return saves
}

func (v *taskView) routineOf(id graph.ID) *routine {
	if id < 0 || int(id) >= len(v.functions) {
		return nil
	}
	return v.functions[id]
}

// argumentDepth is how many calls deep it is worked out which arguments a function uses.
const argumentDepth = 2

func (v *taskView) Code(id graph.ID) *exact.Code {
	code, isMade := v.code[id]
	if !isMade {
		code = v.makeCode(id, argumentDepth)
		v.code[id] = code
	}
	return code
}

func (v *taskView) makeCode(id graph.ID, depth int) *exact.Code {
	r := v.routineOf(id)
	if r == nil {
		return nil
	}
	v.describe(&v.walker.function, r)
	g, _ := v.walker.GraphOf(&v.walker.function)
	machine := v.convention.Machine
	if tasks.IsInitializer(v.graph.Functions[id].Name) { // it has no result, so no pointer is lost with what is left in that register
		machine = new(*machine)
		machine.Result = insn.None
	}
	return exact.NewCode(g, machine, func(address uint64) (insn.RegSet, frame.Callee) {
		callee, summary := v.Callee(address)
		// A function that throws seems to return, since the unwinder leaves by a return to another frame.
		summary.NoReturn = callee != graph.NoFunction &&
			(neverReturns(v.graph.Functions[callee].Name) || rtos.IsPanic(v.graph.Functions[callee].Name, v.symbols.Defines))
		return v.readsOf(callee, depth), summary
	})
}

func (v *taskView) readsOf(id graph.ID, depth int) insn.RegSet {
	if reads, isKnown := v.reads[id]; isKnown {
		return reads
	}
	reads := v.convention.ArgumentSet()
	if depth > 0 {
		if code := v.makeCode(id, depth-1); code != nil {
			reads = reads&code.Reads() | code.Chain()
		}
	}
	if depth == argumentDepth {
		v.reads[id] = reads
	}
	return reads
}

func (v *taskView) ReadsAll(id graph.ID) { v.reads[id] = v.convention.ArgumentSet() }

func (v *taskView) Types() *typeinfo.Program { return v.types() }

func (v *taskView) Size(id graph.ID) int {
	if r := v.routineOf(id); r != nil {
		return int(r.end - r.entry)
	}
	return 0
}

// Constant allows for code that loads a whole word to copy a short string at the end of its section.
func (v *taskView) Constant(address uint64, size int) (uint64, bool) {
	if s := v.SectionAt(address); s != nil && s.End-address < uint64(size) && v.order != binio.Big {
		size = int(s.End - address)
	}
	return v.analysis.Constant(address, size, true)
}

func (v *taskView) IsVariable(address uint64) bool {
	return v.writable.Holds(address) && !v.isConstant(address)
}

// VariableAt takes all the bytes between two symbols for one variable.
func (v *taskView) VariableAt(address uint64) frame.Range {
	if !v.IsVariable(address) {
		return frame.Range{}
	}
	if object := v.objects.Around(address); object != nil {
		return frame.Range{Start: object.Address, End: object.End()}
	}
	gap, after := v.writable.Overlapping(address, address+1)[0], v.objects.From(address+1)
	if len(after) > 0 {
		gap.End = min(gap.End, after[0].Address)
	}
	if before := len(v.objects) - len(after); before > 0 {
		gap.Start = max(gap.Start, v.objects[before-1].End())
	}
	return gap
}

func (v *taskView) PointersInData() iter.Seq2[uint64, uint64] {
	return func(yield func(at, to uint64) bool) {
		for _, p := range v.pointers {
			if !v.vectors.owns(p.at) && !yield(p.at, p.to) {
				return
			}
		}
		for _, to := range slices.Concat(v.exported(), v.relativeTargets) {
			if !yield(noPlace, to) {
				return
			}
		}
	}
}

func (v *taskView) RefersTo(id graph.ID, is func(address uint64) bool) bool {
	r := v.routineOf(id)
	return r != nil && (slices.ContainsFunc(r.result.References, is) || slices.ContainsFunc(r.result.Reads, is))
}

// ObjectAt takes one with no symbol to reach from one address that is referred to up to the next.
func (v *taskView) ObjectAt(address uint64) frame.Range {
	if object := v.objects.Around(address); object != nil {
		return frame.Range{Start: object.Address, End: object.End()}
	}
	in := v.SectionAt(address)
	if in == nil {
		return frame.Range{}
	}
	start := in.Start
	if next, _ := slices.BinarySearch(v.referenced, address+1); next > 0 {
		start = max(start, v.referenced[next-1])
	}
	if before := len(v.objects) - len(v.objects.From(address+1)); before > 0 {
		start = max(start, v.objects[before-1].End())
	}
	return frame.Range{Start: start, End: v.endOfTable(address, v.referenced)}
}

func (v *taskView) Callee(address uint64) (graph.ID, frame.Callee) {
	id, _ := v.functionIn(v.throughStub(address))
	return id, liftView{v.analysis}.Callee(address)
}

// functionIn adds no function to the graph.
func (v *taskView) functionIn(address uint64) (graph.ID, bool) {
	if r := v.byEntry[address]; r != nil && r.id >= 0 {
		return r.id, true
	}
	if id, isKnown := v.outside[address]; isKnown {
		return id, true
	}
	return graph.NoFunction, false
}

func (v *taskView) FunctionAt(pointer uint64) (graph.ID, bool) {
	if !v.fitsCode(pointer) && v.ExternalAt(pointer) == nil {
		return graph.NoFunction, false
	}
	return v.functionIn(v.throughStub(pointer &^ v.codeBit))
}

func (v *taskView) Takers(id graph.ID) (takers []graph.ID, isShared bool) {
	if v.formedBy == nil {
		v.findTakers()
	}
	if _, isTaken := slices.BinarySearch(v.everTaken, id); isTaken && !v.isSifted[id] {
		v.formedBy[id] = slices.DeleteFunc(v.formedBy[id], func(by graph.ID) bool { return v.onlyCalls(v.functions[by], id) })
	} else if !isTaken {
		v.formedBy[id] = nil
	}
	v.isSifted[id] = true
	return v.formedBy[id], v.isShared[id]
}

func (v *taskView) findTakers() {
	v.formedBy, v.isShared, v.isSifted = map[graph.ID][]graph.ID{}, map[graph.ID]bool{}, map[graph.ID]bool{}
	for _, r := range v.functions {
		for _, pointer := range r.result.References {
			if id, isFunction := v.functionIn(v.throughStub(pointer &^ v.codeBit)); isFunction {
				v.formedBy[id] = append(v.formedBy[id], r.id)
			}
		}
	}
	for _, p := range v.pointers {
		if id, isFunction := v.FunctionAt(p.to); isFunction {
			_, isTaken := slices.BinarySearch(v.everTaken, id)
			s := v.SectionAt(p.at)
			v.isShared[id] = v.isShared[id] || (isTaken && (s == nil || !s.IsGOT()))
		}
	}
	for _, id := range v.tagged.functions() {
		v.isShared[id] = true
	}
	for _, pointer := range slices.Concat(v.exported(), v.relativeTargets) {
		if id, isFunction := v.FunctionAt(pointer); isFunction {
			v.isShared[id] = true
		}
	}
}

// onlyCalls reports whether a routine calls a function, and does nothing else with its address, as with -mlong-calls.
func (v *taskView) onlyCalls(r *routine, id graph.ID) bool {
	if !slices.ContainsFunc(v.graph.Functions[r.id].Calls, func(c graph.Call) bool { return c.To == id }) {
		return false
	}
	isPassedOn := false
	m := v.machine()
	notice := func(value exact.Value) {
		if pointer, isKnown := m.Uint(value); isKnown {
			to, _ := v.FunctionAt(pointer)
			isPassedOn = isPassedOn || to == id
		}
	}
	m.Call, m.Lend = (*exact.Call).Skip, func(value exact.Value, callee graph.ID) {
		if callee != id {
			notice(value)
		}
	}
	m.Store = func(_ *exact.Path, address, value exact.Value, _ int) {
		if !address.IsLocal() {
			notice(value)
		}
	}
	return m.Run(r.id) && !isPassedOn
}
