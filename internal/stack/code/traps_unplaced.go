package code

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// addUnplacedHandlers adds the functions that return from a trap, or jump to one that does, and that the trap vector is not seen
// to lead to. A table may be written as the program runs, or go on where it seems to end. It leaves out the start-up code and
// the kernel's switchers, which use such a return to start a task or to change the privilege level.
func (b *builder) addUnplacedHandlers(reader *port.Reader, functions []*routine, table *graph.VectorTable) {
	var in insn.Inst
	mayLeave := func(code []byte, at uint64) bool { return b.convention.Decode(&in, code, at, 0) && isLeave(&in) }
	var ending []*routine
	isAccounted, walker := map[uint64]bool{}, frame.NewWalker(b.convention, b.analysis)
	var starts []graph.ID
	for _, r := range functions {
		if r.entry == b.entryPoint() || r.isNamed("_start") {
			starts = append(starts, r.id)
		}
		if !b.hasCode(r, mayLeave) {
			continue
		}
		for _, at := range b.instructionsOf(r, walker, isLeave) {
			isAccounted[at], ending = true, append(ending, r)
		}
	}
	ending = slices.Compact(ending)
	for i := 0; i < len(ending); i++ {
		for _, caller := range b.ports.calling[ending[i]] {
			if caller.id >= 0 && b.leavesBy(caller, ending[i]) && !slices.Contains(ending, caller) {
				ending = append(ending, caller)
			}
		}
	}
	isRead := func(at uint64) bool {
		return slices.ContainsFunc(b.traps.handlers, func(h trapHandler) bool { return h.Visited[at] })
	}
	inStartUp := b.reachedFrom(starts)
	for _, r := range slices.Backward(ending) { // a jump comes before its target
		if !isRead(r.entry) && !inStartUp[r.id] && !b.isSwitcher(r) && !b.isCalled(r) && !b.onlyJumps(r) {
			b.addTrapHandler(reader, r.entry, table)
		}
	}
	for _, at := range b.returnsInGaps(isRead) {
		if !isAccounted[at] {
			b.traps.doubt = cmp.Or(b.traps.doubt, "it is not known where the handler that ends in "+b.nameAt(at)+" starts")
		}
	}
}

// leavesBy reports whether a routine jumps to another to end a trap. A jump with no frame to a switcher, or to a
// function that is called as well, is an ordinary tail call.
func (b *builder) leavesBy(r, end *routine) bool {
	isOrdinary := b.isSwitcher(end) || b.isCalled(end)
	for i, call := range r.result.Calls {
		if r.callees[i] == end && call.Tail && (call.Depth > 0 || r.movesStack() || !isOrdinary) {
			return true
		}
	}
	return false
}

// onlyJumps reports whether a routine starts with a jump to another, as a slot of a table does, and so adds nothing to that.
func (b *builder) onlyJumps(r *routine) bool {
	var in insn.Inst
	return b.convention.Decode(&in, b.ports.Code(r.entry), r.entry, 0) && in.Flow == insn.Jump && in.When == insn.Always &&
		in.Via == insn.None && b.byEntry[in.Target] != nil
}

// returnsInGaps lists the returns from a trap that end some work outside all functions with a size.
// It leaves out those that read code runs straight on to, as it would if a call in between returned.
func (b *builder) returnsInGaps(isRead func(at uint64) bool) (found []uint64) {
	var in insn.Inst
	for i := range b.Sections {
		if !b.Sections[i].IsCode {
			continue
		}
		b.eachGap(&b.Sections[i], func(_ *program.Section, start, end uint64) {
			for at, followsWork, followsRead := start, false, false; at < end; {
				if !b.isCode(at) || !b.convention.Decode(&in, b.ports.Code(at), at, 0) {
					at, followsWork = at+uint64(b.convention.Alignment), false
					continue
				}
				followsRead = isRead(at) || (followsRead && followsWork)
				if isLeave(&in) && followsWork && !followsRead {
					found = append(found, at)
				}
				at, followsWork = at+uint64(in.Len), !in.Padding && (in.Flow == insn.Next || in.Flow == insn.Call || in.When != insn.Always)
			}
		})
	}
	return found
}
