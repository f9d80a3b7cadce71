package powerpc

import "github.com/innards-dev/innards/internal/arch/insn"

const mfspr, mtspr = 339, 467

// special returns the number of the register that mfspr or mtspr names. Its halves are swapped in the encoding.
func (w word) special() uint32 { return w.bits(15, 11)<<5 | w.bits(20, 16) }

// branchRegister returns that register if it is LR or CTR, and otherwise None.
func (w word) branchRegister() insn.Reg {
	switch w.special() {
	case 8:
		return lr
	case 9:
		return ctr
	}
	return insn.None
}

// system decodes the rest of the extended opcodes.
func (d *decoder) system() {
	if isSelect := d.bits(5, 1) == 15; isSelect {
		d.set(insn.Select, d.rt(), d.base(), d.rb(), 0)
		return
	}
	switch operation := d.extended(); operation {
	case 0, 32: // cmpw, cmplw
		d.compare(d.rb(), 0, operation == 32)
	case 4:
		d.trap()
	case mfspr:
		if from := d.branchRegister(); from != insn.None {
			d.move(d.rt(), from)
		} else {
			d.clobber(d.rt())
		}
	case mtspr:
		if to := d.branchRegister(); to != insn.None {
			d.move(to, d.rt())
		} else {
			d.in.Uses |= insn.Regs(d.rt())
		}
	case 144: // mtcrf
		for field := range uint8(8) {
			if d.bit(19 - uint(field)) {
				d.clobberField(field)
			}
		}
	case 512: // mcrxr
		d.clobberField(d.field())
	case 19, 83, 323, 334, 371, 595, 659: // mfcr, mfmsr, mfdcr, mfpmr, mftb, mfsr, mfsrin
		d.clobber(d.rt())
	case 131, 146, 210, 242, 451, 462: // wrtee, mtmsr, mtsr, mtsrin, mtdcr, mtpmr
		d.in.Uses |= insn.Regs(d.rt())
	case 914, 946: // tlbsx and tlbre, which have a result on the 4xx and an empty field on the e500
		d.clobber(d.rt())
		d.clobberField(0)
	case 654, 686, 910: // tbegin., tend., tabort.: a failed transaction comes back with the registers that it began with
		d.clobberField(0)
	case 62, 163, 598, 854, // wait, wrteei, sync, eieio
		22, 54, 86, 246, 262, 278, 982, // icbt, dcbst, dcbf, dcbtst, the 405's icbt, dcbt, icbi
		134, 166, 230, 390, 454, 486, 966, // locking and invalidating caches
		306, 370, 566, 786, 978, 1010, // the TLB
		6, 38, 342, 374, 822: // lvsl, lvsr, and AltiVec's streams
	default:
		d.refuse()
	}
}

// The operations of the floating-point groups that move words as they are.
const fsel, fneg, fmr, fnabs, fabs, fcpsgn = 23, 40, 72, 136, 264, 8

// hasThreeOperands reports whether a floating-point instruction has the short opcode of arithmetic.
func (w word) hasThreeOperands() bool { return w.bit(5) }

// setsFloat reports whether a floating-point instruction has a floating-point register for its result.
func (w word) setsFloat() bool {
	switch w.extended() {
	case 0, 32, 64, 38, 70, 134, 711: // fcmpu, fcmpo, mcrfs, mtfsb1, mtfsb0, mtfsfi, mtfsf
		return false
	}
	return true
}

func (d *decoder) float() {
	if d.hasThreeOperands() {
		operation := d.bits(5, 1)
		d.require(operation >= 18 && operation != 19 && operation != 27 && (operation != fsel || d.opcode() == opDouble))
	} else {
		d.require(d.opcode() == opDouble)
		switch d.extended() {
		case 0, 32, 64:
			d.clobberField(d.field())
		case fneg, fmr, fnabs, fabs, fcpsgn,
			12, 14, 15, 142, 143, 392, 424, 456, 488, 814, 815, 846, // rounding and conversion
			38, 70, 134, 583, 711: // the status register
		default:
			d.refuse()
		}
	}
	if d.bit(0) {
		d.clobberField(1)
	}
}

// vector decodes AltiVec's arithmetic, which touches neither a general register nor memory.
func (d *decoder) vector() {
	const comparison, summary = 6, 6
	switch low := d.bits(5, 0); {
	case low >= 32: // four operands
		d.require(low <= 47 && low != 35 && low != 45)
	case low == comparison:
		if d.bit(10) {
			d.clobberField(summary)
		}
	default:
		d.require(low%2 == 0 && low <= 14)
	}
}
