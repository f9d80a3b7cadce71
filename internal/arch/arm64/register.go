package arm64

import "github.com/innards-dev/innards/internal/arch/insn"

// The shifts of a register operand.
const (
	lsl = iota
	lsr
	asr
	ror
)

func (d decoder) withRegisters() bool {
	if !d.bit(28) {
		return d.arithmetic()
	}
	switch d.bits(24, 21) {
	case 0b0000:
		return d.withCarry()
	case 0b0010: // ccmp, ccmn
		d.clobberFlags()
		return d.matches(0x20000410, 0x20000000)
	case 0b0100:
		d.conditionalSelect()
		return d.matches(0x20000800, 0)
	case 0b0110:
		if d.bit(30) {
			return d.oneSource()
		}
		return d.twoSources()
	}
	return d.bit(24) && d.bits(30, 29) == 0 && d.multiply()
}

func (d decoder) arithmetic() bool {
	if d.bit(24) && d.bit(21) {
		dst := d.regOrSP(rd)
		if d.bit(29) {
			dst = d.reg(rd)
		}
		d.addOrSubtract(dst, d.regOrSP(rn), d.extended(), uint8(d.bits(12, 10)))
		return d.bits(23, 22) == 0 && d.bits(12, 10) <= 4
	}
	b, shift := d.shifted()
	switch {
	case d.bit(24):
		d.addOrSubtract(d.reg(rd), d.reg(rn), b, shift)
	case d.bit(21): // bic, orn, eon: the complement is one less than the opposite
		d.Do(insn.Sub, insn.T0, insn.None, b, 1, 8).Shift = shift
		d.logical(d.reg(rd), insn.T0, 0, 0)
	default:
		d.logical(d.reg(rd), b, shift, 0)
	}
	return (d.bit(31) || !d.bit(15)) && (!d.bit(24) || d.bits(23, 22) != ror)
}

// shifted returns the second operand as a register and a left shift.
func (d decoder) shifted() (insn.Reg, uint8) {
	kind, amount := d.bits(23, 22), uint8(d.bits(15, 10))
	switch kind {
	case lsl:
		return d.reg(rm), amount
	case ror:
		d.clobber(insn.T0)
	default:
		d.Do(insn.ShiftRight, insn.T0, d.reg(rm), insn.None, int64(amount), d.size()).Signed = kind == asr
	}
	return insn.T0, 0
}

func (d decoder) addOrSubtract(dst, a, b insn.Reg, shift uint8) {
	kind := insn.Add
	if d.bit(30) {
		kind = insn.Sub
	}
	if d.bit(29) && kind == insn.Sub {
		d.Do(insn.Compare, insn.None, a, b, 0, d.size()).Shift = shift
	} else if d.bit(29) {
		d.clobberFlags()
	}
	if dst != insn.None {
		d.Do(kind, dst, a, b, 0, d.size()).Shift = shift
	}
}

func (d decoder) withCarry() bool {
	if d.bit(29) {
		d.clobberFlags()
	}
	if d.bits(15, 10) == 0 { // adc, sbc
		d.clobber(d.reg(rd))
		return true
	}
	return d.matches(0xffe07c10, 0xba000400) || d.matches(0xffffbc1f, 0x3a00080d) // rmif, setf
}

func (d decoder) conditionalSelect() {
	other, increment := d.reg(rm), int64(d.bits(10, 10))
	if d.bit(30) { // csinv, csneg
		other = d.Do(insn.Sub, insn.T0, insn.None, other, 1-increment, d.size()).Dst
	} else if increment != 0 {
		other = d.add(insn.T0, other, 1, d.size()).Dst
	}
	d.Do(insn.Select, d.reg(rd), d.reg(rn), other, 0, d.size()).When = conditions[d.bits(15, 12)]
}

func (d decoder) oneSource() bool {
	if d.matches(0xffffc000, 0xdac10000) || d.matches(0xfffffbe0, 0xdac143e0) { // pacia, autia, xpaci and their like
		return true
	}
	d.clobber(d.reg(rd)) // rbit, rev, clz, cls, ctz, cnt, abs
	return d.matches(0x201f0000, 0) && d.bits(15, 10) <= 8
}

func (d decoder) twoSources() bool {
	const (
		subp, irg = 0, 4
		// udiv and sdiv, shifts, crc32, and max and min; gmi and pacga
		anySize, wideOnly = 0b11<<2 | 0xf<<8 | 0xff<<16 | 0xf<<24, 1<<subp | 1<<5 | 1<<12
	)
	operation, known := d.bits(15, 10), uint64(anySize)
	if d.bit(31) {
		known |= wideOnly
	}
	if operation == irg {
		d.add(d.regOrSP(rd), d.regOrSP(rn), 0, 8)
		return d.bit(31) && !d.bit(29)
	}
	d.clobber(d.reg(rd))
	if d.bit(29) {
		d.clobberFlags()
	}
	return known>>operation&1 != 0 && (!d.bit(29) || operation == subp)
}

func (d decoder) multiply() bool {
	dst, a, b := d.reg(rd), d.reg(rn), d.reg(rm)
	switch d.bits(23, 21) {
	case 0b000:
	case 0b001, 0b101: // smaddl, umaddl
		d.add(insn.T0, a, 0, 4).Signed = !d.bit(23)
		d.add(insn.T1, b, 0, 4).Signed = !d.bit(23)
		a, b = insn.T0, insn.T1
	case 0b010, 0b110: // smulh, umulh
		d.clobber(dst)
		return d.bit(31) && !d.bit(15)
	default:
		return false
	}
	d.Do(insn.Mul, insn.T0, a, b, 0, d.size())
	kind := insn.Add
	if d.bit(15) {
		kind = insn.Sub
	}
	d.Do(kind, dst, d.reg(ra), insn.T0, 0, d.size())
	return d.bit(31) || d.bits(23, 21) == 0
}
