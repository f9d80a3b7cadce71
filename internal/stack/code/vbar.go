package code

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// A program for Arm's modes may change its handlers as it runs: it may point VBAR (the vector base address register)
// at another table, or write to a table or to the words that its slots load.

// otherVectorBases returns a gap if VBAR may be set to anything but a table that has been read.
func (b *builder) otherVectorBases(functions []*routine) []graph.Reason {
	setters := slices.DeleteFunc(slices.Clone(functions), func(r *routine) bool { return !b.writesVectorBase(r) })
	if len(setters) == 0 {
		return nil
	}
	if b.ports == nil {
		b.ports = b.newPortView()
	}
	if b.mayRun == nil {
		b.mayRun = slices.Repeat([]bool{true}, len(b.graph.Functions))
	}
	reader := b.ports.reader(nil, nil)
	reader.SetAt = b.setAt
	for _, doubt := range readWithCallers(b, setters, func(entry uint64, enters func(uint64) bool) (string, bool) {
		bases, areKnown := reader.TrapVectors(entry, enters)
		name := b.graph.Functions[b.idOf(entry)].Name
		if !areKnown || bases == nil {
			return name + " sets VBAR to something that is no constant", false
		}
		if i := slices.IndexFunc(bases, func(base uint64) bool { return !slices.Contains(b.banks.starts, base) }); i >= 0 {
			return fmt.Sprintf("%s sets VBAR to %#x, where no vector table is recognized", name, bases[i]), true
		}
		return "", true
	}) {
		if doubt != "" {
			return []graph.Reason{{Kind: graph.StackSwitch, Detail: doubt}}
		}
	}
	return nil
}

func (a *analysis) writesVectorBase(r *routine) bool {
	return a.hasCode(r, func(code []byte, at uint64) bool {
		access, ok := a.setAt(at).Control(code)
		return ok && access.Register == insn.TrapVector && access.Change == insn.Writes && !a.symbols.Data.Holds(at)
	})
}

// readInstallable counts each handler whose address is taken for each slot that loads an address, since a store through a pointer
// may put it there. If an interrupt controller is there to be given such handlers, that takes a sign that the table is written.
func (b *builder) readInstallable(reader *port.Reader, functions []*routine) {
	t, walker := b.banks, frame.NewWalker(b.convention, b.analysis)
	for _, r := range functions {
		_, isTaken := slices.BinarySearch(b.referenced, b.pointerTo(r.entry))
		isReset := r.entry == b.entryPoint() || slices.Contains(t.starts, r.entry) || slices.Contains(t.handlers[0], b.pointerTo(r.entry))
		if !isTaken || isReset || r.called || b.isInSwitcher(r) {
			continue
		}
		if r.result.ChangesMode || b.instructionsOf(r, walker, isLeave) != nil {
			t.installable = append(t.installable, r)
		}
	}
	if slices.ContainsFunc(b.exceptions[irqSlot:], func(use exceptionUse) bool { return use.isVectored }) && !b.areVectorsExposed() {
		return
	}
	for i := 1; i < len(exceptions); i++ {
		for _, r := range t.installable {
			if t.isLoaded[i] {
				b.readException(*reader, &b.exceptions[i], i, r.entry)
			}
		}
	}
}

// isInSwitcher reports whether a routine is one of the kernel's, or a label in one that some number happens to point at.
func (a *analysis) isInSwitcher(r *routine) bool {
	i := a.firstAfter(r.entry) - 1
	for i > 0 && a.routines[i].isSpeculative {
		i--
	}
	return a.isSwitcher(a.routines[i])
}

// areVectorsExposed reports whether a table or one of its words is writable, is stored to, or has its address taken.
func (b *builder) areVectorsExposed() bool {
	const leastAddress = 0x100 // any program has smaller numbers
	isExposed := func(start, size uint64) bool {
		first, _ := slices.BinarySearch(b.referenced, max(start, leastAddress))
		isTaken := first < len(b.referenced) && b.referenced[first] < start+size
		return isTaken || !b.isConstant(start) || len(b.stored.Overlapping(start, start+size)) > 0
	}
	return slices.ContainsFunc(b.banks.starts, func(start uint64) bool { return isExposed(start, 4*uint64(len(exceptions))) }) ||
		slices.ContainsFunc(b.banks.literals, func(at uint64) bool { return isExposed(at, 4) })
}

func (b *builder) writableVectors() []graph.Reason {
	if b.banks.installable != nil || b.areVectorsExposed() {
		return []graph.Reason{{Kind: graph.FixedVectors, Detail: "the vector table can be written to"}}
	}
	return nil
}
