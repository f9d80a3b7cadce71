package xtensa

import "github.com/innards-dev/innards/internal/arch/insn"

// loadLiteral is l32r, whose word lies up to 256 KiB before it.
func (d *decoder) loadLiteral() {
	literal := uint32(d.address+3)&^3 + (uint32(d.word)>>8|0xffff_0000)<<2
	d.in.Do(insn.Load, d.at(), insn.None, insn.None, int64(literal), 4).Address = true
}

// access is a load or store of at, with an offset that counts in units of its size.
func (d *decoder) access(kind insn.Kind, size uint8) *insn.Op {
	return d.in.Do(kind, d.at(), d.as(), insn.None, d.imm8()*int64(size), size)
}

// withOffset decodes the instructions whose op0 is 2.
func (d *decoder) withOffset() {
	switch r := d.r(); r {
	case 0, 1, 2:
		d.access(insn.Load, 1<<r)
	case 4, 5, 6:
		d.access(insn.Store, 1<<(r-4))
	case 7: // on the caches
		d.require(d.t() < 10 || d.t() > 11)
		d.use(d.as())
	case 9:
		d.access(insn.Load, 2).Signed = true
	case 10:
		d.add(d.at(), insn.None, int64(int8(d.s()<<4))<<4|d.imm8())
	case 11:
		d.access(insn.Load, 4)
	case 12:
		d.add(d.at(), d.as(), d.signedFrom(16))
	case 13:
		d.add(d.at(), d.as(), d.signedFrom(16)<<8)
	case 14: // s32c1i stores only if the word is as expected, and gives the old one
		d.access(insn.Load, 4).Dst = insn.T0
		d.set(insn.Select, insn.T1, insn.T0, d.at())
		d.access(insn.Store, 4).Dst = insn.T1
		d.move(d.at(), insn.T0)
	case 15:
		d.access(insn.Store, 4)
	default:
		d.refuse()
	}
}

// windowTransfer is the loads and stores with which a handler spills a window, and s32nb.
func (d *decoder) windowTransfer() {
	offset := 4 * int64(d.r())
	switch d.op2() {
	case 0:
		d.in.Do(insn.Load, d.at(), d.as(), insn.None, offset-64, 4)
	case 4:
		d.in.Do(insn.Store, d.at(), d.as(), insn.None, offset-64, 4)
	case 5:
		d.in.Do(insn.Store, d.at(), d.as(), insn.None, offset, 4)
	default:
		d.refuse()
	}
}
