package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// With -mlong-calls or -Oz, code forms the address of a function only to call it. Such a reference is "confined" if the address
// is shown to stay in the registers of that code, and to serve for no call but those that the graph has.

func (v *taskView) IsAtLarge(id graph.ID) bool {
	if _, isTaken := slices.BinarySearch(v.taken, id); !isTaken {
		return false
	}
	leadsThere := func(pointer uint64) bool {
		to, isFunction := v.FunctionAt(pointer)
		return isFunction && to == id
	}
	if takers, isShared := v.Takers(id); len(takers) > 0 || isShared || slices.ContainsFunc(slices.Concat(v.fromOffsets, v.inUnreadSlots), leadsThere) {
		return true
	}
	return slices.ContainsFunc(v.functions, func(r *routine) bool {
		return slices.ContainsFunc(r.result.References, leadsThere) && !v.confines(r, leadsThere)
	})
}

// confines is for a routine that is not seen to pass an address as an argument.
func (v *taskView) confines(r *routine, leadsThere func(pointer uint64) bool) bool {
	if slices.ContainsFunc(v.graph.Functions[r.id].Sites, func(s graph.Site) bool { return s.Rule.IsGuess() }) {
		return false
	}
	for reg := range (r.result.Writes & v.convention.Preserved &^ insn.Regs(v.convention.SP)).All() {
		seen := map[*routine]bool{}
		if slices.ContainsFunc(r.callees, func(callee *routine) bool { return v.usesCallers(callee, reg, seen) }) {
			return false
		}
	}
	m, leaves := v.machine(), false
	isAddress := func(value exact.Value) bool {
		pointer, isKnown := m.Uint(value)
		return isKnown && leadsThere(pointer)
	}
	m.Call = (*exact.Call).Skip
	m.Store = func(_ *exact.Path, _, value exact.Value, _ int) { leaves = leaves || isAddress(value) }
	m.Returns = func(result exact.Value) { leaves = leaves || isAddress(result) }
	return m.Run(r.id) && !leaves
}

// usesCallers reports whether a routine, or one below it, reads what its caller has in a register other than to save it.
// One that never returns may push a register and not restore it.
func (v *taskView) usesCallers(r *routine, reg insn.Reg, seen map[*routine]bool) bool {
	if r == nil || r.id < 0 || seen[r] || v.savedBy(r).Has(reg) || (!r.returns && r.result.Frame > 0) {
		return false
	}
	seen[r] = true
	if code := v.Code(r.id); code == nil || code.Reads().Has(reg) {
		return true
	}
	return !r.result.Writes.Has(reg) && slices.ContainsFunc(r.callees, func(callee *routine) bool { return v.usesCallers(callee, reg, seen) })
}
