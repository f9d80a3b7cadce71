package thumb

import "github.com/innards-dev/innards/internal/arch/insn"

// operand is (reg << shift) + imm: the X of an insn.Op.
type operand struct {
	imm     int64
	reg     insn.Reg
	shift   uint8
	address bool
}

func constant(v uint32) operand   { return operand{imm: int64(int32(v))} }
func register(r insn.Reg) operand { return operand{reg: r} }
func address(v uint32) operand    { return operand{imm: int64(v), address: true} }

// signedOffset returns a magnitude that is to be added if up, or else subtracted.
func signedOffset(magnitude uint32, up bool) operand {
	if up {
		return constant(magnitude)
	}
	return constant(-magnitude)
}

// literal returns the address at an offset from the aligned program counter.
func (d *decoder) literal(offset operand) operand { return address(d.pc&^3 + uint32(offset.imm)) }

func (x operand) op(kind insn.Kind, dst, a insn.Reg) insn.Op {
	return insn.Op{Kind: kind, Dst: dst, A: a, B: x.reg, Shift: x.shift, Imm: x.imm, Address: x.address}
}

func (d *decoder) emit(kind insn.Kind, dst, a insn.Reg, x operand) { d.in.Emit(x.op(kind, dst, a)) }

func (d *decoder) move(dst insn.Reg, x operand) {
	if x == register(x.reg) {
		d.in.Emit(insn.Op{Kind: insn.Add, Dst: dst, A: x.reg})
		return
	}
	d.emit(insn.Add, dst, insn.None, x)
}

func (d *decoder) extend(dst, src insn.Reg, size uint8, signed bool) {
	d.in.Emit(insn.Op{Kind: insn.Add, Dst: dst, A: src, Size: size, Signed: signed})
}

func (d *decoder) shiftRight(dst, src insn.Reg, amount uint32, signed bool) {
	d.in.Emit(insn.Op{Kind: insn.ShiftRight, Dst: dst, A: src, Imm: int64(amount), Signed: signed})
}

func (d *decoder) clobber(dst insn.Reg) { d.in.Emit(insn.Op{Kind: insn.Clobber, Dst: dst}) }
func (d *decoder) clobberFlags()        { d.in.Emit(insn.Op{Kind: insn.ClobberFlags}) }

// unknown returns an operand of which nothing is known.
func (d *decoder) unknown() operand {
	d.clobber(insn.T0)
	return register(insn.T0)
}

// access describes one transfer between memory and a register, which is None if it is not a general one.
type access struct {
	reg    insn.Reg
	size   uint8
	load   bool
	signed bool
}

func (d *decoder) transfer(a access, base insn.Reg, offset operand) {
	kind := insn.Store
	if a.load {
		if a.reg == insn.None {
			return
		}
		kind = insn.Load
	}
	op := offset.op(kind, a.reg, base)
	op.Size, op.Signed = a.size, a.signed
	d.in.Emit(op)
}

// indexing is how an access uses its offset.
type indexing struct {
	offset    operand
	before    bool // the offset is part of the address
	writeBack bool
	skew      int64 // added to the address, and not to the base
}

// indexed transfers the parts to or from consecutive addresses. The base moves before a push
// and after a pop, so that nothing is ever kept below the stack pointer.
func (d *decoder) indexed(base insn.Reg, how indexing, parts ...access) {
	var at operand
	switch {
	case how.before && how.writeBack:
		d.emit(insn.Add, base, base, how.offset)
	case how.before:
		at = how.offset
	}
	at.imm += how.skew
	var intoBase access // goes last, as the others still need the base
	var intoBaseAt operand
	for _, part := range parts {
		isBase := part.reg == base && base != insn.None
		d.require(!isBase || !how.writeBack)
		if isBase && part.load {
			intoBase, intoBaseAt = part, at
		} else {
			d.transfer(part, base, at)
		}
		at.imm += int64(part.size)
	}
	if intoBase.load {
		d.transfer(intoBase, base, intoBaseAt)
	}
	if how.writeBack && !how.before {
		d.emit(insn.Add, base, base, how.offset)
	}
}

func (d *decoder) branch(flow insn.Flow, offset int32) {
	d.in.Flow, d.in.Target = flow, uint64(d.pc+uint32(offset))
	if flow == insn.Call {
		d.in.Link = lr
	}
}

// jumpVia ends the instruction with a jump to a register, which is a return if it is lr.
func (d *decoder) jumpVia(r insn.Reg) {
	d.in.Flow, d.in.Via = insn.Jump, r
	if r == lr {
		d.in.Flow = insn.Return
	}
}

// exchangeVia is jumpVia where the register's lowest bit chooses the instruction set.
func (d *decoder) exchangeVia(r insn.Reg) {
	d.jumpVia(r)
	d.in.Exchanges = true
}

func (d *decoder) callVia(r insn.Reg) {
	d.in.Flow, d.in.Via, d.in.Link, d.in.Exchanges = insn.Call, r, lr, true
}

// jumpLoaded ends an instruction that has loaded the program counter's new value into T0.
func (d *decoder) jumpLoaded(popped bool) {
	d.exchangeVia(insn.T0)
	if popped {
		d.in.Flow = insn.Return
	}
}

// whenZero makes the flow depend on how r compares with zero, and leaves the flags alone.
func (d *decoder) whenZero(r insn.Reg, cond insn.Cond) {
	d.in.Emit(insn.Op{Kind: insn.Compare, A: r, Size: 4, Local: true})
	d.in.When = cond
}
