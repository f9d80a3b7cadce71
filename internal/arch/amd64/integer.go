package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// The arithmetic instructions, as they are numbered in an opcode or selector.
const (
	opAdd = iota
	opOr
	opAdc
	opSbb
	opAnd
	opSub
	opXor
	opCmp
)

var arithmeticKinds = [8]insn.Kind{
	opAdd: insn.Add, opOr: insn.Or, opAdc: insn.Clobber, opSbb: insn.Clobber, opAnd: insn.And, opSub: insn.Sub, opXor: insn.Clobber,
}

func (d *decoder) onOneRegister() bool { return !d.inMemory && d.reg == d.rm }

func (d *decoder) arithmetic() {
	operation := d.opcode >> 3
	switch {
	case !d.form.has(modRM):
		d.combineWithRM(operation, rax, insn.None)
	case d.onOneRegister() && (operation == opXor || operation == opSub):
		d.assign(d.reg, insn.Add, insn.None, insn.None, 0)
		d.clobberFlags()
	case d.opcode&2 == 0:
		d.combineWithRM(operation, d.readRM(d.size), d.read(d.reg, d.size))
	default:
		right := d.readRM(d.size)
		d.inMemory, d.rm = false, d.reg
		d.combineWithRM(operation, d.read(d.reg, d.size), right)
	}
}

// combineWithRM applies an operation to left and right + imm, and puts the result in the r/m operand.
func (d *decoder) combineWithRM(operation uint8, left, right insn.Reg) {
	if operation == opCmp || operation == opSub {
		d.in.Do(insn.Compare, insn.None, left, right, d.imm, d.size)
	} else {
		d.clobberFlags()
	}
	if operation != opCmp {
		d.assignRM(arithmeticKinds[operation&7], left, right, d.imm)
	}
}

func (d *decoder) test() {
	if d.onOneRegister() {
		d.in.Do(insn.Compare, insn.None, d.read(d.reg, d.size), insn.None, 0, d.size)
		return
	}
	if d.inMemory {
		d.access(insn.Load, insn.None, d.size)
	}
	d.clobberFlags()
}

// shift covers shifts and rotations by a constant.
func (d *decoder) shift() {
	const shl, shr, sar = 4, 5, 7
	count := int64(1)
	if d.form.has(imm8) {
		count = d.imm & (32<<d.wide() - 1)
	}
	value, selector := d.readRM(d.size), d.selector()
	switch {
	case d.inMemory || d.size < 4 || selector < shl:
		d.assignRM(insn.Clobber, insn.None, insn.None, 0)
	case selector == shr || selector == sar:
		d.in.Do(insn.ShiftRight, value, value, insn.None, count, d.size).Signed = selector == sar
		if selector == sar && d.size == 4 {
			d.add(value, value, 0, 4)
		}
	default:
		d.in.Do(insn.Add, value, insn.None, value, 0, d.size).Shift = uint8(count)
	}
	d.clobberFlags()
}

func (d *decoder) multiply() {
	factor := registers[d.reg&15]
	if d.form.has(immediateMask) {
		factor = insn.None
	}
	d.assign(d.reg, insn.Mul, d.readRM(d.size), factor, d.imm)
	d.clobberFlags()
}

func (d *decoder) move(toReg bool) {
	switch {
	case !d.inMemory && toReg:
		d.assign(d.reg, insn.Add, registers[d.rm&15], insn.None, 0)
	case !d.inMemory:
		d.assign(d.rm, insn.Add, registers[d.reg&15], insn.None, 0)
	case !toReg && d.isHighByte(d.reg, d.size):
		d.access(insn.Store, insn.None, d.size)
	case !toReg:
		d.access(insn.Store, registers[d.reg&15], d.size)
	case d.size < 4:
		d.access(insn.Load, insn.None, d.size)
		d.clobber(d.whole(d.reg))
	default:
		d.access(insn.Load, registers[d.reg&15], d.size)
	}
}

// setFromFlags puts 0 or 1 into a byte.
func (d *decoder) setFromFlags() {
	if d.inMemory || d.isHighByte(d.rm, 1) {
		d.overwriteOperands()
		return
	}
	dst := registers[d.rm&15]
	d.in.Do(insn.Clobber, insn.T0, insn.None, insn.None, 0, 0).When = conditions[d.opcode&15]
	d.in.Do(insn.And, insn.T0, insn.T0, insn.None, 1, 8)
	d.in.Do(insn.And, insn.T1, dst, insn.None, -1<<8, 8)
	d.in.Do(insn.Or, dst, insn.T1, insn.T0, 0, 8)
}

// extend widens the r/m operand from the given size into the register operand. Without ModRM both are rax.
func (d *decoder) extend(from uint8, signed bool) {
	dst := registers[d.reg&15]
	if d.inMemory {
		d.access(insn.Load, dst, from).Signed = signed
	} else {
		d.add(dst, d.read(d.rm, from), 0, from).Signed = signed
	}
	if d.size == 2 {
		d.clobber(dst)
	} else if d.size == 4 && signed {
		d.add(dst, dst, 0, 4)
	}
}

func (d *decoder) loadAddress() {
	dst := registers[d.reg&15]
	switch {
	case d.size == 2:
		d.clobber(dst)
	case d.address32:
		d.withAddress(insn.Add, dst, 4)
	default:
		d.withAddress(insn.Add, dst, d.size)
	}
}

func (d *decoder) exchange() {
	if d.opcode == 0x90 && (d.rm == 0 || d.repeat == prefixF3) { // nop, pause
		d.in.Padding = d.repeat == noPrefix
		return
	}
	if old := d.readRM(d.size); old != insn.T0 {
		d.add(insn.T0, old, 0, 8)
	}
	d.move(false)
	d.assign(d.reg, insn.Add, insn.T0, insn.None, 0)
}
