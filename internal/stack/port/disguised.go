package port

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
)

// A handler need not end in a return from an interrupt that can be seen. It is then known by what no function does:
// it keeps the registers that a call may change, and leaves in some other way than by a plain return.
//
//	pusha         eax, ecx and edx are on the stack
//	call serve    so this loses none of them
//	popa
//	jmp  *older   and they are all back as it leaves
//
// A path ends as soon as it loses one, which in a function is within a few instructions.

// ActsAsHandler reports whether the code at an address does that.
func (r *Reader) ActsAsHandler(address uint64, interrupts *arch.Interrupts) bool {
	o := r.newEntryWatcher(interrupts, func(uint64) bool { return false })
	o.scratch = (1<<(r.Machine.General()+1) - 2) &^ r.Machine.Preserved
	r.run(address, taskStack, o)
	return o.actsAsHandler
}

// scratchIn returns the registers whose first values are still in place, and those whose are on the stack.
func (o *entryWatcher) scratchIn(s *state) (inPlace, onStack insn.RegSet) {
	for r := range o.scratch.All() {
		if s.regs[r] == (value{origin: entryValue, offset: int64(r)}) {
			inPlace |= 1 << r
		}
	}
	sp := s.regs[o.Machine.SP]
	for at, v := range s.slots {
		if v.origin == entryValue && (at.origin != sp.origin || at.offset >= sp.offset) {
			onStack |= 1 << v.offset
		}
	}
	return inPlace, onStack & o.scratch
}

// keepsScratch reports whether each of the registers can still be given back.
func (o *entryWatcher) keepsScratch(s *state) bool {
	if o.scratch == 0 {
		return true
	}
	inPlace, onStack := o.scratchIn(s)
	s.hasStacked = s.hasStacked || onStack != 0
	return inPlace|onStack|s.saved == o.scratch
}

// enters goes into a function that may be the one to save the registers.
func (o *entryWatcher) enters(s *state, target uint64) bool {
	if o.scratch == 0 || o.Program.Code(target) == nil {
		return false
	}
	_, onStack := o.scratchIn(s)
	return onStack|s.saved != o.scratch
}

// putAway notes a value that goes to a variable or to a special register.
func (o *entryWatcher) putAway(s *state, v value) {
	if v.origin == entryValue {
		s.saved |= o.scratch & (1 << v.offset)
	}
}

// exit is told of a path that leaves in a way that no function does, or that cannot be followed.
func (o *entryWatcher) exit(s *state) {
	const smallFrame = 32 // which a function may have, and use no register that it would lose
	sp := s.regs[o.Machine.SP]
	hasFrame := sp.origin != taskStack || !sp.isSlot() || sp.offset < 0
	o.hasExit, o.leavesFrame = true, o.leavesFrame || hasFrame
	if o.keepsScratch(s) && (s.hasStacked || s.saved != 0 || (!hasFrame && s.lowest < -smallFrame)) {
		o.actsAsHandler = true
	}
}

// end is told of a return, which is a plain one if it leaves the stack as a call found it.
func (o *entryWatcher) end(s *state) {
	if s.regs[o.Machine.SP] != (value{origin: taskStack, offset: o.Machine.Pushed()}) {
		o.exit(s)
	}
}

// jumpInEntry is for an indirect jump, which is a switch if there is a frame and the function has cases.
func (w *walk) jumpInEntry(s *state) {
	if s.regs[w.Machine.SP].offset >= 0 || len(w.Program.Cases(s.at)) == 0 {
		w.entry.exit(s)
	}
}

// continuesFrame reports whether a jump leads to the rest of a handler, and not to a function.
func (w *walk) continuesFrame(callee Callee) bool { return w.entry != nil && callee.IsUnbalanced }
