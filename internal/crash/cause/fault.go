package cause

import (
	"cmp"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/target"
)

const (
	nullPage      = 4 << 10
	smallestPage  = 4 << 10
	largestObject = 16 << 20 // how far from a null pointer one of its members may be
	deepestProbe  = 20 << 10 // how far below the stack pointer compilers touch the stack
	widestGuard   = 1 << 20
)

// instruction is what the interrupted instruction does, given the registers and the memory map.
type instruction struct {
	arch.Spelling
	accesses []access
	signal   int    // that it cannot but raise, or 0. A division is taken to raise one.
	refused  access // with SIGSEGV
	isJump   bool   // so what was refused is where it goes, or has gone
}

func (c *crash) faultOfInstruction() (found instruction) {
	if len(c.frames) == 0 {
		return found
	}
	m, f := c.Processor.Machine, &c.frames[0]
	if !c.IsCode(f.PC) {
		if c.Truncated && c.IsInModule(f.PC) {
			return found
		}
		return instruction{signal: target.SIGSEGV, refused: access{Address: f.PC}, isJump: true}
	}
	code := c.codeAt(f.PC)
	if c.Processor.Spell != nil {
		found.Spelling = c.Processor.Spell(code, f.PC)
	}
	var in insn.Inst
	if !m.Decode(&in, code, f.PC, 0) {
		return found
	}
	e := c.newEvaluator(&f.Registers)
	e.Apply(&in)
	found.accesses = e.Accesses
	if sp, isKnown := c.sp(f); isKnown && in.Flow == insn.Call && m.Pushed() > 0 {
		found.accesses = append(found.accesses, access{Address: sp - uint64(m.Pushed()), Size: uint64(m.Pushed()), IsWrite: true})
	}
	for _, a := range found.accesses {
		if c.Permits(a.Address, a.IsWrite) { // it may still run on into the next page
			a.Address = max(a.Address, (a.Address+a.Size-1)&^(smallestPage-1))
		}
		if !c.Permits(a.Address, a.IsWrite) {
			found.signal, found.refused = target.SIGSEGV, a
			return found
		}
	}
	switch to, isKnown := e.Destination(&in); {
	case in.Via != insn.None && isKnown && !c.IsCode(c.StripSignature(to)):
		found.signal, found.refused, found.isJump = target.SIGSEGV, access{Address: to}, true
	case in.Flow == insn.Stop:
		found.signal = c.Processor.Linux.SignalOfStop(code)
	case found.Divides && (c.Signal.Number == target.SIGFPE || c.Signal.Number == target.SIGABRT):
		found.signal = target.SIGFPE
	}
	return found
}

// explainInstruction is for a fault of which the kernel's account is lost.
func (c *crash) explainInstruction(in instruction) *Cause {
	cause := &Cause{Kind: Fault, Detail: "a trap"}
	switch in.signal {
	case target.SIGSEGV:
		cause = c.explainAccess(in.refused, verbOf(in.refused, in.isJump))
	case target.SIGFPE:
		cause = &Cause{Kind: Arithmetic, Detail: faultCodes(target.SIGFPE)[1]}
	case target.SIGILL:
		cause = &Cause{Kind: IllegalInstruction}
	}
	cause.Signal, cause.Instruction = in.signal, in.Text
	cause.inferFrom("the instruction and its registers")
	return cause
}

// explainFault is for a signal that the kernel raised.
func (c *crash) explainFault() *Cause {
	s, in := c.signal, c.faultOfInstruction()
	name, meaning := target.Signal{Number: s.Number}.String(), faultCodes(s.Number)[s.Code]
	cause := &Cause{Kind: Fault, Detail: name}
	switch isAccess := s.Number == target.SIGSEGV || s.Number == target.SIGBUS; {
	case isAccess && s.HasAddress:
		refused, verb := access{Address: c.StripTag(s.Address)}, "at"
		if len(c.frames) > 0 && refused.Address == c.frames[0].PC {
			verb = verbOf(refused, true)
		}
		for _, a := range in.accesses { // of a load and a store at one address, the one that is refused
			if refused.Address-a.Address < a.Size && (verb == "at" || c.Permits(refused.Address, false)) {
				a.Address = refused.Address
				refused, verb = a, verbOf(a, false)
			}
		}
		cause = c.explainAccess(refused, verb)
		if cause.Kind == BadAddress && meaning != "" {
			cause.Detail += " (" + meaning + ")"
		}
	case isAccess && in.signal == target.SIGSEGV: // no address is given if it is not canonical, or if a handler found no stack
		return c.explainInstruction(in)
	case isAccess:
		cause.Detail = name + " with no address, as for a misaligned vector or a privileged instruction"
	case s.Number == target.SIGFPE:
		cause = &Cause{Kind: Arithmetic, Detail: meaning}
	case s.Number == target.SIGILL:
		cause = &Cause{Kind: IllegalInstruction}
	case s.Number == target.SIGTRAP && in.signal == target.SIGTRAP:
		cause.Detail = "a trap"
	case s.Number == target.SIGSYS:
		return &Cause{Kind: Fault, Detail: "a system call that is not allowed"}
	case s.Number == target.SIGTRAP: // the thread may be past the instruction
		return cause
	default:
		return &Cause{Kind: SentSignal, Detail: name + " from the kernel"}
	}
	cause.Instruction = in.Text
	return cause
}

// faultCodes returns the meanings of a signal's si_code.
func faultCodes(signal int) map[int]string {
	switch signal {
	case target.SIGSEGV:
		return map[int]string{1: "not mapped", 2: "not permitted", 4: "refused by a protection key", 9: "wrong memory tag"}
	case target.SIGBUS:
		return map[int]string{1: "misaligned", 2: "nothing behind the mapping", 4: "hardware memory error"}
	case target.SIGFPE:
		return map[int]string{
			1: "integer division by zero or overflow", 2: "integer overflow", 3: "floating-point division by zero",
			4: "floating-point overflow", 5: "floating-point underflow", 6: "inexact floating-point result", 7: "invalid floating-point operation",
		}
	}
	return nil
}

func verbOf(a access, isJump bool) string {
	switch {
	case isJump:
		return "jumping to"
	case a.IsWrite:
		return "writing to"
	}
	return "reading"
}

func (c *crash) explainAccess(a access, verb string) *Cause {
	cause := &Cause{Kind: BadAddress, Address: hex(a.Address), Detail: verb + " " + hex(a.Address)}
	isNearNull := min(a.Address, c.StripTag(-a.Address)) < largestObject && !c.Permits(a.Address, false)
	switch {
	case a.Address < nullPage && !a.IsWrapped, a.FromNull && isNearNull:
		cause.Kind = NullPointer
	case verb != verbOf(a, true) && c.isBeyondStack(a.Address):
		cause.Kind, cause.Detail = StackOverflow, cmp.Or(c.describeRecursion(), cause.Detail)
	}
	return cause
}

// isBeyondStack reports whether an address is where the innermost frames would be, if the stack went on:
//
//	0x7000  a caller's frame     the lowest that can be written
//	0x6f40  the address          in the guard, or past it
//	0x6f00  the stack pointer    or a little above the address, for a push or a probe
func (c *crash) isBeyondStack(address uint64) bool {
	if len(c.frames) == 0 {
		return false
	}
	sp, isKnown := c.sp(&c.frames[0])
	if !isKnown || address+deepestProbe < sp || c.Permits(address, true) {
		return false
	}
	// From a stack pointer that is still on its stack, only a caller's frame shows that the stack goes on above the address.
	isUpward := address > sp && c.Permits(sp, true)
	for depth := range min(len(c.frames), nearFrames) {
		if isUpward && c.frames[depth].Trampoline { // its callers may be on another stack
			return false
		}
		if outer, isKnown := c.sp(&c.frames[depth]); isKnown && outer > address && c.Permits(outer, true) {
			return depth <= 1 || outer-address < widestGuard
		}
	}
	// No caller was found.
	above, exists := c.RegionFrom(address)
	if exists && !above.IsWritable {
		above, exists = c.RegionFrom(above.End)
	}
	return !isUpward && exists && above.IsWritable && sp <= above.Start && above.Start-sp < widestGuard
}
