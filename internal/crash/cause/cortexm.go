package cause

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// The addresses of the registers that follow CFSR.
const hfsr, mmfar, bfar = unwind.FaultStatus + 4, unwind.FaultStatus + 12, unwind.FaultStatus + 16

// The bits of CFSR that choose the kind.
const (
	badFetch       = 1<<0 | 1<<8
	badData        = 1<<1 | 1<<9
	hasMMFAR       = 1 << 7
	hasBFAR        = 1 << 15
	hasAddresses   = hasMMFAR | hasBFAR
	undefined      = 1 << 16
	invalidState   = 1 << 17
	noCoprocessor  = 1 << 19
	unaligned      = 1 << 24
	divisionByZero = 1 << 25
)

func cortexMVectors() map[uint16]string {
	return map[uint16]string{
		2: "NMI", 3: "HardFault", 4: "MemManage", 5: "BusFault", 6: "UsageFault", 7: "SecureFault", 11: "SVCall", 12: "DebugMonitor", 14: "PendSV", 15: "SysTick",
	}
}

// decodeFaults words the bits of CFSR and HFSR.
func decodeFaults(faults, hard uint64) string {
	meanings := [...]string{
		0: "a fetch from memory that is not executable (IACCVIOL)", 1: "the MPU refused a data access (DACCVIOL)",
		3: "the MPU refused to pop an exception's frame (MUNSTKERR)", 4: "the MPU refused to push the exception's frame (MSTKERR)",
		5: "the MPU refused to save the FPU's registers (MLSPERR)",
		8: "a bus error on an instruction fetch (IBUSERR)", 9: "a precise bus error (PRECISERR)",
		10: "an imprecise bus error, so the pc is past the store that failed (IMPRECISERR)",
		11: "a bus error in popping an exception's frame (UNSTKERR)", 12: "a bus error in pushing the exception's frame (STKERR)",
		13: "a bus error in saving the FPU's registers (LSPERR)",
		16: "an undefined instruction (UNDEFINSTR)", 17: "a jump to an address without the Thumb bit (INVSTATE)",
		18: "a return with a bad EXC_RETURN or frame (INVPC)", 19: "the FPU is off or absent (NOCP)",
		20: "the stack pointer went below its limit (STKOF)", 24: "an unaligned access (UNALIGNED)", 25: "a division by zero (DIVBYZERO)",
		32 + 1: "the vector table could not be read (VECTTBL)", 32 + 31: "a breakpoint with no debugger (DEBUGEVT)",
	}
	var said []string
	for bit, meaning := range meanings {
		if (hard<<32|faults)>>bit&1 != 0 && meaning != "" {
			said = append(said, meaning)
		}
	}
	return strings.Join(said, "; ")
}

func (c *boardCrash) explainCortexM() *Cause {
	name := "a fault"
	if unwind.IsFault(c.vector) {
		name = cortexMVectors()[c.vector]
	}
	faults, err := target.ReadWord(c, c.Processor, unwind.FaultStatus)
	hard := c.latestHardFaults()
	message := decodeFaults(faults, hard)
	switch {
	case c.Processor.IsBaselineCortexM:
		return c.guessFromInstruction(name)
	case err != nil:
		cause := c.guessFromInstruction(name)
		cause.Message = strings.TrimPrefix(cause.Message+"; CFSR is not known (dump 0xe000ed00 to 0xe000ed40, for --memory)", "; ")
		return cause
	case message == "":
		return c.guessFromInstruction(name)
	}
	own, afterwards := c.shareFaults(faults)
	latest, isSure := c.latestFaults(own)
	cause := c.explainFaults(latest, name)
	if latest == 0 && faults != 0 {
		cause = c.guessFromInstruction(name)
	}
	parts, rest := []string{decodeFaults(latest, hard)}, decodeFaults(faults&^latest&^afterwards, 0)
	if len(c.later) > 0 {
		parts = append(parts, strings.TrimSuffix("its handler then faulted too: "+decodeFaults(afterwards, 0), ": "))
	}
	if rest != "" && len(c.later) > 0 {
		parts = append(parts, "CFSR also holds "+rest)
	} else if rest != "" {
		parts = append(parts, "CFSR also holds, from before, "+rest)
	}
	cause.Message = strings.TrimPrefix(strings.Join(parts, "; "), "; ")
	switch isOnlyBit := bits.OnesCount64(faults&^hasAddresses) <= 1; {
	case latest != 0 && decodeFaults(0, hard) != "", !isSure && !isOnlyBit:
		cause.inferFrom(staleCFSR)
	case faults == 0 && (hard&byBreakpoint == 0 || c.faultingFrame() == nil):
		cause.restOn("HFSR")
	case !isSure:
		cause.restOn("CFSR")
	}
	return cause
}

func (c *boardCrash) explainFaults(faults uint64, name string) *Cause {
	address, err := target.ReadWord(c, c.Processor, mmfar)
	if faults&hasMMFAR == 0 {
		address, err = target.ReadWord(c, c.Processor, bfar)
	}
	hasAddress := faults&hasAddresses != 0 && err == nil
	switch {
	case faults&unwind.StackLimitHit != 0:
		return c.explainStackLimit()
	case faults&unwind.StackingFailed != 0:
		c.Spelling = arch.Spelling{}
		return c.explainStacking(address, hasAddress)
	case c.isNullCall():
		return c.badJump()
	case hasAddress:
		return c.badAccess(address, "")
	case faults&badFetch != 0:
		return c.badJump()
	case faults&(badData|unaligned) != 0 && len(c.accesses) > 0:
		cause := c.badAccess(c.accesses[0].Address, "")
		cause.inferFrom("the instruction and its registers")
		return cause
	case faults&divisionByZero != 0:
		return &Cause{Kind: Arithmetic, Detail: "division by zero"}
	case faults&(undefined|noCoprocessor) != 0:
		return &Cause{Kind: IllegalInstruction}
	case faults&(unwind.Imprecise|invalidState) != 0: // the instruction at the pc has no part in it
		c.Spelling = arch.Spelling{}
	}
	return &Cause{Kind: Fault, Detail: name}
}

// explainStacking tells an overflow from a wild stack pointer, which has no frames just above it.
func (c *boardCrash) explainStacking(address uint64, hasAddress bool) *Cause {
	sp, isKnown := c.faultingSP()
	cause := &Cause{Kind: StackOverflow}
	if hasAddress {
		cause.Address = hex(address)
	}
	switch {
	case isKnown && (c.isJustBelowStack(sp) || c.isJustBelowStack(sp-mpuGuard)):
	case hasAddress && c.stack().task != nil && c.isInTasksGuard(address):
	case !isKnown && c.stack().task != nil && c.thread.Task != nil && c.thread.Task.IsUsedUp():
		cause.inferFrom("a stack whose paint is used up")
	case len(c.frames) > 0:
		cause.inferFrom("a stack that ends where the exception's frame was refused")
	case isKnown && c.isOnProcessStack():
		cause.Kind, cause.Detail = Fault, fmt.Sprintf("an overflow or a bad stack pointer, %#x", sp)
	default:
		cause.Kind, cause.Detail = Fault, "an overflow or a bad stack pointer"
	}
	return cause
}

// modeFault names the fault that puts Arm's other processors into the mode of a CPSR, or is "".
func modeFault(status uint64) string {
	return map[uint64]string{0x17: "an abort", 0x1b: "an undefined instruction"}[status&0x1f]
}

// isAsynchronous knows an external abort and a parity error, in both forms of DFSR.
func isAsynchronous(dfsr uint64) bool {
	const isLong = 1 << 9
	if dfsr&isLong != 0 {
		return dfsr&0x3f == 0x11 || dfsr&0x3f == 0x19
	}
	return dfsr&0x40f == 0x406 || dfsr&0x40f == 0x408
}

func (c *boardCrash) explainMode() *Cause {
	const undefinedMode = 0x1b
	status := c.Board.Special["xpsr"]
	address, hasAddress := c.Board.Special["dfar"]
	mayBeData := !c.isOutsideCode() || c.frames[0].IsDataAbort // code may have been put in RAM
	switch {
	case status&0x1f == undefinedMode:
		return confirmed(&Cause{Kind: IllegalInstruction}, c.isRefusable(), "the processor's mode")
	case isAsynchronous(c.Board.Special["dfsr"]) && mayBeData: // DFAR is then not set, and the pc is past the access
		c.Spelling = arch.Spelling{}
		return &Cause{Kind: Fault, Detail: "an asynchronous abort", InferredFrom: "DFSR alone"}
	case hasAddress && c.Board.Special["dfsr"] != 0 && mayBeData:
		return confirmed(c.badAccess(address, ""), c.mayTouch(address), "DFAR")
	case mayBeData && c.isOutsideCode():
		return &Cause{Kind: Fault, Detail: "a data abort" + outsideCode}
	case modeFault(status) == "":
		return c.guessFromInstruction("a fault")
	}
	return c.guessFromInstruction(modeFault(status))
}
