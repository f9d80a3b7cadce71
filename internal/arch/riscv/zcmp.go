package riscv

import "github.com/innards-dev/innards/internal/arch/insn"

const stackAlignment = 16

// pushOrPop decodes Zcmp.
func (d *decoder) pushOrPop() {
	first, second := saved(d.bits(9, 7)), saved(d.bits(4, 2))
	switch {
	case d.is(0x1c60, 0x0c20): // cm.mvsa01
		d.require(first != second)
		d.move(first, a0)
		d.move(second, a1)
	case d.is(0x1c60, 0x0c60): // cm.mva01s
		d.move(a0, first)
		d.move(a1, second)
	case d.is(0x1f00, 0x1800): // cm.push
		count, size := d.frame()
		d.withConstant(insn.Add, sp, sp, -size)
		d.transferFrame(insn.Store, count, size)
	case d.is(0x1f00, 0x1a00):
		d.pop()
	case d.is(0x1d00, 0x1c00): // cm.popretz, cm.popret
		d.pop()
		if !d.bit(9) {
			d.move(a0, insn.None)
		}
		d.jumpVia(insn.None, ra, 0)
	default:
		d.refuse()
	}
}

func (d *decoder) pop() {
	count, size := d.frame()
	d.transferFrame(insn.Load, count, size)
	d.withConstant(insn.Add, sp, sp, size)
}

// frame returns how many registers a push or pop lists, and by how many bytes it moves the stack pointer.
func (d *decoder) frame() (count, size int64) {
	count = int64(d.bits(7, 4)) - 3
	d.require(count > 0)
	if count == savedCount { // s10 never goes without s11
		count++
	}
	units := (count*int64(d.wordSize)+stackAlignment-1)/stackAlignment + int64(d.bits(3, 2))
	return count, units * stackAlignment
}

// transferFrame loads or stores ra, s0, s1 and so on, which end at the top of the frame.
func (d *decoder) transferFrame(kind insn.Kind, count, size int64) {
	r := ra
	for i := range count {
		d.in.Emit(insn.Op{Kind: kind, Dst: r, A: sp, Imm: size - (count-i)*int64(d.wordSize), Size: d.wordSize})
		r = saved(uint32(i))
	}
}
