package arm64

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// indexing is when an access adds its offset to its base register.
type indexing uint32

// The values are those of the encodings; the other two leave the base alone.
const (
	noWriteBack indexing = 0
	postIndex   indexing = 1
	preIndex    indexing = 3
)

// transfer is what a load or store of one register moves.
type transfer struct {
	kind     insn.Kind
	size     uint8 // 0 for a prefetch
	vector   bool
	extendTo uint8 // the size of the result of a signed load
}

func (d decoder) loadOrStore() bool {
	switch class := d.bits(29, 28); {
	case class == 0b11:
		return d.single()
	case class == 0b10:
		return d.pair()
	case class == 0b00 && d.bit(26):
		return !d.bit(31) && d.structures()
	case class == 0b00:
		return !d.bit(24) && d.exclusive()
	case !d.bit(24):
		return d.literal()
	case d.matches(0xff200000, 0xd9200000):
		return d.tags()
	case d.matches(0xc0200c00, 0x400):
		d.copyOrSet()
		return true
	}
	t, ok := d.singleTransfer() // ldapur, stlur
	return ok && t.size != 0 && d.matches(0x04200c00, 0) && d.indexed(t, d.signedBits(20, 12), noWriteBack)
}

// direction returns Load or Store, as the L bit says.
func (d decoder) direction() insn.Kind {
	if d.bit(22) {
		return insn.Load
	}
	return insn.Store
}

// move emits a transfer of the register in a field, and returns the access, or nil for a prefetch.
func (d decoder) move(t transfer, field uint, base insn.Reg, offset int64) *insn.Op {
	if t.size == 0 {
		return nil
	}
	r := d.reg(field)
	if t.vector {
		r = insn.None
	} else if r == insn.None && t.kind == insn.Store { // zeros, which Dst None would not say
		r = d.add(insn.T1, insn.None, 0, 8).Dst
	}
	at := len(d.Ops)
	d.Do(t.kind, r, base, insn.None, offset, t.size).Signed = t.extendTo != 0
	d.trim(r, t.extendTo)
	return &d.Ops[at]
}

// before emits any write-back that precedes an access, and returns the offset that is left for it.
func (d decoder) before(offset int64, mode indexing) int64 {
	if mode == preIndex {
		d.add(d.regOrSP(rn), d.regOrSP(rn), offset, 8)
	}
	if mode == preIndex || mode == postIndex {
		return 0
	}
	return offset
}

// after emits any write-back that follows an access.
func (d decoder) after(offset int64, mode indexing) {
	if mode == postIndex {
		d.add(d.regOrSP(rn), d.regOrSP(rn), offset, 8)
	}
}

// predictable reports whether the register in a field is not also a base that is written back.
func (d decoder) predictable(t transfer, field uint, mode indexing) bool {
	return mode&1 == 0 || t.vector || d.reg(field) != d.regOrSP(rn)
}

func (d decoder) indexed(t transfer, offset int64, mode indexing) bool {
	d.move(t, rd, d.regOrSP(rn), d.before(offset, mode))
	d.after(offset, mode)
	return d.predictable(t, rd, mode)
}

func (d decoder) singleTransfer() (t transfer, ok bool) {
	t = transfer{kind: d.direction(), size: 1 << d.bits(31, 30), vector: d.bit(26)}
	switch {
	case !d.bit(23):
		return t, true
	case t.vector:
		return transfer{kind: t.kind, size: 16, vector: true}, t.size == 1
	case t.size == 8:
		return transfer{}, !d.bit(22)
	}
	t.kind, t.extendTo = insn.Load, 8>>d.bits(22, 22)
	return t, t.size < t.extendTo
}

func (d decoder) single() bool {
	t, ok := d.singleTransfer()
	mode := indexing(d.bits(11, 10))
	switch {
	case d.bit(24):
		return ok && d.indexed(t, int64(d.bits(21, 10))*int64(t.size), noWriteBack)
	case !d.bit(21):
		const unprivileged = 2
		return ok && (mode == noWriteBack || t.size != 0) && (mode != unprivileged || !t.vector) && d.indexed(t, d.signedBits(20, 12), mode)
	case mode == 0b10:
		d.registerOffset(t)
		return ok && d.bit(14)
	case t.vector:
		return false
	case mode == 0b00:
		return d.atomic()
	}
	if mode != preIndex { // ldraa, ldrab
		mode = noWriteBack
	}
	offset := d.signedBits(22, 22)<<9 | int64(d.bits(20, 12))
	return d.bits(31, 30) == 3 && d.indexed(transfer{kind: insn.Load, size: 8}, 8*offset, mode)
}

func (d decoder) registerOffset(t transfer) {
	if t.size == 0 {
		return
	}
	index := d.extended()
	op := d.move(t, rd, d.regOrSP(rn), 0)
	op.B = index
	if d.bit(12) {
		op.Shift = uint8(bits.TrailingZeros8(t.size))
	}
}

func (d decoder) literal() bool {
	t := transfer{kind: insn.Load, size: 4 << d.bits(31, 30), vector: d.bit(26)}
	if t.size == 32 { // prfm
		return !t.vector
	}
	if t.size == 16 && !t.vector { // ldrsw
		t.size, t.extendTo = 4, 8
	}
	d.move(t, rd, insn.None, int64(d.address)+4*d.signedBits(23, 5)).Address = true
	return true
}

func (d decoder) pair() bool {
	width, mode := d.bits(31, 30), indexing(d.bits(24, 23))
	t := transfer{kind: d.direction(), size: 4 << width, vector: d.bit(26)}
	unit := int64(t.size)
	switch {
	case width == 3, width == 1 && !t.vector && mode == noWriteBack:
		return false
	case t.vector || width == 0:
	case width == 2:
		t.size, unit = 8, 8
	case t.kind == insn.Load: // ldpsw
		t.size, t.extendTo, unit = 4, 8, 4
	default: // stgp
		unit = tagGranule
	}
	offset, base := d.signedBits(21, 15)*unit, d.regOrSP(rn)
	first := d.before(offset, mode)
	second := first + int64(t.size)
	if d.reg(rd) == base { // a load must leave the base until last
		d.move(t, ra, base, second)
		d.move(t, rd, base, first)
	} else {
		d.move(t, rd, base, first)
		d.move(t, ra, base, second)
	}
	d.after(offset, mode)
	return d.predictable(t, rd, mode) && d.predictable(t, ra, mode)
}
