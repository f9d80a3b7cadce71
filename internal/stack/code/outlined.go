package code

import "github.com/innards-dev/innards/internal/arch/insn"

// A compiler that outlines moves a run of instructions out of the functions that have it, whatever registers they use.
// Once such a routine has lost its name, it shows by taking or leaving a value where no function would:
//
//	strd r9, r9, [sp]       movt r3, #0x800       movs r2, #0
//	bx   r11                bx   r3               bx   lr

// isOutlined reports whether a routine with no name is such a run, and so must be walked as a part of its callers.
func (a *analysis) isOutlined(r *routine) bool {
	const longest = 64
	if len(r.names) > 0 || !r.returns || r.result.ReturnEscapes || len(r.result.Problems) > 0 {
		return false
	}
	c, code := a.convention, a.SectionAt(r.entry).From(r.entry)
	fixed := insn.Regs(insn.None, c.SP, c.Link, insn.T0, insn.T1)
	callers := c.Preserved &^ a.savedBy(r) &^ fixed
	var in insn.Inst
	var written, unread insn.RegSet // the latter hold constants
	takesValue := false
	for at, count := 0, 0; count < longest && a.setOf(r.isPlain).Decode(&in, code[at:], r.entry+uint64(at), in.NextMode); count++ {
		for _, op := range in.Ops {
			isMove := op.Kind == insn.Add && op.B == insn.None && op.Imm == 0 && op.Dst != op.A // Thumb-1's nop moves r8 to itself
			takesValue = takesValue || (isMove && (callers &^ written).Has(op.A)) ||
				(op.Kind == insn.Store && op.A == c.SP && (callers &^ written).Has(op.Dst)) ||
				(op.Kind == insn.Insert && c.WordSize == 4 && !written.Has(op.Dst))
			unread &^= insn.Regs(op.A, op.B, op.Dst, op.Count)
			if op.Kind != insn.Store {
				written |= insn.Regs(op.Dst)
			}
			if op.Kind == insn.Add && op.A == insn.None && op.B == insn.None {
				unread |= insn.Regs(op.Dst)
			}
		}
		unread &^= in.Uses
		takesValue = takesValue || (callers &^ written).Has(in.Via)
		switch {
		case in.Trap || (in.Flow != insn.Next && (in.When != insn.Always || in.Guard != insn.Always)):
			return false
		case in.Flow == insn.Call:
			unread = 0
		case in.Flow == insn.Return && c.Link != insn.None:
			return takesValue || unread&c.ArgumentSet()&^insn.Regs(c.Result, c.SecondResult) != 0
		case in.Flow != insn.Next:
			return takesValue
		}
		at += int(in.Len)
	}
	return false
}

// savedBy returns the registers that a routine saves. One with no frame can only store them for its caller.
func (a *analysis) savedBy(r *routine) insn.RegSet {
	if r.result.Frame <= a.convention.Pushed() {
		return 0
	}
	return r.result.Saves
}
