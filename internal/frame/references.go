package frame

import "github.com/innards-dev/innards/internal/format/insn"

// formed is an address that the last instruction put in a register.
type formed struct {
	address uint64
	in      insn.Reg
}

func (w *Walker) formReference(r insn.Reg, v value) {
	if w.program.Holds(v.lo, !v.has(address)) {
		w.flushReference()
		w.formed = formed{v.lo, r}
	}
}

// settleReference drops the address just formed if in shows it to be only the upper half of one.
func (w *Walker) settleReference(in *insn.Inst) {
	r := w.formed.in
	if r == insn.None {
		return
	}
	for i := range in.Ops {
		op := &in.Ops[i]
		if op.A == r && op.B == insn.None && op.Dst == r && (op.Kind == insn.Load || op.Kind == insn.Add && op.Imm != 0) ||
			op.A == r && op.Kind == insn.Add && op.Dst == in.Via && op.Imm != 0 {
			w.formed.in = insn.None
		}
	}
	w.flushReference()
}

func (w *Walker) flushReference() {
	if w.formed.in != insn.None {
		w.refer(w.formed.address)
		w.formed.in = insn.None
	}
}

// referThrough notes the addresses that are loaded into a register which is not followed.
func (w *Walker) referThrough(at value, size uint8) {
	for i := uint8(0); at.isConstant() && i < size/w.word; i++ {
		if n, ok := w.program.Constant(at.lo+uint64(i*w.word), w.WordSize); ok && w.program.Holds(n, false) {
			w.refer(n)
		}
	}
}

func (w *Walker) refer(address uint64) {
	w.references = append(w.references, address)
}
