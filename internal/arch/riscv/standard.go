package riscv

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// The major opcodes.
const (
	opLoad        = 0x03
	opLoadFloat   = 0x07
	opFence       = 0x0f
	opImmediate   = 0x13
	opAuipc       = 0x17
	opImmediate32 = 0x1b
	opStore       = 0x23
	opStoreFloat  = 0x27
	opAtomic      = 0x2f
	opRegister    = 0x33
	opLui         = 0x37
	opRegister32  = 0x3b
	opFmadd       = 0x43
	opFmsub       = 0x47
	opFnmsub      = 0x4b
	opFnmadd      = 0x4f
	opFloat       = 0x53
	opVector      = 0x57
	opBranch      = 0x63
	opJalr        = 0x67
	opJal         = 0x6f
	opSystem      = 0x73
)

func (w word) immI() int64 { return binio.SignExtend(w.bits(31, 20), 12) }
func (w word) immS() int64 { return binio.SignExtend(w.bits(31, 25)<<5|w.bits(11, 7), 12) }
func (w word) immU() int64 { return binio.SignExtend(w.bits(31, 12)<<12, 32) }

func (w word) immB() int64 {
	return binio.SignExtend(w.bits(31, 31)<<12|w.bits(7, 7)<<11|w.bits(30, 25)<<5|w.bits(11, 8)<<1, 13)
}

func (w word) immJ() int64 {
	return binio.SignExtend(w.bits(31, 31)<<20|w.bits(19, 12)<<12|w.bits(20, 20)<<11|w.bits(30, 21)<<1, 21)
}

var branchConditions = [8]insn.Cond{
	0: insn.Equal, 1: insn.NotEqual, 4: insn.Less, 5: insn.GreaterOrEqual, 6: insn.Below, 7: insn.AboveOrEqual,
}

// standard decodes the 32-bit instructions.
func (d *decoder) standard() {
	switch d.bits(6, 0) {
	case opLoad:
		d.load(d.rd(), d.rs1(), d.immI(), 1<<d.bits(13, 12), !d.bit(14))
	case opStore:
		d.store(d.rs2(), d.rs1(), d.immS(), 1<<d.funct3())
	case opLui:
		d.withConstant(insn.Add, d.rd(), insn.None, d.immU())
	case opAuipc:
		d.write(insn.Op{Kind: insn.Add, Dst: d.rd(), Imm: int64(d.relative(d.immU())), Address: true})
	case opImmediate:
		d.immediate()
	case opImmediate32:
		d.immediate32()
	case opRegister:
		d.registers()
	case opRegister32:
		d.registers32()
	case opBranch:
		cond := branchConditions[d.funct3()]
		d.require(cond != insn.Always)
		d.branch(d.rs1(), cond, d.rs2(), d.immB())
	case opJal:
		d.jump(d.rd(), d.immJ())
	case opJalr:
		d.require(d.funct3() == 0)
		d.jumpVia(d.rd(), d.rs1(), d.immI())
	case opLoadFloat:
	case opStoreFloat:
		d.storeFloatOrVector()
	case opFmadd, opFmsub, opFnmsub, opFnmadd:
		d.floatResult()
	case opFloat:
		d.float()
	case opVector:
		d.vector()
	case opAtomic:
		d.atomic()
	case opFence:
		d.fence()
	case opSystem:
		d.system()
	default:
		d.refuse()
	}
}

func (d *decoder) storeFloatOrVector() {
	switch width := d.funct3(); {
	case width >= 1 && width <= 4:
		d.overwrite(d.rs1(), d.immS(), 1<<width)
	case d.bits(27, 26) == 0: // consecutive elements
		d.overwrite(d.rs1(), 0, 0)
	default:
		d.overwriteAround(d.rs1())
	}
}

func (d *decoder) float() {
	switch d.bits(31, 27) {
	case 0b10100, 0b11000, 0b11100: // comparisons, conversions and moves to an integer, fclass
		d.clobber(d.rd())
	case 0b00000, 0b00001, 0b00010, 0b00011, 0b00100, 0b00101, 0b01000, 0b01011, 0b10110, 0b11010, 0b11110:
		d.floatResult()
	default:
		d.refuse()
	}
}

// floatResult notes the result of floating-point arithmetic, where that goes to general registers.
func (d *decoder) floatResult() {
	if !d.zfinx || d.rd() == insn.None {
		return
	}
	d.clobber(d.rd())
	if double := d.bits(26, 25) == 1; double && !d.rv64() {
		d.require(!d.bit(7)) // a pair starts at an even register
		d.clobber(d.rd() + 1)
	}
}

func (d *decoder) vector() {
	configures := d.funct3() == 0b111
	toScalar := d.funct3() == 0b010 && d.bits(31, 26) == 0b010000 // vmv.x.s, vcpop, vfirst
	if configures || toScalar {
		d.clobber(d.rd())
	}
}

func (d *decoder) atomic() {
	const swap, loadReserved, storeConditional, compareAndSwap = 1, 2, 3, 5
	op, size := d.bits(31, 27), uint8(1)<<d.funct3()
	if op == loadReserved {
		d.require(size >= 4 && d.rs2() == insn.None)
		d.load(d.rd(), d.rs1(), 0, size, true)
		return
	}
	d.require(op%4 == 0 || op == swap || op == compareAndSwap || (op == storeConditional && size >= 4))
	d.store(insn.None, d.rs1(), 0, size)
	d.clobber(d.rd())
}

func (d *decoder) fence() {
	switch {
	case d.funct3() <= 1: // fence, fence.i, pause
	case d.is(0xfff0_7f80, 0x0040_2000): // cbo.zero
		d.overwriteAround(d.rs1())
	default: // cbo.inval, cbo.clean, cbo.flush
		d.require(d.is(0x7f80, 0x2000) && d.bits(31, 20) <= 2)
	}
}

func (d *decoder) system() {
	switch {
	case d.word == 0xc000_1073: // unimp
		d.in.Flow, d.in.Abort = insn.Stop, true
	case d.funct3() == 0:
		d.privileged()
	case d.funct3() != 4: // control and status registers
		d.clobber(d.rd())
	case d.is(0xf200_0000, 0x6000_0000): // hlv
		d.clobber(d.rd())
	case d.is(0xf200_0f80, 0x6200_0000): // hsv
		d.store(insn.None, d.rs1(), 0, 1<<d.bits(27, 26))
	default:
		d.refuse()
	}
}

func (d *decoder) privileged() {
	switch d.word {
	case 0x0000_0073: // ecall; the supervisor binary interface answers in two registers
		d.in.Trap = true
		d.clobber(a0)
		d.clobber(a1)
	case 0x0010_0073:
		d.breakpoint()
	case 0x0020_0073, 0x1020_0073, 0x3020_0073, 0x7020_0073, 0x7b20_0073: // uret, sret, mret, mnret, dret
		d.in.Flow = insn.Leave
	case 0x1050_0073, 0x00d0_0073, 0x01d0_0073, 0x1800_0073, 0x1810_0073: // wfi, wrs, Svinval's fences
	default:
		switch d.funct7() {
		case 0x09, 0x0b, 0x11, 0x13, 0x31, 0x33: // sfence.vma, sinval.vma, and the hypervisor's
			d.require(d.rd() == insn.None)
		default:
			d.refuse()
		}
	}
}
