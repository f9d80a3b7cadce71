package port

import "github.com/innards-dev/innards/internal/arch/insn"

// Top is where a stack starts: at an Address, or at the one that the variable at Source holds. It has neither if it is not known.
type Top struct{ Address, Source uint64 }

// noteTop is told of each new stack pointer of a trap. The tops are kept by the address after the instruction that gives them:
//
//	0x10  auipc sp, 0x20       0x14: 0x20010
//	0x14  lw    sp, 8(sp)      0x18: what is at 0x20018, in place of the first
//	0x18  add   sp, sp, t0     if that rises above the top, none is known
func (w *walk) noteTop(s *state, v value, isSecondHalf bool) {
	if w.tops == nil {
		return
	}
	end, old := s.at+uint64(w.inst.Len), s.regs[w.Machine.SP]
	upper, hasUpper := w.tops[s.at]
	switch {
	case isSecondHalf && hasUpper:
		delete(w.tops, s.at)
		v = value{}
		if op := w.inst.Ops[0]; op.A == w.Machine.SP && op.B == insn.None && op.Kind == insn.Add {
			v = w.word(add(upper, constant(uint64(op.Imm))))
		} else if op.A == w.Machine.SP && op.Kind == insn.Load {
			v = w.load(s, add(upper, constant(uint64(op.Imm))), w.Machine.WordSize)
		}
	case v.origin == handlerStack && (v.offset > 0 || v.isLost):
		v = value{}
	case v.isOnStack() || (old.origin != taskStack && !v.isConstant()):
		return
	}
	if before, isSeen := w.tops[end]; isSeen {
		v = join(before, v)
	}
	w.tops[end] = v
}

func (r *Reader) topOf(v value) Top {
	switch {
	case v.isConstant():
		return Top{Address: r.address(v)}
	case uint32(v.kept) == 1<<32-1:
		return Top{Source: v.source}
	}
	return Top{}
}

// noteTop is told of each new stack pointer of the code that runs from reset. A mode keeps the last that it is given.
func (o *bankWatcher) noteTop(s *state, in *insn.Inst, v value) {
	top, old := &o.Tops[o.bank(s)], s.regs[o.Machine.SP]
	switch {
	case !o.isReset || len(in.Ops) == 0:
	case in.Ops[0].Kind == insn.Insert:
		*top = *top&0xffff | uint64(in.Ops[0].Imm)<<in.Ops[0].Shift
	case v.origin == old.origin && v.offset <= 0:
	case v.origin >= firstBank && !v.isLost && o.Tops[v.origin-firstBank] != 0: // it counts from a top that is known
		*top = o.Tops[v.origin-firstBank] + uint64(v.offset)
	default:
		*top = o.topOf(v).Address
	}
}
