package amd64

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// translate emits the operations and flow, and reports whether the instruction is a known one.
func (d *decoder) translate() bool {
	known := true
	switch d.form & actionMask {
	case 0:
		d.overwriteOperands()
	case padding:
		d.in.Padding = true
	case arithmetic:
		d.arithmetic()
	case arithmeticImmediate:
		d.combineWithRM(d.selector(), d.readRM(d.size), insn.None)
	case test:
		d.test()
	case increment:
		d.assignRM(insn.Add, d.readRM(d.size), insn.None, 1-2*int64(d.selector()))
		d.clobberFlags()
	case negate: // not is one less than neg
		d.assignRM(insn.Sub, insn.None, d.readRM(d.size), 3-int64(d.selector()))
	case shift:
		d.shift()
	case multiply:
		d.multiply()
	case move:
		d.move(d.opcode&2 != 0)
	case moveImmediate:
		d.assignRM(insn.Add, insn.None, insn.None, d.imm)
	case moveAbsolute:
		d.inMemory, d.disp = true, d.imm
		d.move(d.opcode&2 == 0)
	case moveIf:
		d.assign(d.reg, insn.Select, registers[d.reg&15], d.readRM(d.size), 0)
		d.in.Ops[len(d.in.Ops)-1].When = conditions[d.opcode&15].Not()
	case setFromFlags:
		d.setFromFlags()
	case zeroExtend, signExtend:
		d.extend(min(d.memorySize(), d.size), d.form&actionMask == signExtend)
	case extendAccumulator:
		d.extend(d.size/2, true)
	case loadAddress:
		d.loadAddress()
	case exchange:
		d.exchange()
	case push:
		d.push()
	case pop:
		d.pop()
	case pushAll:
		known = d.pushAll()
	case popAll:
		known = d.popAll()
	case enter:
		known = d.enter()
	case leave:
		d.add(rsp, rbp, 0, 8)
		d.popTo(rbp, d.word)
		known = d.size != 2
	case stringOp:
		d.stringOp()
	case hiddenAccess:
		d.hiddenAccess()
	case x87:
		known = d.x87()
	case idle:
		d.in.EntersGuest = d.opcode == 0x01 && d.modRM&^1 == 0xc2 // vmlaunch, vmresume
	case systemCall:
		d.in.Trap = true
	case halt:
		d.in.MayStop = true
	default:
		known = d.flow()
	}
	for set := uint32(d.form >> clobberShift); set != 0; set &= set - 1 {
		d.clobber(insn.Reg(bits.TrailingZeros32(set)))
	}
	d.in.Intercepted = d.form.has(intercepted)
	if d.form.has(flags) {
		d.clobberFlags()
	}
	return known
}

// overwriteOperands emits what the flags of the form say.
func (d *decoder) overwriteOperands() {
	f := d.form
	d.useOperands()
	if d.inMemory {
		size := d.memorySize()
		if f.has(readsRM) {
			d.access(insn.Load, insn.None, size)
		}
		if f.has(writesRM) {
			d.access(insn.Store, insn.None, size)
		}
	} else if f&(writesRM|vectorRM) == writesRM {
		d.clobber(d.whole(d.rm))
	}
	if f.has(writesReg) {
		d.clobber(d.whole(d.reg))
	}
	if f.has(writesExtra) {
		d.clobber(registers[d.extra&15])
	}
}

// useOperands notes the operands that may be general registers.
func (d *decoder) useOperands() {
	f := d.form
	if !f.has(modRM | inOpcode) {
		return
	}
	if !d.inMemory && !f.has(vectorRM) {
		d.in.Uses |= 1 << registers[d.rm&15]
	}
	if !f.has(vectorRM) && (f.has(writesReg) || (f.has(writesRM) && d.namesRegister)) {
		d.in.Uses |= 1<<registers[d.reg&15] | 1<<registers[d.extra&15]
	}
}
