package amd64

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/arch/insn"
)

const maxLength = 15

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// The prefixes that choose between instructions, numbered as in VEX.
const (
	noPrefix = iota
	prefix66
	prefixF3
	prefixF2
)

// decoder holds the fields of one instruction.
type decoder struct {
	in   *insn.Inst
	code []byte
	at   int    // may pass the end of code, where zeros are read
	next uint64 // the address of the following instruction

	word     uint8 // 8, or 4 for i386
	form     form
	encoding form // legacy, vex or evex
	imm      int64
	disp     int64

	rex          uint8
	repeat       uint8 // prefixF3, prefixF2 or noPrefix
	operand16    bool
	address32    bool
	segmented    bool // by fs or gs
	vectorLength uint8
	broadcast    bool
	extra        uint8 // the register number in a VEX prefix

	opcode        uint8
	size          uint8 // of the operands
	modRM         uint8
	reg           uint8 // register numbers, with their REX bits
	rm            uint8
	namesRegister bool // the opcode follows an escape, and the middle field of ModRM is no part of it

	inMemory    bool // the r/m operand is at base + index<<scale + disp
	relative    bool // disp counts from next
	base, index insn.Reg
	scale       uint8
}

func decode(in *insn.Inst, code []byte, address uint64, _ insn.Mode) bool {
	var d decoder
	d.in, d.code, d.word = in, code, 8
	d.opcode = d.readPrefixes()
	d.readForm()
	if !d.readOperands() || d.at > min(len(code), maxLength) {
		return false
	}
	in.Reset(d.at)
	d.next = address + uint64(d.at)
	return d.translate()
}

func (d *decoder) peek() uint8 {
	if uint(d.at) < uint(len(d.code)) {
		return d.code[d.at]
	}
	return 0
}

func (d *decoder) byte() uint8 {
	b := d.peek()
	d.at++
	return b
}

// signed reads a number of 1 to 8 bytes.
func (d *decoder) signed(size uint8) int64 {
	var value uint64
	if d.at+8 <= len(d.code) {
		value = binary.LittleEndian.Uint64(d.code[d.at:])
		d.at += int(size)
	} else {
		for i := range size {
			value |= uint64(d.byte()) << (8 * i)
		}
	}
	unused := (64 - 8*size) & 63
	return int64(value<<unused) >> unused
}

// wide returns the W bit.
func (d *decoder) wide() uint8 { return d.rex / rexW & 1 }

// selector returns the middle field of ModRM, where it is part of the opcode.
func (d *decoder) selector() uint8 { return d.modRM >> 3 & 7 }

// readPrefixes returns the first byte that is not one.
func (d *decoder) readPrefixes() uint8 {
	b := d.byte()
	for ; oneByte[b] == 0 && d.at < maxLength && d.takePrefix(b); b = d.byte() {
	}
	if b&0xf0 == 0x40 && d.word == 8 {
		d.rex, b = b, d.byte()
	}
	return b
}

func (d *decoder) takePrefix(b uint8) bool {
	switch b {
	case 0x66:
		d.operand16 = true
	case 0x67:
		d.address32 = true
	case 0x64, 0x65:
		d.segmented = true
	case 0xf2:
		d.repeat = prefixF2
	case 0xf3:
		d.repeat = prefixF3
	case 0x26, 0x2e, 0x36, 0x3e, 0xf0: // flat segments, which are also hints and notrack; lock
	default:
		return false
	}
	return true
}

func (d *decoder) mandatoryPrefix() uint8 {
	if d.repeat == noPrefix && d.operand16 {
		return prefix66
	}
	return d.repeat
}

// readForm reads the rest of the opcode.
func (d *decoder) readForm() {
	d.form = oneByte[d.opcode]
	switch {
	case d.form&actionMask == group:
		if d.opcode == 0x8f && d.peek()&0x1f >= mapXOP8 {
			d.readVectorPrefix()
			return
		}
		d.modRM = d.peek()
		d.form = d.oneByteGroup()
	case d.form != 0:
	case d.opcode == 0x0f:
		d.readEscapedOpcode()
	case d.opcode == 0xc4 || d.opcode == 0xc5 || d.opcode == 0x62:
		d.readVectorPrefix()
	}
}

func (d *decoder) readEscapedOpcode() {
	d.opcode = d.byte()
	d.form = twoByte[d.opcode]
	d.namesRegister = d.form == 0 || d.form.has(modRM)
	switch d.form {
	case group:
		d.modRM = d.peek()
		d.form = d.twoByteGroup()
	case 0:
		opcodeMap := uint8(map0F)
		switch d.opcode {
		case 0x38:
			opcodeMap, d.opcode = map0F38, d.byte()
		case 0x3a:
			opcodeMap, d.opcode = map0F3A, d.byte()
		}
		d.encoding = legacy
		d.lookUpVector(opcodeMap, d.mandatoryPrefix())
	}
}

// readVectorPrefix reads the rest of a VEX, XOP or EVEX prefix, and the opcode.
func (d *decoder) readVectorPrefix() {
	d.form = 0
	if d.rex != 0 || d.mandatoryPrefix() != noPrefix {
		return
	}
	d.encoding = vex
	first := d.byte()
	opcodeMap, last := uint8(map0F), first
	if d.opcode == 0xc5 {
		d.rex = ^first >> 5 & rexR
	} else {
		opcodeMap, last = first&0x1f, d.byte()
		d.rex = ^first>>5 | last>>4&rexW
	}
	d.extra, d.vectorLength = ^last>>3&15, last>>2&1
	if d.opcode == 0x62 {
		third := d.byte()
		d.encoding, opcodeMap = evex, opcodeMap&15
		d.vectorLength, d.broadcast = third>>5&3, third&0x10 != 0
		if last&4 == 0 {
			return
		}
	}
	if isXOP := d.opcode == 0x8f; isXOP == (opcodeMap >= mapXOP8) {
		d.opcode = d.byte()
		d.lookUpVector(opcodeMap, last&3)
	}
}

// readOperands reports whether the form is known, and allows the operands.
func (d *decoder) readOperands() bool {
	f := d.form
	switch {
	case f.has(byteSized):
		d.size = 1
	case d.operand16 && d.wide() == 0:
		d.size = 2
	default:
		d.size = 4 << d.wide()
	}
	if f.has(modRM) {
		d.readModRM()
	} else if f.has(inOpcode) {
		d.rm = d.opcode&7 | d.rex&rexB<<3
	}
	if f.has(immediateMask) {
		d.imm = d.signed(d.immediateSize())
	}
	if d.inMemory {
		return !f.has(registerOnly) && d.vectorLength != 3
	}
	return f != 0 && !f.has(memoryOnly)
}

func (d *decoder) immediateSize() uint8 {
	switch kind := d.form & immediateMask; kind {
	case immUpTo32:
		return min(d.size, 4)
	case immUpTo64:
		return d.size
	case immAddress:
		if d.address32 {
			return 4
		}
		return 8
	default:
		return uint8(kind / imm8)
	}
}

func (d *decoder) readModRM() {
	d.modRM = d.byte()
	mod, low := d.modRM>>6, d.modRM&7
	d.reg, d.rm = d.selector()|d.rex&rexR<<1, low|d.rex&rexB<<3
	if mod == 3 {
		return
	}
	d.inMemory = true
	base := d.rm
	if low == 4 {
		sib := d.byte()
		base = sib&7 | d.rex&rexB<<3
		if index := registers[sib>>3&7|d.rex&rexX<<2]; index != rsp {
			d.index, d.scale = index, sib>>6
		}
	}
	d.base = registers[base&15]
	switch {
	case mod == 1:
		d.disp = int64(int8(d.byte()))
		if d.encoding == evex {
			d.disp *= d.displacementUnit()
		}
	case mod == 2:
		d.disp = d.signed(4)
	case base&7 == 5:
		d.base, d.relative, d.disp = insn.None, low == 5, d.signed(4)
	}
}
