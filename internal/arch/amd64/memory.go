package amd64

import "github.com/innards-dev/innards/internal/arch/insn"

// slotSize returns what a push or pop moves the stack pointer by.
func (d *decoder) slotSize() uint8 {
	if d.size == 2 {
		return 2
	}
	return d.word
}

func (d *decoder) push() {
	size, value := d.slotSize(), insn.None
	if d.form.has(readsRM) {
		value = d.readRM(size)
	} else if d.form.has(immediateMask) {
		value = d.add(insn.T0, insn.None, d.imm, 8).Dst
	}
	d.pushFrom(value, size)
}

func (d *decoder) pushFrom(value insn.Reg, size uint8) {
	d.in.Do(insn.Store, value, rsp, insn.None, -int64(size), size)
	d.add(rsp, rsp, -int64(size), 8)
}

func (d *decoder) pop() {
	d.size = d.slotSize()
	switch dst := registers[d.rm&15]; {
	case !d.form.has(writesRM):
		d.popTo(insn.None, d.size)
	case d.inMemory: // whose address counts from the new stack pointer
		d.popTo(insn.T0, d.size)
		d.access(insn.Store, insn.T0, d.size)
	case dst == rsp || d.size == 2:
		d.popTo(insn.T0, d.size)
		d.assign(d.rm, insn.Add, insn.T0, insn.None, 0)
	default:
		d.popTo(dst, d.size)
	}
}

func (d *decoder) popTo(dst insn.Reg, size uint8) {
	d.in.Do(insn.Load, dst, rsp, insn.None, 0, size)
	d.add(rsp, rsp, int64(size), 8)
}

// enter refuses nesting levels, which no compiler uses.
func (d *decoder) enter() bool {
	d.pushFrom(rbp, d.word)
	d.add(rbp, rsp, 0, 8)
	d.add(rsp, rsp, -(d.imm & 0xffff), 8)
	return d.imm>>16 == 0 && d.size != 2
}

func (d *decoder) stringOp() {
	const ins, outs, movs, cmps, stos, lods, scas = 0x6c, 0x6e, 0xa4, 0xa6, 0xaa, 0xac, 0xae
	size := d.size
	if d.repeat != noPrefix {
		size = 0
		d.form |= cx
	}
	operation := d.opcode &^ 1
	if operation <= outs {
		size = min(size, 4)
	}
	if operation == outs || operation == movs || operation == cmps || operation == lods {
		d.step(insn.Load, rsi, size)
	}
	d.segmented = false // a prefix applies only to the source
	switch operation {
	case ins, movs, stos:
		d.step(insn.Store, rdi, size)
	case cmps, scas:
		d.step(insn.Load, rdi, size)
	}
}

// step accesses memory through a pointer that then moves either way.
func (d *decoder) step(kind insn.Kind, pointer insn.Reg, size uint8) {
	d.pointAt(pointer, d.segmented)
	d.access(kind, insn.None, size)
	d.clobber(pointer)
}

func (d *decoder) hiddenAccess() {
	switch d.opcode {
	case 0xd7: // xlat
		d.pointAt(rbx, d.segmented)
		d.access(insn.Load, insn.None, 0)
	case 0xf7: // maskmovdqu
		d.pointAt(rdi, d.segmented)
		d.access(insn.Store, insn.None, d.memorySize())
	case 0xf8: // movdir64b, enqcmd
		d.overwriteOperands()
		d.pointAt(registers[d.reg&15], false)
		d.access(insn.Store, insn.None, 64)
	default: // clzero
		d.in.Do(insn.And, insn.T0, rax, insn.None, -64, 8)
		d.pointAt(insn.T0, d.segmented)
		d.access(insn.Store, insn.None, 64)
	}
}
