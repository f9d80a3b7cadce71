package tasks

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// surveySteps is the most for one function.
const surveySteps = 100_000

// variables is what a run of every function has shown of the program's variables. A pointer to one is followed into the
// functions that it is passed to, but not through memory: a variable that has escaped so describes no task.
type variables struct {
	*finder
	byStart      map[uint64]*variable
	replacements replacements
}

type variable struct {
	writes []write
	// hasEscaped says that a pointer to it is in memory, or was lost.
	hasEscaped bool
	holders    []holder
	// isSettled says that the writes include those of the holders, and isLostByHolder that some of those may be missing.
	isSettled, isLostByHolder bool
	// lentEnds have yet to be looked at for isReachedBackwards.
	lentEnds           []loan
	isReachedBackwards bool
}

// isHanded reports whether a task has a pointer to it for its argument.
func (v *variable) isHanded() bool { return len(v.holders) > 0 }

// write is a store, or what a function that was not run may do with a pointer.
type write struct {
	frame.Range
	value exact.Value
	by    graph.ID // the function that was run
	// isLent says that it is the latter, and isExact that it is a store to just the Range.
	isLent, isExact bool
	byConstructor   bool
}

// readVariables makes the survey if that is still to do, and reports whether there is one.
func (f *finder) readVariables() bool {
	if f.variables != nil {
		return f.variables.byStart != nil
	}
	f.variables = &variables{finder: f}
	if f.mostEffort < readsVariables {
		return false
	}
	f.variables.byStart = map[uint64]*variable{}
	f.variables.replacements = replacements{tables: map[graph.ID][]uint64{}, constructors: map[graph.ID][]graph.ID{}}
	for id := range graph.ID(len(f.Graph.Functions)) {
		isKernels := f.creators[id] != nil && f.creators[id].kernel.Name != rtos.User && !f.creators[id].hidesArgument()
		if !isKernels && f.models[id] == nil && f.Code(id) != nil && !f.variables.survey(id) {
			f.variables.byStart = nil
			return false
		}
	}
	f.variables.findPointersInData()
	return true
}

// at returns nil for an address that is in no variable.
func (v *variables) at(address uint64) (*variable, frame.Range) {
	extent := v.VariableAt(address)
	if extent.Start == extent.End {
		return nil, extent
	}
	if v.byStart[extent.Start] == nil {
		v.byStart[extent.Start] = &variable{}
	}
	return v.byStart[extent.Start], extent
}

// survey reports false if a function is too long to be run, or the budget of work is used up.
func (v *variables) survey(id graph.ID) bool {
	return (v.surveyWith(id, runsHelpers, surveySteps) || v.surveyWith(id, skipsHelpers, runFuel)) && v.fuel > 0
}

// surveyWith reports whether it has run all of a function that can be read.
func (v *variables) surveyWith(id graph.ID, depth effort, steps int) bool {
	m := v.machine(exact.Watcher{Lose: v.lose}, steps)
	// What a constructor undoes is of an object that is never used. Any other function may store something as it throws.
	m.SkipsCleanups = v.isInitializer(id) || v.isConstructor(id)
	isVariable := func(pointer exact.Value) bool {
		_, isNear := m.Near(pointer)
		return isNear
	}
	var current *exact.Call
	m.Call = func(c *exact.Call) {
		v.noteConstructor(m, id, c)
		v.noteHolders(m, c)
		outer := current
		current = c
		v.pass(m, c, isVariable, depth)
		current = outer
	}
	m.Store = func(_ *exact.Path, pointer, value exact.Value, size int) {
		v.noteTable(m, id, pointer, value)
		if address, isNear := m.Near(pointer); isNear {
			v.add(write{Range: frame.Range{Start: address, End: address + uint64(size)}, value: value.OrZero(false), by: id, isExact: pointer.IsKnown()})
		}
		if address, isKnown := m.Uint(value); isKnown && !pointer.IsLocal() {
			v.noteStoredEnd(address)
		}
		if address, _ := m.Near(pointer); pointer.MayBeLower() && v.endingAt(address) != nil {
			v.add(write{Range: frame.Range{Start: address - 1}, by: id})
		}
	}
	m.Load = func(_ *exact.Path, pointer exact.Value, size int) exact.Value { return v.inLoadImage(m, pointer, size) }
	m.Lend = func(pointer exact.Value, callee graph.ID) {
		if callee != graph.NoFunction {
			v.noteLentEnd(m, current, pointer)
		}
		if address, isNear := m.Near(pointer); isNear {
			v.add(write{Range: frame.Range{Start: address}, by: id, isLent: true, byConstructor: v.isConstructor(callee)})
		}
	}
	m.Returns = func(result exact.Value) {
		// An Arm's constructor returns its object, which an initializer then seems to return too.
		if address, isNear := m.Near(result); isNear && !v.isInitializer(id) {
			v.lose(address)
		}
	}
	m.Run(id)
	v.fuel -= (steps - m.Fuel) / 2
	return m.Fuel > 0
}

// inLoadImage reads the first values of variables where they are kept in flash, so that their copy gives them no others.
func (v *variables) inLoadImage(m *exact.Machine, pointer exact.Value, size int) exact.Value {
	address, isKnown := m.Uint(pointer)
	if !isKnown || v.isHosted() || v.IsVariable(address) {
		return exact.Value{}
	}
	for i := range v.Program.File.Segments {
		s := &v.Program.File.Segments[i]
		own := address - s.LoadAddress + s.Address
		if s.Type == elf.PT_LOAD && own != address && address-s.LoadAddress < s.Size && v.Image.SectionAt(own) != nil {
			if n, isKnown := v.initial(own, size); isKnown {
				return m.Number(n)
			}
		}
	}
	return exact.Value{}
}

// add takes a write that is not exact to reach all of its variable.
func (v *variables) add(w write) {
	for address := w.Start; ; {
		found, extent := v.at(address)
		if found == nil {
			return
		}
		if !w.isExact {
			w.Range, w.value = extent, exact.Value{}
		}
		if !slices.Contains(found.writes[max(len(found.writes)-64, 0):], w) {
			found.writes = append(found.writes, w)
		}
		address = extent.End
		if address >= w.End {
			return
		}
	}
}

func (v *variables) lose(address uint64) {
	if found, _ := v.at(address); found != nil && !found.hasEscaped {
		found.hasEscaped = !v.isRecord(address)
	}
}

// isRecord reports whether an address is in a kernel's description of a task.
func (f *finder) isRecord(address uint64) bool {
	object := f.Symbols.Objects().Around(address)
	return object != nil && slices.ContainsFunc(f.kernels, func(k *rtos.Kernel) bool { return k.Records != "" && strings.HasPrefix(object.Name, k.Records) })
}

func (v *variables) findPointersInData() {
	word := v.Convention.WordSize
	for _, s := range v.Image.Contents() {
		for at := s.Start; at+uint64(word) <= s.End && s.Type == elf.SHT_PROGBITS && !s.IsGOT(); at += uint64(word) {
			n, isKnown := v.Image.Initial(s, at, word)
			if isKnown && v.IsVariable(n-1) && v.Symbols.Objects().Around(at) != nil {
				v.noteStoredEnd(n)
			}
			if isKnown && v.IsVariable(n) && (!s.IsCode || v.Symbols.Objects().Around(at) != nil) {
				v.lose(n)
			}
		}
	}
}

func (v *variables) writesTo(address uint64, size int) (writes []write) {
	if found, _ := v.at(address); found != nil {
		for _, w := range found.writes {
			if w.Start < address+uint64(size) && address < w.End {
				writes = append(writes, w)
			}
		}
	}
	return writes
}

func (v *variables) writersOf(address uint64) (writers []graph.ID, isLent bool) {
	for _, w := range v.writesTo(address, v.Convention.WordSize) {
		writers, isLent = append(writers, w.by), isLent || w.isLent
	}
	return writers, isLent
}

// initial returns the first value of some bytes.
func (v *variables) initial(address uint64, size int) (n uint64, isKnown bool) {
	if s := v.Image.SectionAt(address); s != nil {
		return v.Image.Initial(s, address, size)
	}
	return 0, true
}

// only returns the one value, other than zero, that some bytes of a variable ever have. Their first value does not count
// if they are set before main.
func (v *variables) only(m *exact.Machine, address uint64, size int) exact.Value {
	found, _ := v.at(address)
	first, isKnown := v.initial(address, size)
	if found == nil || !isKnown || v.isReachedFromItsEnd(found) || v.isInWalkedSection(address) {
		return exact.Value{}
	}
	only, zero, writes := m.Number(first), m.Number(0), v.writesTo(address, size)
	isConstructed := slices.ContainsFunc(writes, func(w write) bool { return v.constructsGlobal(w.by) })
	if v.isUnsetStorageSize(address, first) {
		only, isConstructed = zero, true
	}
	mayBeZero := first == 0 && !isConstructed
	for _, w := range writes {
		isWhole := w.Range == frame.Range{Start: address, End: address + uint64(size)}
		switch {
		case w.value == zero && w.Start <= address && address+uint64(size) <= w.End:
			// The program's entry clears variables before they are constructed.
			mayBeZero = mayBeZero || !isConstructed || !v.isEntry(w.by)
		case !isWhole || !w.value.IsKnown() || w.value.IsLocal() || (only != zero && only != w.value):
			return exact.Value{}
		default:
			only = w.value
		}
	}
	// A variable that is never seen to be set is there to be set in some other way, unless it is part of a table or struct.
	if only == zero && v.Image.SectionAt(address) == nil && len(found.writes) == 0 {
		return exact.Value{}
	}
	return only.OrZero(mayBeZero && only != zero)
}

// isUnsetStorageSize reports whether a variable is GNAT's for the Storage_Size of a task type T. That is named TZ, and has the
// lowest number until the type is elaborated.
func (v *variables) isUnsetStorageSize(address, first uint64) bool {
	object := v.Symbols.Objects().Around(address)
	return first == 1<<(8*v.Convention.WordSize-1) && object != nil && strings.HasSuffix(symname.Stem(object.Name), "Z")
}

// classesAt returns the virtual tables that an object is given, or nil if it may be given another.
func (v *variables) classesAt(m *exact.Machine, address uint64) (tables []uint64) {
	first, _ := v.initial(address, m.WordSize)
	values := []exact.Value{m.Number(first)}
	for _, w := range v.writesTo(address, m.WordSize) {
		if w.byConstructor {
			return nil
		}
		if w.isExact {
			values = append(values, w.value)
		}
	}
	for _, value := range values {
		table, _ := m.Uint(value)
		if value != m.Number(0) && !v.isVirtualTable(m, value) {
			return nil
		}
		if table != 0 && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}
