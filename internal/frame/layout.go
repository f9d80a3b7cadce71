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

// LayoutAt walks a function for the state just before the instruction that holds
// an address. The Layout is nil if no path leads there.
func (w *Walker) LayoutAt(f *Function, address uint64) (*Layout, Result) {
	o := &layoutObserver{context: &w.context, address: address}
	result := w.observe(f, o)
	return o.layout, result
}

type layoutObserver struct {
	ignoring
	*context
	address uint64
	layout  *Layout
}

// start marks the caller's registers. They pass for values derived from the return
// address, which are followed through moves and slots and survive no arithmetic.
func (o *layoutObserver) start(s *state) {
	o.layout = nil
	for r := range (o.Preserved &^ insn.Regs(o.SP) &^ o.GlobalPointers).All() {
		s.regs[r] = value{tag: tagOf(derivedReturn, 0), lo: uint64(r)}
	}
}

// visit keeps what all the states at the instruction agree on.
func (o *layoutObserver) visit(s *state) {
	if o.address-o.at >= uint64(o.inst.Len) {
		return
	}
	here := o.layoutOf(s)
	if o.layout == nil {
		o.layout = here
		return
	}
	o.layout.Bases, o.layout.Copies = common(o.layout.Bases, here.Bases), common(o.layout.Copies, here.Copies)
}

func (o *layoutObserver) layoutOf(s *state) *Layout {
	l := new(Layout)
	l.addBase(s, o.SP)
	for _, saved := range s.slots {
		// What was popped may since have been overwritten by a signal's frame.
		if saved.offset >= s.regs[o.SP].offset()-o.RedZone {
			l.addCopy(saved.value, insn.None, saved.offset)
		}
	}
	for r := range insn.Reg(o.registers) {
		l.addCopy(s.regs[r], r, 0)
		if o.FramePointers.Has(r) {
			l.addBase(s, r)
		}
	}
	return l
}

func (l *Layout) addBase(s *state, r insn.Reg) {
	if v := s.regs[r]; v.kind() == stackAddress && v.flags() == 0 {
		l.Bases = append(l.Bases, Base{r, -v.offset()})
	}
}

func (l *Layout) addCopy(v value, in insn.Reg, offset int64) {
	if v.kind() == returnAddress || (v.kind() == derivedReturn && v.lo != 0) {
		l.Copies = append(l.Copies, Copy{Of: insn.Reg(v.lo), In: in, Offset: offset})
	}
}

func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(a, func(item T) bool { return !slices.Contains(b, item) })
}
