package arm64

import "github.com/innards-dev/innards/internal/arch/insn"

// tagGranule is the bytes that one memory tag covers.
const tagGranule = 16

// touch emits an access at the base register whose bytes are not modelled.
func (d decoder) touch(kind insn.Kind, size uint8) {
	d.Do(kind, insn.None, d.regOrSP(rn), insn.None, 0, size)
}

// exclusive covers exclusive and ordered accesses, and compare-and-swap.
func (d decoder) exclusive() bool {
	size, kind := uint8(1)<<d.bits(31, 30), d.direction()
	ordered, paired := d.bit(23), d.bit(21)
	switch {
	case ordered && paired: // cas
		d.touch(insn.Store, size)
		d.clobber(d.reg(rm))
		return d.reg(ra) == insn.None
	case paired && size < 4: // casp
		d.touch(insn.Store, 8*size)
		d.clobber(d.reg(rm))
		if second := d.regOrSP(rm) + 1; second < sp {
			d.clobber(second)
		}
		return d.reg(ra) == insn.None && !d.bit(rm) && !d.bit(rd)
	case !ordered && kind == insn.Store: // stxr, stxp, which may fail
		d.use(rd, ra)
		d.touch(insn.Store, size<<d.bits(21, 21))
		d.clobber(d.reg(rm))
	case paired: // ldxp
		d.touch(insn.Load, 2*size)
		d.clobber(d.reg(rd))
		d.clobber(d.reg(ra))
	default:
		d.move(transfer{kind: kind, size: size}, rd, d.regOrSP(rn), 0)
	}
	return true
}

func (d decoder) atomic() bool {
	const swp, ldapr = 0b1000, 0b1100
	size := uint8(1) << d.bits(31, 30)
	if d.bits(15, 12) == ldapr {
		d.move(transfer{kind: insn.Load, size: size}, rd, d.regOrSP(rn), 0)
		return d.bits(23, 22) == 0b10
	}
	d.touch(insn.Store, size)
	d.use(rm)
	d.clobber(d.reg(rd))
	return d.bits(15, 12) <= swp
}

// tags covers the loads and stores of memory tags, some of which also write zeros.
func (d decoder) tags() bool {
	operation, mode := d.bits(23, 22), indexing(d.bits(11, 10))
	offset := d.signedBits(20, 12) * tagGranule
	if mode == noWriteBack {
		const stzgm, ldg, ldgm = 0, 1, 3
		switch operation {
		case stzgm:
			d.touch(insn.Store, 0)
		case ldg, ldgm:
			d.clobber(d.reg(rd))
		}
		return operation == ldg || offset == 0
	}
	at := d.before(offset, mode)
	if d.bit(22) { // stzg, stz2g
		d.Do(insn.Store, insn.None, d.regOrSP(rn), insn.None, at, tagGranule<<d.bits(23, 23))
	}
	d.after(offset, mode)
	return true
}

// copyOrSet covers the three steps of each of cpy and set.
func (d decoder) copyOrSet() {
	d.Do(insn.Store, insn.None, d.reg(rd), insn.None, 0, 0)
	d.clobber(d.reg(rd))
	d.clobber(d.reg(rn))
	if isSet := d.bits(23, 22) == 3; !isSet {
		d.clobber(d.reg(rm))
	}
	d.clobberFlags()
}

// structures covers ld1 to ld4 and st1 to st4.
func (d decoder) structures() bool {
	size, base := d.structureSize(), d.regOrSP(rn)
	d.touch(d.direction(), size)
	switch step := d.reg(rm); {
	case !d.bit(23):
		return size != 0 && step == x0
	case step == insn.None:
		d.add(base, base, int64(size), 8)
	default:
		d.Do(insn.Add, base, base, step, 0, 8)
	}
	return size != 0
}

// structureSize returns the bytes that are moved, or 0 if the encoding is not known.
func (d decoder) structureSize() uint8 {
	if !d.bit(24) {
		if d.bit(21) {
			return 0
		}
		registers := [16]uint8{0b0000: 4, 0b0010: 4, 0b0100: 3, 0b0110: 3, 0b0111: 1, 0b1000: 2, 0b1010: 2}
		return registers[d.bits(15, 12)] * 8 << d.bits(30, 30)
	}
	lanes, scale := uint8(d.bits(13, 13)<<1|d.bits(21, 21))+1, d.bits(15, 14)
	switch {
	case scale == 3 && !d.bit(22):
		return 0
	case scale == 3: // to all lanes
		scale = d.bits(11, 10)
	case scale == 2:
		scale += d.bits(10, 10)
	}
	return lanes << scale
}
