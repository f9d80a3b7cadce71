package arm64

import "github.com/innards-dev/innards/internal/arch/insn"

// vector covers floating point and Advanced SIMD, other than loads and stores.
func (d decoder) vector() bool {
	switch {
	case d.matches(0x7f200000, 0x1e000000): // conversions with fixed point
		if !d.bit(17) {
			d.clobber(d.reg(rd))
		}
		d.use(rn)
		return d.bits(20, 17) == 0b0001 || d.bits(20, 17) == 0b1100
	case d.matches(0x7f20fc00, 0x1e200000): // conversions with integers, and fmov
		const scvtf, ucvtf, fmovFromGeneral = 2, 3, 7
		if operation := d.bits(18, 16); operation != scvtf && operation != ucvtf && operation != fmovFromGeneral {
			d.clobber(d.reg(rd))
		} else {
			d.use(rn)
		}
		if d.bits(20, 16) == 0b11110 { // fjcvtzs
			d.clobberFlags()
		}
		return true
	case d.matches(0xff203c00, 0x1e202000), d.matches(0xff200c00, 0x1e200400): // fcmp, fccmp
		d.clobberFlags()
	case d.matches(0xbfe0ec00, 0x0e000c00): // dup and ins from a general register
		d.use(rn)
	case d.matches(0xbfe0ec00, 0x0e002c00): // smov, umov
		d.clobber(d.reg(rd))
	}
	const cryptography = 0xce
	return (!d.bit(31) && d.bits(30, 28) != 0b011) || d.bits(31, 24) == cryptography
}

// scalable covers SVE.
func (d decoder) scalable() bool {
	d.Uses |= insn.Regs(d.regOrSP(rn), d.reg(rm))
	switch {
	case d.matches(0xffa0f000, 0x04205000): // addvl, addpl, addsvl, addspl
		d.Uses |= insn.Regs(d.regOrSP(rm))
		d.clobber(d.regOrSP(rd))
	case d.matches(0xfffff000, 0x04bf5000), // rdvl, rdsvl
		d.matches(0xff20e000, 0x0420e000), // cntb, incb, sqdecb and their like
		d.matches(0xff2ee000, 0x0520a000), // lasta, clasta
		d.matches(0xff38c000, 0x25208000), // cntp
		d.matches(0xff38f800, 0x25288800): // incp, sqdecp
		d.clobber(d.reg(rd))
	case d.bits(31, 29) == 0b001, d.matches(0xff20e000, 0x45208000): // comparisons and predicates; match
		d.clobberFlags()
	case d.bits(31, 29) == 0b111:
		d.scalableStore(d.bits(15, 13) == 0b001 || (d.bits(15, 13) == 0b101 && d.bit(22)))
	}
	return true
}

// scalableStore emits a store whose offset and size depend on vectors, and perhaps its base too.
func (d decoder) scalableStore(vectorBase bool) {
	base := d.regOrSP(rn)
	if vectorBase {
		base = insn.None
	}
	d.clobber(insn.T0)
	d.Do(insn.Store, insn.None, base, insn.T0, 0, 0)
}

// matrix covers SME.
func (d decoder) matrix() bool {
	switch {
	case d.matches(0xfe200000, 0xe0200000), d.matches(0xfea00000, 0xa0200000):
		d.scalableStore(false)
	case d.matches(0xffff8fe0, 0xc04c03e0): // movt
		d.clobber(d.reg(rd))
	}
	return d.bit(31)
}
