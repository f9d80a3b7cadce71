package cause

// A microcontroller has no signals. Its fault is the outermost exception on the stack that is no interrupt, or
// the one whose registers the firmware printed. The processor's fault registers then say what was wrong (cortexm.go,
// traps.go). Where they were not dumped, the instruction and its registers are asked.
//
// A cause is certain only if both agree: a fault register, and the instruction, its registers or the stack's limits.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// boardCrash is a crash of firmware. It has no frames if the one that faulted was not found.
type boardCrash struct {
	*crash
	unwinder *unwind.Unwinder
	vector   uint16
	doubt    string // what the fault is inferred from, if no frame shows it
	reason   string // what the firmware printed, or passed to its handler of fatal errors
	blamed   *blame // nil unless the evidence for an overflow names the stack too
	// later has the faults that the handlers of the first went on to make, the outermost first.
	later []*boardCrash
	// The rest describes the instruction that faulted, as far as that is known.
	arch.Spelling
	in        insn.Inst
	isDecoded bool
	accesses  []access
}

// Fault registers outlast their fault, so they are a guess unless the stop is shown to be inside it.
const (
	staleMcause = "mcause, which may be that of an earlier trap"
	staleCFSR   = "CFSR, whose bits may be those of earlier faults"
)

// findOnBoard returns nil unless the thread that was running is handling a fault, or reporting a failure.
func findOnBoard(t *target.Target, unwinder *unwind.Unwinder) *Cause {
	if len(t.Threads) == 0 || t.Threads[0].IsSwitchedOut() || t.Processor.Machine == nil {
		return nil
	}
	c := &boardCrash{crash: newCrash(t, unwinder, 0, false), unwinder: unwinder, vector: unwind.UnknownVector}
	whole := c.frames
	c.reason = cmp.Or(c.Board.Reason, c.fatalReason())
	hasFaulted := c.rewindToFault()
	if !hasFaulted {
		c.frames = whole
	}
	cause := c.reportedFailure(hasFaulted)
	switch {
	case cause != nil:
	case hasFaulted:
		cause = c.explainException()
	case c.hasLeftMainStack():
		cause, c.blamed = &Cause{Kind: StackOverflow, InferredFrom: "a handler's frames that go on into a task's stack"}, new(c.blameMain())
	case c.isInterruptBelowStack():
		cause = &Cause{Kind: StackOverflow, InferredFrom: "a stack pointer below its stack"}
	default:
		return nil
	}
	if cause.Kind == StackOverflow {
		c.settleOverflow(cause)
	}
	if task := c.thread.Task; task != nil && task.IsDisputed {
		cause.inferFrom("a stack pointer in this task's stack, though the kernel's current task is another, or none")
	}
	cause.TID, cause.Signature = c.thread.TID, c.signature(cause)
	return cause
}

// rewindToFault drops the frames of the handlers that came after the first fault, and reports whether there was one.
func (c *boardCrash) rewindToFault() bool {
	if faults := c.faultsOnStack(); len(faults) > 0 {
		c.frames, c.vector, c.later = faults[0].frames, faults[0].vector, faults[1:]
		if f := c.frames[0]; unwind.IsFault(f.Within) && f.Evidence < unwind.Scanned { // the frame of the first is lost
			c.frames, c.vector, c.later = nil, f.Within, faults
		}
		return true
	}
	first := slices.IndexFunc(c.frames, func(f unwind.Frame) bool { return f.Exception })
	switch {
	case first < 0 && c.isCutShort && c.hasFaultInMcause():
		c.frames, c.doubt = nil, staleMcause
		if pc, isKnown := c.Board.Special["mepc"]; isKnown {
			c.frames = []unwind.Frame{{Position: unwind.Position{PC: pc, Interrupted: true}}}
		}
	case !c.showsFault(first >= 0):
		return false
	case first >= 0 && c.frames[first].Vector == unwind.UnknownVector:
		c.frames = c.frames[first:]
	default:
		c.frames = nil
	}
	return true
}

// faultsOnStack returns the crash as it was at each fault, the outermost first.
func (c *boardCrash) faultsOnStack() (faults []*boardCrash) {
	for depth, f := range slices.Backward(c.frames) {
		isFault := f.Exception && c.isFault(f.Vector)
		if !isFault && (depth > 0 || !c.thread.IsStacked) {
			continue
		}
		rewound := *c.crash
		rewound.frames = c.frames[depth:]
		fault := &boardCrash{crash: &rewound, unwinder: c.unwinder, vector: unwind.UnknownVector}
		if isFault {
			fault.vector = f.Vector
		}
		faults = append(faults, fault)
	}
	return faults
}

func (c *boardCrash) isFault(vector uint16) bool {
	if c.Processor.HasTrapVector {
		return vector&(unwind.InterruptBit|unwind.UnknownVector) == 0 && !isEnvironmentCall(uint64(vector))
	}
	return unwind.IsFault(vector)
}

func (c *boardCrash) hasFaultInMcause() bool {
	mcause := c.Board.Special["mcause"] // which is 0 after a reset
	return mcause != 0 && trapCauses()[mcause] != "" && !isEnvironmentCall(mcause)
}

// showsFault reports whether the registers do, though no frame is known to be a fault's.
func (c *boardCrash) showsFault(isInHandler bool) bool {
	const vectorBits = 0x1ff
	status, hasStatus := c.Board.Special["xpsr"]
	switch {
	case c.Processor.MayHaveModes:
		return modeFault(status) != ""
	case c.Processor.MayBeCortexM && hasStatus:
		c.vector = uint16(status & vectorBits)
		return unwind.IsFault(c.vector)
	case c.Processor.MayBeCortexM:
		c.doubt = staleCFSR
		return isInHandler && c.word(unwind.FaultStatus, 0) != 0
	}
	return false
}

// reportedFailure knows the routines by which firmware reports what it has found wrong itself.
func (c *boardCrash) reportedFailure(hasFaulted bool) *Cause {
	reason := c.reason
	if at := c.findNamed("__stack_chk_fail", "_StackCheckHandler"); at >= 0 { // which Zephyr reports as an overflow
		return c.seenAt(at, &Cause{Kind: Abort, Detail: "the stack protector found a frame overwritten"})
	}
	if cause := c.reportedOverflow(hasFaulted); cause != nil {
		return cause
	}
	if at := c.findNamed("__assert_func"); at >= 0 && len(c.Processor.Machine.Arguments) > 3 {
		cause := c.assertionFromCall(at, 3, 0, 1)
		cause.Message = cmp.Or(cause.Message, reason)
		return c.seenAt(at, cause)
	}
	if at := c.findNamed("vAssertCalled", "assert_post_action", "assert_failed"); at >= 0 {
		return &Cause{Kind: Assertion, Message: reason, InferredFrom: "the name of " + c.functionOf(at).name, depth: at + 1}
	}
	switch {
	case strings.HasPrefix(reason, "assert"):
		return &Cause{Kind: Assertion, Message: reason}
	case c.findAbort() >= 0:
		return c.seenAt(c.findAbort(), &Cause{Kind: Abort, Message: reason, depth: c.findAbort()})
	case strings.HasPrefix(reason, "abort"):
		return &Cause{Kind: Abort, Message: reason}
	case reason == "kernel oops", reason == "kernel panic":
		return &Cause{Kind: Panic, Message: reason}
	}
	return nil
}

// seenAt marks a cause that rests on a frame, if that is a guess.
func (c *boardCrash) seenAt(depth int, cause *Cause) *Cause {
	if evidence := c.frames[depth].Evidence; evidence == unwind.Scanned || evidence == unwind.BeyondScan {
		cause.inferFrom("a frame that is a guess")
	}
	return cause
}

func (c *boardCrash) explainException() (cause *Cause) {
	c.readInstruction()
	switch p := c.Processor; {
	case p.MayBeCortexM && c.faultingFrame() != nil && c.frames[0].IsInSystemCall:
		cause = &Cause{Kind: Fault, Detail: "an svc that could not be taken, as when interrupts are masked or a handler runs", InferredFrom: "the instruction before the pc"}
	case p.MayHaveModes:
		cause = c.explainMode()
	case p.MayBeCortexM:
		cause = c.explainCortexM()
	case p.HasTrapVector:
		cause = c.explainTrap()
	default:
		cause = c.explainXtensa()
	}
	if cause.Kind != StackOverflow && c.isBelowStack() {
		cause.Kind = StackOverflow
		cause.inferFrom("a stack pointer below its stack")
	}
	if f := c.faultingFrame(); f != nil && f.Evidence >= unwind.Scanned && cause.Kind != StackOverflow {
		cause.inferFrom("an exception's frame that is a guess")
	}
	if c.doubt != "" && cause.InferredFrom != c.doubt {
		cause.inferFrom(c.doubt)
	}
	if cause.Kind == Fault {
		cause.subject = cmp.Or(cause.subject, cause.Detail)
	}
	cause.Message, cause.Instruction = cmp.Or(cause.Message, c.Board.Reason), c.Text
	return cause
}

func (c *boardCrash) readInstruction() {
	f := c.faultingFrame()
	if f == nil || !c.IsCode(f.PC) || c.isNullCall() {
		return
	}
	const svcSize = 2
	pc := f.PC
	if f.IsInSystemCall && c.Processor.MayBeCortexM {
		pc -= svcSize
	}
	code, set, spell := c.codeAt(pc), c.unwinder.SetAt(pc), c.Processor.Spell
	if set == c.Processor.PlainSet {
		spell = c.Processor.SpellPlain
	}
	if spell != nil {
		c.Spelling = spell(code, pc)
	}
	c.isDecoded = set.Decode(&c.in, code, pc, 0)
	if c.isDecoded {
		e := c.newEvaluator(&f.Registers)
		e.Apply(&c.in)
		c.accesses = e.Accesses
	}
}

// faultingFrame returns nil if the pc of the fault is lost.
func (c *boardCrash) faultingFrame() *unwind.Frame {
	if len(c.frames) == 0 || !c.frames[0].Interrupted {
		return nil
	}
	return &c.frames[0]
}

func (c *boardCrash) isNullCall() bool {
	f := c.faultingFrame()
	return f != nil && f.PC == 0
}

// confirmed marks a cause that a register names as inferred, unless something else bears it out.
func confirmed(cause *Cause, isBorneOut bool, register string) *Cause {
	if !isBorneOut {
		cause.restOn(register)
	}
	return cause
}

// isRefusable reports whether the instruction is one that a processor would not run.
func (c *boardCrash) isRefusable() bool {
	f := c.faultingFrame()
	return f != nil && (!c.isDecoded || c.in.Flow == insn.Stop)
}

// isOutsideCode reports whether the pc is known, and bears out a refused fetch.
func (c *boardCrash) isOutsideCode() bool {
	f := c.faultingFrame()
	return f != nil && (!c.IsCode(f.PC) || c.isNullCall())
}

// mayTouch reports whether the instruction reads or writes an address, as far as its registers are known.
func (c *boardCrash) mayTouch(address uint64) bool {
	return c.touchesMemory() && (len(c.accesses) == 0 || c.touches(address))
}

// touches allows for a misaligned access, of which the processor may record the start of the word.
func (c *boardCrash) touches(address uint64) bool {
	return slices.ContainsFunc(c.accesses, func(a access) bool { return address-a.Address < a.Size || address == a.Address&^(c.wordSize()-1) })
}

// badJump explains a pc at which nothing can be run.
func (c *boardCrash) badJump() *Cause {
	f := c.faultingFrame()
	if f == nil {
		return &Cause{Kind: BadAddress, Detail: "fetching an instruction"}
	}
	cause := &Cause{Kind: BadAddress, Address: hex(f.PC), Detail: "jumping to " + hex(f.PC), depth: 1}
	if f.PC == 0 {
		cause.Kind = NullPointer
	}
	return cause
}

// badAccess explains an address that the processor recorded. The verb is "" if it did not say which way the data went.
func (c *boardCrash) badAccess(address uint64, verb string) *Cause {
	for _, op := range c.in.Ops {
		if verb == "" && c.isDecoded && (op.Kind == insn.Load || op.Kind == insn.Store) {
			verb = verbOf(access{IsWrite: op.Kind == insn.Store}, false)
		}
	}
	cause := &Cause{Kind: BadAddress, Address: hex(address), Detail: cmp.Or(verb, "at") + " " + hex(address)}
	switch isLost := c.faultingFrame() == nil; {
	case c.isInGuard(address):
		cause.Kind = StackOverflow
		if !c.isJustBelowStack(address) && !c.isAtEndOfStack() {
			cause.inferFrom("a push that was refused")
		}
	case !c.isInTasksGuard(address):
	case isLost && c.stack().task != nil, !isLost && c.Board.Kernel != nil && c.Board.Kernel.IsSwitching(c.frames[0].PC):
		cause.Kind, c.blamed = StackOverflow, new(blameTask(c.thread))
		cause.inferFrom("an address just below the stack")
	}
	return cause
}

// guessFromInstruction is for a fault whose registers are not there.
func (c *boardCrash) guessFromInstruction(name string) *Cause {
	f, cause := c.faultingFrame(), &Cause{Kind: Fault, Detail: name}
	switch {
	case f == nil && len(c.frames) > 0:
		return &Cause{Kind: StackOverflow, InferredFrom: "an exception's frame that lies below the memory"}
	case f == nil:
		return cause
	case f.PC == 0:
		return c.badJump()
	case !c.IsCode(f.PC) && c.mayHaveRun(f):
		cause.Detail += outsideCode
		return cause
	case !c.IsCode(f.PC):
		cause = c.badJump()
	case f.IsAstray():
		c.Spelling, cause.Message = arch.Spelling{}, "a jump to an address without the Thumb bit" // the instruction there did not run
		return cause
	case c.isDecoded && c.in.Flow == insn.Stop:
		cause = &Cause{Kind: IllegalInstruction}
	case c.Divides:
		cause = &Cause{Kind: Arithmetic, Detail: "division by zero"}
	case len(c.accesses) > 0 && c.isSuspect(c.accesses[0]):
		cause = c.badAccess(c.accesses[0].Address, "")
		// Elsewhere there may be no memory, and most processors allow it.
		if a := c.accesses[0]; cause.Kind == BadAddress && c.isMisaligned(a) && (c.Processor.IsBaselineCortexM || c.isOwn(a)) {
			cause.Message = "an unaligned access"
		}
	default:
		return cause
	}
	cause.inferFrom("the instruction and its registers")
	return cause
}

const outsideCode = ", outside the code of the ELF file"

// mayHaveRun reports whether the memory at a pc holds a load or a store, which may have faulted though its fetch did not.
func (c *boardCrash) mayHaveRun(f *unwind.Frame) bool {
	var in insn.Inst
	isAccess := func(op insn.Op) bool { return op.Kind == insn.Load || op.Kind == insn.Store }
	return !f.IsAstray() && c.unwinder.SetAt(f.PC).Decode(&in, c.codeAt(f.PC), f.PC, 0) && slices.ContainsFunc(in.Ops, isAccess)
}

// isSuspect leaves out an aligned access to the program's own variables, which an imprecise fault may have stopped at.
func (c *boardCrash) isSuspect(a access) bool { return !c.isOwn(a) || c.isMisaligned(a) }

func (c *boardCrash) isOwn(a access) bool {
	return c.IsInModule(a.Address) && (!a.IsWrite || !c.IsCode(a.Address)) && a.Address >= nullPage
}

func (c *boardCrash) isMisaligned(a access) bool { return a.Address%min(a.Size, c.wordSize()) != 0 }

// NameOfVector words the Vector of an exception's frame.
func NameOfVector(p *arch.Processor, vector uint16) string {
	const firstInterrupt = 16
	switch name := cortexMVectors()[vector]; {
	case vector == unwind.UnknownVector:
		return "exception"
	case vector&unwind.InterruptBit != 0:
		return fmt.Sprintf("interrupt %d", vector&^unwind.InterruptBit)
	case p.HasTrapVector:
		return cmp.Or(trapCauses()[uint64(vector)], fmt.Sprintf("trap %d", vector))
	case vector >= firstInterrupt:
		return fmt.Sprintf("IRQ %d", vector-firstInterrupt)
	case name != "":
		return name
	}
	return fmt.Sprintf("exception %d", vector)
}
