package cause

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// trapCauses returns the meanings of RISC-V's mcause.
func trapCauses() map[uint64]string {
	return map[uint64]string{
		0: "misaligned instruction", 1: "instruction access fault", 2: "illegal instruction", 3: "breakpoint",
		4: "misaligned load", 5: "load access fault", 6: "misaligned store", 7: "store access fault",
		8: "ecall", 9: "ecall", 11: "ecall", 12: "instruction page fault", 13: "load page fault", 15: "store page fault",
	}
}

func isEnvironmentCall(mcause uint64) bool { return trapCauses()[mcause] == "ecall" }

// explainTrap is for RISC-V, whose mtval may be 0 on a processor that does not record addresses.
func (c *boardCrash) explainTrap() *Cause {
	const codeBits = 0xfff
	mcause, isKnown := c.Board.Special["mcause"]
	if !isKnown {
		return c.guessFromInstruction("a trap")
	}
	address, hasAddress := c.Board.Special["mtval"]
	code, cause := mcause&codeBits, &Cause{Kind: Fault, Detail: "a trap"}
	isBorneOut := code == 3 && c.isDecoded && c.in.Flow == insn.Stop
	switch {
	case c.Processor.Machine.Signed(int64(mcause)) < 0:
		return &Cause{Kind: Fault, Detail: fmt.Sprintf("interrupt %d", code)}
	case code == 0 && address%4 != 0 && c.isDecoded: // mepc is at the jump
		cause = &Cause{Kind: BadAddress, Address: hex(address), Detail: "jumping to " + hex(address)}
		isBorneOut = c.in.Flow != insn.Next
	case c.isNullCall(), slices.Contains([]uint64{0, 1, 12}, code):
		cause, isBorneOut = c.badJump(), c.isOutsideCode() || (c.faultingFrame() != nil && c.frames[0].PC == address)
	case code == 2:
		cause, isBorneOut = &Cause{Kind: IllegalInstruction}, c.isRefusable() || c.isEncodedAs(address)
	case slices.Contains([]uint64{4, 5, 6, 7, 13, 15}, code):
		cause = c.refusedAccess(address, hasAddress, code&2 != 0)
		if c.isDecoded && c.in.IsExact() && !c.touchesMemory() {
			c.doubt = staleMcause
		}
		isBorneOut = c.mayTouch(address)
	}
	cause.Message = fmt.Sprintf("%s (mcause %d)", cmp.Or(trapCauses()[code], "a cause of the processor's own"), code)
	return confirmed(cause, isBorneOut || c.doubt == staleMcause, "mcause") // that doubt is marked later
}

// isEncodedAs reports whether mtval holds the instruction, as it may after an illegal one.
func (c *boardCrash) isEncodedAs(mtval uint64) bool {
	return c.isDecoded && c.Processor.Order.Uint(c.codeAt(c.frames[0].PC)[:c.in.Len]) == mtval
}

func (c *boardCrash) refusedAccess(address uint64, isKnown, isWrite bool) *Cause {
	verb := verbOf(access{IsWrite: isWrite}, false)
	switch {
	case len(c.accesses) > 0 && address == 0 && (!isKnown || c.accesses[0].Address != 0):
		cause := c.badAccess(c.accesses[0].Address, verb)
		cause.inferFrom("the instruction and its registers")
		return cause
	case isKnown:
		return c.badAccess(address, verb)
	}
	return &Cause{Kind: BadAddress}
}

// explainXtensa reads EXCCAUSE and EXCVADDR.
func (c *boardCrash) explainXtensa() *Cause {
	code, isKnown := c.Board.Special["exccause"]
	name := map[uint64]string{
		0: "IllegalInstruction", 2: "InstructionFetchError", 3: "LoadStoreError", 6: "IntegerDivideByZero", 9: "LoadStoreAlignment",
		20: "InstrFetchProhibited", 28: "LoadProhibited", 29: "StoreProhibited",
	}[code]
	if !isKnown || name == "" {
		return &Cause{Kind: Fault}
	}
	address, hasAddress := c.Board.Special["excvaddr"]
	cause, isBorneOut := &Cause{Kind: BadAddress}, false
	switch {
	case code == 0:
		cause.Kind, isBorneOut = IllegalInstruction, c.isOutsideCode() || (c.isDecoded && c.in.Flow == insn.Stop)
	case code == 6:
		cause.Kind, cause.Detail, isBorneOut = Arithmetic, "division by zero", c.Divides
	case code == 2, code == 20:
		cause, isBorneOut = c.badJump(), c.isOutsideCode()
	case hasAddress:
		cause = c.badAccess(address, map[uint64]string{28: "reading", 29: "writing to"}[code])
		isBorneOut = c.touches(address) || c.isSuspect(access{Address: address, Size: c.wordSize(), IsWrite: code == 29})
	}
	cause.Message = fmt.Sprintf("%s (EXCCAUSE %d)", name, code)
	return confirmed(cause, isBorneOut, "EXCCAUSE")
}
