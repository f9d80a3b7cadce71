package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

// narrow decodes the 16-bit instructions. Their arithmetic sets the flags only outside an IT block.
func (d *decoder) narrow() {
	imm8 := d.bits(7, 0)
	switch d.bits(15, 11) {
	case 0b00000, 0b00001, 0b00010:
		d.alu(opOrr, d.lowRegAt(0), insn.None, d.shifted(d.lowRegAt(3), d.bits(12, 11), d.bits(10, 6)), !d.inBlock)
		d.in.Padding = d.word == 0
	case 0b00011:
		d.narrowAddOrSub()
	case 0b00100:
		d.alu(opOrr, d.lowRegAt(8), insn.None, constant(imm8), !d.inBlock)
	case 0b00101:
		d.alu(opSub, insn.None, d.lowRegAt(8), constant(imm8), true)
	case 0b00110:
		d.alu(opAdd, d.lowRegAt(8), d.lowRegAt(8), constant(imm8), !d.inBlock)
	case 0b00111:
		d.alu(opSub, d.lowRegAt(8), d.lowRegAt(8), constant(imm8), !d.inBlock)
	case 0b01000:
		if d.bit(10) {
			d.anyRegisters()
		} else {
			d.lowRegisters()
		}
	case 0b01001:
		d.transfer(access{reg: d.lowRegAt(8), size: 4, load: true}, insn.None, d.literal(constant(imm8*4)))
	case 0b01010, 0b01011:
		a := registerOffsetAccesses[d.bits(11, 9)]
		a.reg = d.lowRegAt(0)
		d.transfer(a, d.lowRegAt(3), register(d.lowRegAt(6)))
	case 0b01100, 0b01101:
		d.narrowTransfer(4)
	case 0b01110, 0b01111:
		d.narrowTransfer(1)
	case 0b10000, 0b10001:
		d.narrowTransfer(2)
	case 0b10010, 0b10011:
		d.transfer(access{reg: d.lowRegAt(8), size: 4, load: d.bit(11)}, sp, constant(imm8*4))
	case 0b10100: // adr
		d.move(d.lowRegAt(8), d.literal(constant(imm8*4)))
	case 0b10101:
		d.emit(insn.Add, d.lowRegAt(8), sp, constant(imm8*4))
	case 0b10110, 0b10111:
		d.narrowMiscellaneous()
	case 0b11000, 0b11001:
		d.narrowMultiple()
	case 0b11010, 0b11011:
		d.narrowConditional()
	default:
		d.branch(insn.Jump, signExtend(d.bits(10, 0)<<1, 12))
	}
}

var registerOffsetAccesses = [8]access{
	{size: 4}, {size: 2}, {size: 1}, {size: 1, load: true, signed: true},
	{size: 4, load: true}, {size: 2, load: true}, {size: 1, load: true}, {size: 2, load: true, signed: true},
}

func (d *decoder) narrowTransfer(size uint8) {
	d.transfer(access{reg: d.lowRegAt(0), size: size, load: d.bit(11)}, d.lowRegAt(3), constant(d.bits(10, 6)*uint32(size)))
}

func (d *decoder) narrowAddOrSub() {
	op, x := opAdd, register(d.lowRegAt(6))
	if d.bit(9) {
		op = opSub
	}
	if d.bit(10) {
		x = constant(d.bits(8, 6))
	}
	d.alu(op, d.lowRegAt(0), d.lowRegAt(3), x, !d.inBlock)
}

func (d *decoder) lowRegisters() {
	dst, src, setFlags := d.lowRegAt(0), d.lowRegAt(3), !d.inBlock
	x := register(src)
	switch d.bits(9, 6) {
	case 0b0000:
		d.alu(opAnd, dst, dst, x, setFlags)
	case 0b1000: // tst
		d.alu(opAnd, insn.None, dst, x, true)
	case 0b1001: // neg
		d.alu(opSub, dst, insn.None, x, setFlags)
	case 0b1010: // cmp
		d.alu(opSub, insn.None, dst, x, true)
	case 0b1011: // cmn
		d.alu(opAdd, insn.None, dst, x, true)
	case 0b1100:
		d.alu(opOrr, dst, dst, x, setFlags)
	case 0b1101:
		d.emit(insn.Mul, dst, dst, x)
		d.clobberFlagsIf(setFlags)
	case 0b1110:
		d.alu(opBic, dst, dst, x, setFlags)
	case 0b1111:
		d.alu(opOrn, dst, insn.None, x, setFlags)
	default: // eor, adc, sbc, and shifts by a register
		d.clobber(dst)
		d.clobberFlagsIf(setFlags)
	}
}

func (d *decoder) clobberFlagsIf(set bool) {
	if set {
		d.clobberFlags()
	}
}

// anyRegisters decodes the add, cmp, mov and bx that reach all sixteen registers.
func (d *decoder) anyRegisters() {
	first := d.bits(7, 7)<<3 | d.bits(2, 0)
	x := address(d.pc)
	if !d.isPC(3) {
		x = register(d.regAt(3))
	}
	switch op := d.bits(9, 8); {
	case op == 0b00 && first == pcNumber:
		d.emit(insn.Add, insn.T0, d.regAt(3), address(d.pc))
		d.jumpVia(insn.T0)
	case op == 0b00:
		d.emit(insn.Add, d.reg(first), d.reg(first), x)
	case op == 0b01:
		d.alu(opSub, insn.None, d.reg(first), register(d.regAt(3)), true)
	case op == 0b10 && first == pcNumber:
		d.jumpVia(d.regAt(3))
	case op == 0b10:
		d.move(d.reg(first), x)
		d.in.Padding = d.word == 0x46c0 // mov r8, r8
	default:
		d.exchange()
	}
}

// exchange decodes bx, blx, bxns and blxns.
func (d *decoder) exchange() {
	d.require(d.bits(1, 0) == 0)
	d.in.Secure = d.bit(2)
	switch link, nonSecure := d.bit(7), d.bit(2); {
	case link:
		if nonSecure { // the return address and status wait on the secure stack
			d.indexed(sp, indexing{offset: signedOffset(8, false), before: true, writeBack: true}, access{size: 8})
			d.emit(insn.Add, sp, sp, constant(8))
		}
		d.callVia(d.regAt(3))
	case d.isPC(3) && !nonSecure: // how a veneer changes to A32
		d.in.Flow, d.in.Target, d.in.Foreign = insn.Jump, uint64(d.pc&^3), true
	default:
		d.exchangeVia(d.regAt(3))
	}
}

func (d *decoder) narrowMiscellaneous() {
	switch {
	case d.is(0xff80, 0xb000):
		d.emit(insn.Add, sp, sp, constant(d.bits(6, 0)*4))
	case d.is(0xff80, 0xb080):
		d.emit(insn.Sub, sp, sp, constant(d.bits(6, 0)*4))
	case d.is(0xf500, 0xb100): // cbz, cbnz
		d.whenZero(d.lowRegAt(0), condition(d.bits(11, 11)))
		d.branch(insn.Jump, int32(d.bits(9, 9)<<6|d.bits(7, 3)<<1))
	case d.is(0xff00, 0xb200): // sxth, sxtb, uxth, uxtb
		d.extend(d.lowRegAt(0), d.lowRegAt(3), uint8(2-d.bits(6, 6)), !d.bit(7))
	case d.is(0xfe00, 0xb400): // push
		d.transferList(sp, d.bits(7, 0)|d.bits(8, 8)<<lrNumber, listForm{down: true, writeBack: true})
	case d.is(0xfe00, 0xbc00): // pop
		d.transferList(sp, d.bits(7, 0)|d.bits(8, 8)<<pcNumber, listForm{load: true, writeBack: true})
	case d.is(0xffe8, 0xb660): // cpsie, cpsid
	case d.is(0xff00, 0xba00): // rev, rev16, revsh
		d.require(d.bits(7, 6) != 0b10)
		d.clobber(d.lowRegAt(0))
	case d.is(0xff00, 0xbe00):
		d.breakpoint()
	case d.is(0xff0f, 0xbf00): // nop and other hints
		d.in.Padding = d.word == 0xbf00
	case d.is(0xff00, 0xbf00): // it
		d.require(!d.inBlock && d.bits(7, 4) != 0b1111)
		d.in.NextMode = insn.Mode(d.bits(7, 0))
	default:
		d.refuse()
	}
}

func (d *decoder) narrowMultiple() {
	base, list := d.lowRegAt(8), d.bits(7, 0)
	switch load, listsBase := d.bit(11), d.bit(uint(d.bits(10, 8))); {
	case load || !listsBase:
		d.transferList(base, list, listForm{load: load, writeBack: !listsBase})
	default: // what is stored for the base depends on its place in the list
		size := listSize(list)
		d.in.Uses |= insn.RegSet(list) << r0
		d.indexed(base, indexing{offset: constant(size), writeBack: true}, access{size: uint8(size)})
	}
}

func (d *decoder) narrowConditional() {
	switch field := d.bits(11, 8); field {
	case 0b1110: // udf
		d.in.Flow, d.in.Abort = insn.Stop, d.bits(7, 0) >= 254 // clang's and gcc's
	case 0b1111: // svc
		d.in.Trap = true
		d.clobber(r0)
	default:
		d.in.When = condition(field)
		d.branch(insn.Jump, signExtend(d.bits(7, 0)<<1, 9))
	}
}
