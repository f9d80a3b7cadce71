// Package xtensa decodes little-endian Xtensa code, as in the ESP8266 and the ESP32: the core instructions, and the options
// for code density, windows, loops, multiplication and division, booleans, single-precision floats and atomics.
// It refuses a vendor's own instructions, those of several slots, and most of MAC16.
package xtensa

import (
	"github.com/innards-dev/innards/internal/arch/insn"
)

// A register's insn.Reg is its number plus one.
const (
	a0 insn.Reg = 1 + iota
	sp
	a2
	a3
	a4
	a5
	a6
	a7
	a8
	a9
	a10
	a11
	a12
	a13
	a14
	a15
)

// varargsOffset leaves room for the arguments in registers, so that a va_list has one index for all.
const varargsOffset = -32

// Call0 returns Xtensa with the calling convention that has no windows. It refuses the instructions that turn one.
func Call0() *insn.Machine {
	return &insn.Machine{
		Set:            newSet(false),
		WordSize:       4,
		Registers:      16,
		SP:             sp,
		Link:           a0,
		Result:         a2,
		SecondResult:   a3,
		FurtherResults: []insn.Reg{a4, a5},
		Arguments:      []insn.Reg{a2, a3, a4, a5, a6, a7},
		VarargsOffset:  varargsOffset,
		FramePointers:  insn.Regs(a15),
		Preserved:      insn.Regs(sp, a12, a13, a14, a15),
	}
}

func newSet(hasWindows bool) *insn.Set {
	return &insn.Set{
		Name: "Xtensa", Alignment: 1, CallLengths: []int{3}, FillsWithZeros: true,
		Decode: func(in *insn.Inst, code []byte, address uint64, mode insn.Mode) bool {
			d := decoder{in: in, address: address, hasWindows: hasWindows}
			in.Reset(0)
			return d.decode(code, mode)
		},
		Moves: func(out []insn.Op, _ *insn.Inst, code []byte, address uint64, mode insn.Mode) []insn.Op {
			d := decoder{in: &insn.Inst{Ops: out}, address: address, hasWindows: hasWindows, isForMoves: true}
			d.decode(code, mode)
			return d.in.Ops
		},
	}
}

// word is an encoding. Its fields have the names of the instruction set's manual.
type word uint32

func (w word) nibble(n uint) uint32 { return uint32(w) >> (4 * n) & 15 }

func (w word) op0() uint32  { return w.nibble(0) }
func (w word) t() uint32    { return w.nibble(1) }
func (w word) s() uint32    { return w.nibble(2) }
func (w word) r() uint32    { return w.nibble(3) }
func (w word) op1() uint32  { return w.nibble(4) }
func (w word) op2() uint32  { return w.nibble(5) }
func (w word) n() uint32    { return w.t() & 3 }
func (w word) m() uint32    { return w.t() >> 2 }
func (w word) imm8() int64  { return int64(w >> 16) }
func (w word) at() insn.Reg { return a0 + insn.Reg(w.t()) }
func (w word) as() insn.Reg { return a0 + insn.Reg(w.s()) }
func (w word) ar() insn.Reg { return a0 + insn.Reg(w.r()) }

// signedFrom returns the bits from one up to the last of the 24, with their sign.
func (w word) signedFrom(low uint) int64 { return int64(int32(w<<8) >> (8 + low)) }

// decoder holds one instruction while it is taken apart.
type decoder struct {
	word
	in         *insn.Inst
	address    uint64
	hasWindows bool
	isForMoves bool // it gives the operations of insn.Set.Moves
	refused    bool
}

// lengthOf tells the narrow instructions by their first byte.
func lengthOf(first byte) int { return 3 - int(first>>3&1) }

func (d *decoder) decode(code []byte, mode insn.Mode) bool {
	if len(code) == 0 || len(code) < lengthOf(code[0]) {
		return false
	}
	d.in.Len = uint8(lengthOf(code[0]))
	for i, octet := range code[:d.in.Len] {
		d.word |= word(octet) << (8 * i)
	}
	d.finishCall(mode)
	switch d.op0() {
	case 0:
		d.onRegisters()
	case 1:
		d.loadLiteral()
	case 2:
		d.withOffset()
	case 3:
		d.floatWithOffset()
	case 4: // mul.aa and its like change only the accumulator
		d.require(d.op2() == 7 && d.r() == 0)
		d.use(d.as(), d.at())
	case 5:
		d.in.Target = uint64(uint32(int64(d.address&^3) + 4 + 4*d.signedFrom(6)))
		d.call(insn.None)
	case 6:
		d.branchOnConstant()
	case 7:
		d.branchOnRegisters()
	default:
		d.narrow()
	}
	return !d.refused
}

func (d *decoder) narrow() {
	switch t := d.t(); {
	case d.op0() == 8:
		d.in.Do(insn.Load, d.at(), d.as(), insn.None, 4*int64(d.r()), 4)
	case d.op0() == 9:
		d.in.Do(insn.Store, d.at(), d.as(), insn.None, 4*int64(d.r()), 4)
	case d.op0() == 10:
		d.set(insn.Add, d.ar(), d.as(), d.at())
	case d.op0() == 11 && t == 0:
		d.add(d.ar(), d.as(), -1)
	case d.op0() == 11:
		d.add(d.ar(), d.as(), int64(t))
	case d.op0() == 12 && t < 8: // movi.n, from -32 to 95
		d.add(d.as(), insn.None, int64((t<<4|d.r())+32)&127-32)
	case d.op0() == 12:
		d.branch(insn.Equal+insn.Cond(d.m()&1), insn.None, 0, int64(d.n()<<4|d.r()))
	case d.op0() == 13 && d.r() == 0:
		d.move(d.at(), d.as())
	case d.op0() == 13 && d.r() == 15:
		d.narrowControl()
	default:
		d.refuse()
	}
}

func (d *decoder) refuse() { d.refused = true }

// require refuses the instruction unless ok.
func (d *decoder) require(ok bool) { d.refused = d.refused || !ok }

func (d *decoder) set(kind insn.Kind, dst, a, b insn.Reg) *insn.Op {
	return d.in.Do(kind, dst, a, b, 0, 0)
}

func (d *decoder) add(dst, src insn.Reg, n int64) { d.in.Do(insn.Add, dst, src, insn.None, n, 0) }

func (d *decoder) move(dst, src insn.Reg) { d.add(dst, src, 0) }

// clobber gives a register a number that carries no address.
func (d *decoder) clobber(dst insn.Reg) { d.set(insn.Clobber, dst, insn.None, insn.None) }

func (d *decoder) use(regs ...insn.Reg) { d.in.Uses |= insn.Regs(regs...) &^ insn.Regs(insn.None) }

// count gives a register a number that is computed from others, and carries no address.
func (d *decoder) count(dst insn.Reg, from ...insn.Reg) {
	d.use(from...)
	d.clobber(dst)
}

// mix gives a register a function of two others that no operation describes.
func (d *decoder) mix(dst, a, b insn.Reg) {
	if d.isForMoves {
		d.set(insn.Mix, dst, a, b)
	} else {
		d.count(dst, a, b)
	}
}
