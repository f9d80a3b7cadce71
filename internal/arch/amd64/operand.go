package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// T0 carries values to and from memory. T1 stands in for an address, or for one of ah, ch, dh and bh.

func (d *decoder) clobber(r insn.Reg) { d.in.Do(insn.Clobber, r, insn.None, insn.None, 0, 0) }

func (d *decoder) clobberFlags() { d.in.Do(insn.ClobberFlags, insn.None, insn.None, insn.None, 0, 0) }

// add emits dst = src + imm.
func (d *decoder) add(dst, src insn.Reg, imm int64, size uint8) *insn.Op {
	return d.in.Do(insn.Add, dst, src, insn.None, imm, size)
}

func (d *decoder) isHighByte(number, size uint8) bool { return size == 1 && d.rex == 0 && number >= 4 }

// whole returns the register of which a numbered operand is a part.
func (d *decoder) whole(number uint8) insn.Reg {
	if d.isHighByte(number, d.size) {
		number -= 4
	}
	return registers[number&15]
}

// read returns a register whose low bytes hold a numbered operand.
func (d *decoder) read(number, size uint8) insn.Reg {
	if d.isHighByte(number, size) {
		d.clobber(insn.T1)
		return insn.T1
	}
	return registers[number&15]
}

// readRM is read for the r/m operand.
func (d *decoder) readRM(size uint8) insn.Reg {
	if d.inMemory {
		d.access(insn.Load, insn.T0, size)
		return insn.T0
	}
	if d.isHighByte(d.rm, size) {
		d.clobber(insn.T0)
		return insn.T0
	}
	return registers[d.rm&15]
}

// assign emits an operation whose result goes to a numbered register. Results of one or two
// bytes leave the rest of the register as it was, which is not modelled.
func (d *decoder) assign(number uint8, kind insn.Kind, a, b insn.Reg, imm int64) {
	switch whole := registers[number&15]; {
	case d.size < 4 && kind == insn.Add && a == insn.None && b == insn.None && imm == 0 && !d.isHighByte(number, d.size):
		d.in.Do(insn.And, whole, whole, insn.None, -1<<(8*d.size), 8) // how gcc aligns to 256 or 65536
	case d.size < 4 || kind == insn.Clobber:
		d.in.Uses, d.in.Unmodelled = d.in.Uses|insn.Regs(a, b, d.whole(number)), imm
		d.clobber(d.whole(number))
	default:
		d.in.Do(kind, whole, a, b, imm, d.size)
	}
}

// assignRM is assign for the r/m operand.
func (d *decoder) assignRM(kind insn.Kind, a, b insn.Reg, imm int64) {
	switch {
	case !d.inMemory:
		d.assign(d.rm, kind, a, b, imm)
	case kind == insn.Clobber:
		d.in.Uses, d.in.Unmodelled = d.in.Uses|insn.Regs(a, b), imm
		d.access(insn.Store, insn.None, d.size)
	default:
		d.in.Do(kind, insn.T0, a, b, imm, d.size)
		d.access(insn.Store, insn.T0, d.size)
	}
}

// access emits a Load or Store of the memory operand.
func (d *decoder) access(kind insn.Kind, value insn.Reg, size uint8) *insn.Op {
	switch {
	case d.segmented:
		d.clobber(insn.T1)
	case d.form.has(vectorIndex):
		d.clobber(insn.T1)
		return d.in.Do(kind, value, d.base, insn.T1, d.disp, 0)
	case d.address32:
		d.withAddress(insn.Add, insn.T1, 4)
	default:
		return d.withAddress(kind, value, size)
	}
	return d.in.Do(kind, value, insn.T1, insn.None, 0, size)
}

// withAddress emits an operation whose A + X is the address of the memory operand.
func (d *decoder) withAddress(kind insn.Kind, dst insn.Reg, size uint8) *insn.Op {
	op := d.in.Do(kind, dst, d.base, d.index, d.disp, size)
	op.Shift = d.scale
	if d.relative {
		op.Imm += int64(d.next)
		op.Address = true
	}
	return op
}

// pointAt makes the memory operand the bytes at a register.
func (d *decoder) pointAt(base insn.Reg, segmented bool) {
	d.base, d.index, d.scale, d.disp, d.relative, d.segmented = base, insn.None, 0, 0, false, segmented
}
