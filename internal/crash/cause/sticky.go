package cause

// The bits of CFSR stay set until firmware clears them, so it may tell of faults that were survived.
// Each is held against the instruction:
//
//	sdiv r3, r3, r1, with r1 = 0     PRECISERR    impossible: it touches no memory
//	                                 DIVBYZERO    evident
//
// If the handler has faulted too, the registers tell of both. The first fault gets only what its vector allows, and
// only an address that its own instruction gives, or that no later one can have left:
//
//	HardFault   str r2, [r3], with r3 = 0x40      PRECISERR, and BFAR = 0x40
//	BusFault    ldr r3, [r3], with r3 = 0x80      PRECISERR

import (
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/unwind"
)

// fit is how well an instruction accounts for a bit of CFSR.
type fit uint8

const (
	impossible fit = iota
	unlikely
	possible
	evident
)

const (
	ofLazySaving  = 1<<5 | 1<<13
	ofInstruction = badData | unaligned | undefined | noCoprocessor | divisionByZero
)

const refusedByMPU, refusedByBus = 1 << 1, 1 << 9

// byBreakpoint is a bit of HFSR.
const byBreakpoint = 1 << 31

// shareFaults returns the bits that may be the first fault's, and those that fit the later ones.
func (c *boardCrash) shareFaults(faults uint64) (own, afterwards uint64) {
	if len(c.later) == 0 {
		return faults, 0
	}
	own = faults & unwind.FaultsOf(c.vector)
	if c.faultingFrame() == nil {
		own |= faults & unwind.StackingFailed // which comes on the way into any handler
	}
	for _, fault := range c.later {
		fault.readInstruction()
		left := faults &^ (own & (unwind.StackingFailed | unwind.StackLimitHit)) & unwind.FaultsOf(fault.vector)
		fitting, _ := fault.latestFaults(left)
		afterwards |= fitting
	}
	for valid, register := range map[uint64]uint64{hasMMFAR: mmfar, hasBFAR: bfar} {
		if afterwards&valid != 0 && !c.touches(c.word(register, 0)) {
			own &^= valid
		}
	}
	if rest := own &^ afterwards; c.faultingFrame() == nil && rest&^hasAddresses != 0 { // no instruction shows that they share a bit
		own = rest
	}
	return own, afterwards
}

// latestFaults returns the bits that fit the instruction best, or 0 if none can, and whether the instruction confirms them.
func (c *boardCrash) latestFaults(faults uint64) (latest uint64, isSure bool) {
	recorded, f := faults&^hasAddresses, c.faultingFrame()
	switch {
	case recorded == 0:
		return faults, len(c.later) == 0
	case faults&unwind.StackingFailed != 0: // which comes with the access that overflowed. The stack's limits have to confirm it.
		return faults, recorded&^(unwind.StackingFailed|unwind.StackLimitHit|badData|ofLazySaving) == 0
	case faults&unwind.StackLimitHit != 0:
		return faults, recorded&^ofLazySaving == unwind.StackLimitHit
	case f == nil:
		return faults, false
	case f.Evidence == unwind.Scanned: // the cause is marked for that
		return faults, bits.OnesCount64(recorded) == 1
	}
	best, candidates := unlikely, 0
	for rest := recorded; rest != 0; rest &= rest - 1 {
		bit := rest & -rest
		fits := c.fitOf(bit, faults, f)
		if fits > best {
			best, latest = fits, 0
		}
		if fits == best {
			latest |= bit
		}
		if fits != impossible {
			candidates++
		}
	}
	isSure = bits.OnesCount64(latest) == 1 && (best == evident || (best == possible && candidates == 1 && latest&ofInstruction != 0))
	if latest&refusedByMPU != 0 {
		latest |= faults & hasMMFAR
	}
	if latest&refusedByBus != 0 {
		latest |= faults & hasBFAR
	}
	return latest, isSure
}

func (c *boardCrash) fitOf(bit, faults uint64, f *unwind.Frame) fit {
	isCode := !c.isOutsideCode()
	switch {
	case bit&unwind.FaultsOf(c.vector) == 0:
		return impossible
	case bit == invalidState:
		return evidentIf(f.IsAstray())
	case bit&badFetch != 0:
		return evidentIf(!isCode)
	case bit&ofInstruction == 0:
		return possible
	case f.IsAstray() || !isCode:
		return unlikely
	}
	code := c.codeAt(f.PC)
	isTrap := c.isDecoded && c.in.Flow == insn.Stop
	switch {
	case bit == divisionByZero:
		return c.fitOfDivision(code, f)
	case c.Divides:
		return impossible
	case bit == undefined:
		return evidentIf(c.isRefusable())
	case isTrap:
		return impossible
	case bit == noCoprocessor:
		const coprocessorSpace = 0xec
		if len(code) > 1 && code[1]&coprocessorSpace == coprocessorSpace {
			return possible
		}
		return unlikely
	}
	return c.fitOfAccess(bit, faults)
}

func (c *boardCrash) touchesMemory() bool {
	return slices.ContainsFunc(c.in.Ops, func(op insn.Op) bool { return op.Kind == insn.Load || op.Kind == insn.Store })
}

// latestHardFaults returns the bits of HFSR that can be this fault's. They too stay set.
func (c *boardCrash) latestHardFaults() uint64 {
	const hardFault, bkpt = 3, 0xbe
	hard := c.word(hfsr, 0)
	if c.vector != hardFault && unwind.IsFault(c.vector) {
		return 0
	}
	if f := c.faultingFrame(); f != nil {
		if code := c.codeAt(f.PC); len(code) > 1 && code[1] != bkpt {
			hard &^= byBreakpoint
		}
	}
	return hard
}

func evidentIf(holds bool) fit {
	if holds {
		return evident
	}
	return unlikely
}

// fitOfDivision reads the divisor, whose register is in the lowest bits of the second halfword.
func (c *boardCrash) fitOfDivision(code []byte, f *unwind.Frame) fit {
	if !c.Divides || len(code) < 4 {
		return impossible
	}
	if divisor, isKnown := f.Registers.Get(uint32(code[2] & 15)); isKnown && divisor != 0 {
		return unlikely
	}
	return evident
}

func (c *boardCrash) fitOfAccess(bit, faults uint64) fit {
	isValid, register := faults&hasBFAR != 0, uint64(bfar)
	if bit == refusedByMPU {
		isValid, register = faults&hasMMFAR != 0, mmfar
	}
	switch {
	case !c.touchesMemory():
		return unlikely
	case len(c.accesses) == 0:
		return possible
	case bit == unaligned:
		return evidentIf(slices.ContainsFunc(c.accesses, c.isMisaligned))
	case !isValid:
		return possible
	}
	return evidentIf(c.touches(c.word(register, 0)))
}
