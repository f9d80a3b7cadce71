package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Layout is what call frame information would say of one instruction. The CFA
// is the stack pointer just before the call to the function.
type Layout struct {
	// Bases are the ways to the CFA, the stack pointer first. There are none if it cannot be followed.
	Bases []Base
	// Copies are the places that hold the return address or a register of the caller, on every path.
	Copies []Copy
}

// Base says that the CFA is a register plus an offset.
type Base struct {
	Register insn.Reg
	Offset   int64
}

// Copy is a place that holds what a register held on entry.
type Copy struct {
	Of     insn.Reg // None for the return address
	In     insn.Reg // None for the stack
	Offset int64    // from the CFA, if it is on the stack
}

// probe is the instruction that LayoutAt asks about.
type probe struct {
	at             uint64
	isSet, reached bool
	layout         Layout
}

// LayoutAt walks a function for the state just before the instruction that holds
// an address. The Layout is nil if no path leads there.
func (w *Walker) LayoutAt(f *Function, address uint64) (*Layout, Result) {
	w.probe = probe{at: address, isSet: true}
	result := w.Walk(f)
	found := w.probe
	w.probe = (probe{})
	if !found.reached {
		return nil, result
	}
	return &found.layout, result
}

// startProbe marks the caller's registers. They pass for relatives of the return
// address, which are followed through moves and slots and survive no arithmetic.
func (w *Walker) startProbe(s *state) {
	if !w.probe.isSet {
		return
	}
	w.probe.reached = false
	for r := range insn.T0 {
		if w.Preserved.Has(r) && r != w.SP && r != w.GlobalPointer {
			s.regs[r] = value{tag: nearReturn, lo: uint64(r)}
		}
	}
}

// observe keeps what all the states at the probed instruction agree on.
func (w *Walker) observe(s *state) {
	p, here := &w.probe, w.layoutOf(s)
	if !p.reached {
		p.layout, p.reached = here, true
		return
	}
	p.layout.Bases = common(p.layout.Bases, here.Bases)
	p.layout.Copies = common(p.layout.Copies, here.Copies)
}

func (w *Walker) layoutOf(s *state) (l Layout) {
	addBase := func(r insn.Reg) {
		if v := &s.regs[r]; v.kind() == stack && v.flags() == 0 {
			l.Bases = append(l.Bases, Base{r, -v.offset()})
		}
	}
	addCopy := func(v *value, in insn.Reg, offset int64) {
		if v.kind() == returnAddr || (v.kind() == nearReturn && v.lo != 0) {
			l.Copies = append(l.Copies, Copy{Of: insn.Reg(v.lo), In: in, Offset: offset})
		}
	}
	addBase(w.SP)
	for i := range s.slots {
		// What was popped may since have been overwritten by a signal's frame.
		if saved := &s.slots[i]; saved.offset >= s.regs[w.SP].offset()-w.RedZone {
			addCopy(&saved.value, insn.None, saved.offset)
		}
	}
	for r := range insn.Reg(w.registers) {
		addCopy(&s.regs[r], r, 0)
		if w.FramePointers.Has(r) {
			addBase(r)
		}
	}
	return l
}

func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(a, func(item T) bool { return !slices.Contains(b, item) })
}
