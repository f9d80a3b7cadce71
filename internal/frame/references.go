package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// minAddress tells an address that is added to a table's entry from a small correction, where flash starts at 0.
const minAddress = 64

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
	// Code lies before the GOT, so a function's distance from that is negative.
	if fromGOT := (w.GOT + v.lo) & w.mask; w.GOT != 0 && fromGOT < w.GOT && w.program.Holds(fromGOT, false) {
		if w.program.Callee(fromGOT&^w.CodeBit).Listed && fromGOT&w.CodeBit == w.CodeBit {
			w.refer(fromGOT)
		}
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
		if (op.A == r && op.B == insn.None && op.Dst == r && (op.Kind == insn.Load || (op.Kind == insn.Add && op.Imm != 0))) ||
			(op.A == r && op.Kind == insn.Add && op.Dst == in.Via && op.Imm != 0) {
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

// referToOperands notes a function's address that is in no register of its own, and that
// something unknown is added to or combined with, which may be taken off again.
func (w *Walker) referToOperands(op *insn.Op, a, b value) {
	if op.A >= insn.T0 {
		w.referIfCode(a)
	}
	if op.B >= insn.T0 {
		w.referIfCode(b)
	}
	if op.Imm >= pageSize && !op.Address {
		w.referIfCode(constant(uint64(op.Imm), 0))
	}
}

func (w *Walker) referIfCode(v value) {
	if v.isConstant() && v.lo != 0 && w.program.Holds(v.lo, !v.has(address)) && w.program.Callee(v.lo&^w.CodeBit).Entry {
		w.refer(v.lo)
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
	w.hasLabels = w.hasLabels || w.isLabel(address)
}

// referToUnreadData notes the addresses in the function's own data that no load was seen to read:
// a table among the code, or a literal that goes to a floating-point register.
func (w *Walker) referToUnreadData() {
	word := uint64(w.word)
	for _, p := range w.parts[:len(w.function.Parts)] {
		for _, r := range p.Data {
			for at := (max(r.Start, p.Start) + word - 1) &^ (word - 1); at+word <= min(r.End, p.end()); at += word {
				n, ok := w.tableEntry(at, w.word)
				if ok && !p.has(at, literal) && n != 0 && w.program.Holds(n, false) {
					w.refer(n)
				}
			}
		}
	}
}

// offsetTables returns the tables whose entries were added to an address, less those that were jumped by.
func (w *Walker) offsetTables() (tables []Table) {
	for _, list := range w.choices[1:] {
		t := list[len(list)-1]
		isOffset := t.relative || (t.add >= minAddress && w.program.Holds(t.add, false))
		if !isOffset || t.isConstant() || w.jumpedBy[t.Start] {
			continue
		}
		// Short or scaled entries that are added to the address of data are an index into that.
		isDistance := t.size >= 4 && t.shift == 0
		if _, isCode := w.program.Part(t.add &^ w.CodeBit); isDistance || isCode {
			tables = append(tables, t)
		}
	}
	return tables
}
