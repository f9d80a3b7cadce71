package unwind

// Firmware stops at any instruction, and its call frame information is not right at all of them. Compilers leave out
// the epilogues, Arm's index describes only calls, and neither knows what inline assembly pushes:
//
//	                     the rules say      the code says
//	push {r4, lr}        CFA = sp           CFA = sp
//	sub  sp, #16         CFA = sp+8         CFA = sp+8
//	bl   read            CFA = sp+24        CFA = sp+24
//	add  sp, #16         CFA = sp+24        CFA = sp+24
//	pop  {r4, pc}        CFA = sp+24        CFA = sp+8        the rules would read a stale word
//
// So each step asks both. A caller is Recorded if the two agree, or if the frame is at a call and the code
// gives no other answer. In any case the return address must follow a call that can lead to the frame.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/target"
)

// traps is one thread on its way out through the exceptions that it is inside of.
type traps struct {
	*Unwinder
	target.Board               // empty but for the thread that was running
	kernel       target.Kernel // for any thread, or nil
	task         *target.Task  // or nil
	status       uint64        // the xPSR or CPSR of the frame that has been reached, if hasStatus
	hasStatus    bool
	crossed      int      // how many exceptions lie behind
	claimed      uint64   // the bits of CFSR that faults among them account for
	stored       any      // as in a target.Context
	trapped      []uint64 // where each of RISC-V's traps that lie behind was taken
	hasNoContext bool     // the kernel failed to save the registers of the last of those
}

func (u *Unwinder) newTraps(thread *target.Thread, first *Frame) *traps {
	t := &traps{Unwinder: u, task: thread.Task}
	if whole, ok := u.process.(board).Process.(*target.Target); ok && whole.Board != nil {
		t.kernel = whole.Board.Kernel
		if len(whole.Threads) > 0 && thread == &whole.Threads[0] && !thread.IsSwitchedOut() {
			t.Board = *whole.Board
		}
	}
	t.status, t.hasStatus = t.special("xpsr")
	t.hasStatus = t.hasStatus && t.status != 0 // which some servers give for a register that they lack
	first.isAstray = t.isCortexM() && t.hasStatus && t.status&thumbState == 0
	if thread.Task != nil && thread.Task.IsOffStack {
		first.Evidence = Scanned
	}
	if thread.IsStacked {
		t.crossed, t.trapped = 1, []uint64{first.PC}
	}
	if thread.IsStacked && t.isCortexM() {
		first.Within = uint16(t.status & vectorBits)
		t.completeStacked(first)
	}
	return t
}

func (t *traps) special(name string) (uint64, bool) {
	value, isKnown := t.Special[name]
	return value, isKnown
}

var (
	errNoReturnAddress = errors.New("the function has not kept its return address")
	errSwitchedStack   = errors.New("the function has switched stacks")
	errNoStackPointer  = errors.New("the stack pointer is not known")
	errNoMeans         = errors.New("neither the call frame information nor the code shows the caller")
)

// step returns the caller of a frame, or the frame that its exception interrupted.
func (t *traps) step(here *Frame, s *site) (Frame, error) {
	caller, err := t.stepOut(here, s)
	if err == nil && t.machine.Windowed == 0 && !t.isInSwitch(here) {
		caller.Registers.Keep(^t.takenOnTheWay(here.Position, t.enteredFrom(&caller)...))
	}
	return caller, err
}

// enteredFrom returns where control may have gone when it left a frame.
func (t *traps) enteredFrom(f *Frame) []uint64 {
	if !f.Exception {
		return t.calledAt(f.Position)
	}
	return t.handlersOf(f.Vector)
}

func (t *traps) stepOut(here *Frame, s *site) (Frame, error) {
	if t.machine.Windowed != 0 {
		return t.stepByWindow(here)
	}
	if t.startsTask(here.Address()) {
		return Frame{}, errOutermost
	}
	if t.isInSwitch(here) {
		return t.stepThroughSwitch(here)
	}
	if _, hasSP := here.Registers.Get(t.linux.SP); !hasSP && here.spLimit == 0 {
		return t.stepWithoutStack(here, s)
	}
	if caller, isLast, err := t.leaveKernel(here); isLast && err == nil {
		return caller, nil
	}
	caller, err := t.findCaller(here, s)
	if err == nil && !caller.Interrupted {
		if beyond, isLast, err := t.leaveKernel(&caller); isLast {
			return beyond, err
		}
	}
	switch {
	case err == nil && caller.Interrupted:
		return caller, nil
	case err == nil && t.isKernelsExit(here, caller.PC):
		caller.Registers.Keep(t.machine.Preserved)
		caller.Interrupted = true // PC-1 has no part in it
		return caller, nil
	case t.processor.HasTrapVector && t.isTrapHandler(here, &caller, err):
		return t.stepThroughTrap(here, &caller, err)
	case t.isModeHandler(here, &caller, err):
		return t.stepThroughMode(here, &caller, err)
	case err == nil && t.isExceptionReturn(caller.PC):
		return t.stepByExceptionReturn(&caller)
	case (err == nil || errors.Is(err, errOutermost)) && caller.PC == 0 && !t.startsStack(here) && t.isCalled(here.Address()):
		return Frame{}, errors.New("the return address is 0, in a function that has callers (the stack may have been overwritten)")
	case err == nil && t.credit(here, caller.PC) == planted:
		return Frame{}, t.endAt(here, &caller)
	case err == nil && t.credit(here, caller.PC) > planted:
		return caller, nil
	case t.startsStack(here):
		return Frame{}, errOutermost
	case errors.Is(err, errNoReturnAddress) && t.isInHandlerMode():
		return t.stepWithoutReturn(here, &caller)
	case errors.Is(err, errNoMeans):
		return t.stepByScan(here)
	case err == nil && t.isReturnTarget(caller.PC):
		return Frame{}, fmt.Errorf("the return address %#x follows no call (the stack may have been overwritten)", caller.PC)
	}
	return caller, err
}

// nowhere stands in for a stack pointer that is not known.
const nowhere = 1 << 63

// stepWithoutStack finds the caller of a function that still has its return address in a register.
func (t *traps) stepWithoutStack(here *Frame, s *site) (Frame, error) {
	placed := *here
	placed.Registers.Set(t.linux.SP, nowhere)
	caller, err := t.findCaller(&placed, s)
	if err != nil || t.credit(here, caller.PC) <= doubtful || t.isExceptionReturn(caller.PC) {
		return Frame{}, errNoStackPointer
	}
	caller.Registers, caller.spLimit = target.Registers{}, 0
	return caller, nil
}

// findCaller returns what the function would return to. With errNoReturnAddress come the caller's other registers.
func (u *Unwinder) findCaller(here *Frame, s *site) (Frame, error) {
	if here.Interrupted && (here.isAstray || !u.process.IsCode(here.PC)) {
		return u.callerOfBadJump(here)
	}
	walked, walkErr := u.callerByCode(here)
	stated, statedErr := u.callerByRules(here, s, walkErr == nil || !here.Interrupted)
	if walked.Interrupted {
		return walked, nil
	}
	walkedCredit, statedCredit := noCredit, noCredit
	if walkErr == nil {
		walkedCredit = u.credit(here, walked.PC)
	}
	if statedErr == nil {
		statedCredit = u.credit(here, stated.PC)
	}
	caller := stated
	switch isLost := errors.Is(walkErr, errSwitchedStack) || (errors.Is(walkErr, errNoReturnAddress) && here.Interrupted); {
	case errors.Is(statedErr, errOutermost) && walkedCredit <= doubtful:
		return Frame{}, errOutermost
	case walkErr == nil && statedErr == nil && walked.PC == stated.PC && u.leastSP(&walked) == u.leastSP(&stated):
		for r := range uint32(insn.MostGeneral) {
			if value, isKnown := walked.Registers.Get(r); isKnown {
				caller.Registers.Set(r, value)
			}
		}
		caller.followsHelper, caller.nextPSP = walked.followsHelper, walked.nextPSP
	case walkErr == nil && (statedErr != nil || walkedCredit >= statedCredit):
		caller = walked
	case statedErr != nil && errors.Is(walkErr, errNoMeans) && !errors.Is(statedErr, errUnknownRegister):
		return Frame{}, statedErr
	case statedErr != nil || isLost:
		return walked, walkErr
	case here.Interrupted || here.followsHelper || walkedCredit > doubtful:
		caller.Evidence = Walked
	}
	if u.credit(here, caller.PC) == doubtful {
		caller.Evidence = Scanned
	} else if isInROM(u.process, caller.PC) { // whose call cannot be seen
		caller.Evidence = Walked
	}
	return caller, nil
}

// callerByRules uses call frame information, or else Arm's index if that can be right or be checked.
func (u *Unwinder) callerByRules(here *Frame, s *site, mayUseIndex bool) (Frame, error) {
	r := s.rules
	if r == nil && mayUseIndex {
		r = u.indexedRulesAt(here.Address())
	}
	if r == nil {
		return Frame{}, errNoMeans
	}
	caller, err := u.stepByRules(here, r)
	if err == nil {
		u.correct(&caller.Registers, here, r)
	}
	return caller, err
}

func (u *Unwinder) indexedRulesAt(address uint64) *rules {
	p, bias, _ := u.process.ProgramAt(address)
	if p == nil {
		return nil
	}
	table, _ := p.CallFrames() // rulesAt has reported any damage
	state, isListed := table.ARMStateAt(address - bias)
	if !isListed {
		return nil
	}
	return &rules{cfi.Row{State: state}, &cfi.CIE{ReturnRegister: cfi.ARMLink}}
}

// callerByCode walks from the function's entry to the frame, or else runs from the frame to a return.
func (u *Unwinder) callerByCode(here *Frame) (Frame, error) {
	if caller, ok := u.callerOfHelper(here); ok {
		return caller, nil
	}
	address := here.Address()
	if here.followsHelper {
		address = here.PC
	}
	caller, err := Frame{}, errNoMeans
	for _, entry := range u.startsFor(address) {
		if path := u.walker.pathTo(address, entry); path.layout != nil {
			caller, err = u.callerByLayout(here, path)
			break
		}
	}
	if err != nil && here.Interrupted {
		if returned, ok := u.runToReturn(here); ok && u.credit(here, returned.PC) > doubtful {
			return returned, nil
		}
	}
	return caller, err
}

// callerOfHelper finishes a routine that works on its caller's frame, such as a shared prologue.
func (u *Unwinder) callerOfHelper(here *Frame) (Frame, bool) {
	s, _ := functionAt(u.process, here.Address())
	if !here.Interrupted || !frame.IsHelper(s.Name) {
		return Frame{}, false
	}
	caller, ok := u.runToReturn(here)
	call, followsCall := u.callBefore(caller.PC)
	callee, _ := functionAt(u.process, call.Target)
	caller.followsHelper = followsCall && call.Via == insn.None && frame.IsHelper(callee.Name)
	if caller.followsHelper {
		caller.Registers.Forget(call.Link.DWARF())
	}
	// One that jumps by a table goes on at a case, and not after the call.
	caller.Interrupted = ok && strings.HasPrefix(s.Name, frame.ThumbCaseHelper) && !caller.followsHelper
	return caller, ok
}

func (u *Unwinder) callerByLayout(here *Frame, p path) (Frame, error) {
	caller, ok := u.applyLayout(here, p.layout)
	cfa, hasCFA := caller.Registers.Get(u.linux.SP)
	switch {
	case ok && !here.Interrupted && slices.ContainsFunc(p.layout.Copies, isReturnInRegister) && u.followsMove(here):
		return Frame{}, errSwitchedStack
	case ok:
		return caller, nil
	case len(p.layout.Bases) == 0 && p.switchesStack:
		return Frame{}, errSwitchedStack
	case !hasCFA:
		return Frame{}, errNoMeans
	}
	for _, c := range p.layout.Copies {
		if c.Of == insn.None && c.In == insn.None {
			_, err := u.readCopy(here, c, cfa)
			return caller, err
		}
		if c.Of == insn.None && here.Interrupted {
			return caller, errors.New("the register with the return address is not known")
		}
	}
	return caller, errNoReturnAddress
}

func isReturnInRegister(c frame.Copy) bool { return c.Of == insn.None && c.In != insn.None }

// runToReturn works out the rest of an epilogue: the code from a frame to a return, if there is no call or choice in it.
func (u *Unwinder) runToReturn(here *Frame) (Frame, bool) {
	const mostSteps = 40
	e, pc := emulate.New(u.process, u.processor, &here.Registers), here.PC
	if u.leastSP(here) == nowhere {
		delete(e.Registers, u.machine.SP)
	}
	var in insn.Inst
	var nextPSP *emulate.Number
	for range mostSteps {
		if !u.SetAt(pc).Decode(&in, u.walker.code.from(pc), pc, in.NextMode) || in.When != insn.Always || in.Guard != insn.Always || in.Trap {
			break
		}
		if access, ok := controlAccess(u.SetAt(pc), u.walker.code.from(pc)); ok && access.Register == insn.ProcessStack && access.Change == insn.Writes {
			nextPSP = new(e.Read(access.Src))
		}
		e.Apply(&in)
		to, isKnown := e.Destination(&in)
		_, hasSP := e.Get(u.machine.SP)
		switch {
		case in.Flow == insn.Next:
			pc += uint64(in.Len)
		case in.Flow == insn.Jump && in.Via == insn.None:
			pc = to
		case in.Flow == insn.Return && isKnown && hasSP:
			return Frame{Position: Position{PC: u.process.StripSignature(to), Evidence: Walked}, Registers: e.Known(), nextPSP: nextPSP}, true
		default:
			return Frame{}, false
		}
	}
	return Frame{}, false
}

// callerOfBadJump is stepFromBadJump for a processor whose link register may be left over from an earlier call.
func (u *Unwinder) callerOfBadJump(here *Frame) (Frame, error) {
	caller, ok := u.applyLayout(here, layoutOnEntry(u.machine))
	call, followsCall := u.callBefore(caller.PC)
	e := emulate.New(u.process, u.processor, &here.Registers)
	e.Apply(&call)
	to, isKnown := e.Destination(&call)
	switch {
	case ok && u.isExceptionReturn(caller.PC): // an empty vector, or a handler's tail call
		return caller, nil
	case !ok || !followsCall:
	case isKnown && u.process.StripSignature(to) == here.PC:
		return caller, nil
	case call.Via != insn.None || u.walker.pathTo(here.PC, call.Target).mayExist:
		caller.Evidence = Scanned
		return caller, nil
	}
	return Frame{}, fmt.Errorf("bad return address or jump to %#x (the stack may have been overwritten)", here.PC)
}

// credit is how well a word does as the return address of a frame.
type credit uint8

const (
	noCredit credit = iota
	planted         // it is what a reset or a kernel leaves under the outermost function
	doubtful        // it follows a call that is not seen to lead to the frame
	credible        // it follows a call that may
	proven          // or that does
)

func (u *Unwinder) credit(here *Frame, pc uint64) credit {
	if u.isExceptionReturn(pc) {
		return proven
	}
	if pc == 0 || pc|u.processor.CodeBit() == u.machine.Unsigned(-1) {
		return planted
	}
	found := noCredit
	if call, followsCall := u.callBefore(pc); followsCall {
		found = u.creditOfCall(here, &call)
	}
	if found == noCredit && isInROM(u.process, pc) && !u.isReadable(pc) {
		return credible
	}
	if s, isNamed := functionAt(u.process, pc); isNamed && s.Address == pc && (found <= doubtful || u.isPlanted(pc)) {
		return planted
	}
	return found
}

func (u *Unwinder) creditOfCall(here *Frame, call *insn.Inst) credit {
	switch {
	case call.Via != insn.None, here.isAstray, !u.process.IsInModule(here.Address()):
		return credible
	case slices.Contains(u.startsFor(here.Address()), call.Target):
		return proven
	}
	switch path := u.walker.pathTo(here.Address(), call.Target); {
	case path.layout != nil:
		return proven
	case path.mayExist:
		return credible
	}
	return doubtful
}

// support tells how well the stack bears out a frame that was guessed. It is 0 if that has no caller, and grows with the callers that fit.
func (u *Unwinder) support(f Frame) (score int) {
	const enough, forCaller, forEnd = 16, 2, 1 // any zero looks like the end of a stack
	for score < enough {
		caller, err := u.findCaller(&f, u.identify(&f))
		switch {
		case errors.Is(err, errOutermost), err == nil && u.credit(&f, caller.PC) == planted:
			return score + forEnd
		case err != nil || u.credit(&f, caller.PC) < credible:
			return score
		case u.isExceptionReturn(caller.PC):
			return score + forCaller
		}
		caller.Registers.Keep(u.machine.Preserved)
		f, score = caller, score+forCaller
	}
	return score
}

// recoverStack finds the innermost call that is left on a stack whose last frame is lost. After an overflow the first words may lie outside memory.
func (u *Unwinder) recoverStack(sp uint64) (Frame, bool) {
	const mostAbove = 5 // words that a function may have above its return address: the arguments of a variadic one
	var fallback guess
	for slot := sp; slot-sp < 2*boardLimit; slot += u.wordSize {
		word, err := u.readWord(slot)
		f := Frame{Position: Position{PC: u.process.StripSignature(word), Evidence: Scanned}}
		if err != nil || !u.isReturnTarget(f.PC) || !u.fitsSet(word) || !u.mayBeReturnAddress(f.PC) {
			continue
		}
		if saved, err := u.readWord(slot - u.wordSize); err == nil { // code with a frame pointer saves that next
			for pointer := range u.machine.FramePointers.All() {
				f.Registers.Set(pointer.DWARF(), saved)
			}
		}
		var best guess
		for above := range uint64(mostAbove) {
			f.Registers.Set(u.linux.SP, slot+(above+1)*u.wordSize)
			best.consider(f, u.support(f))
		}
		if best.support > 1 || (best.support == 1 && u.startsStack(&best.Frame)) {
			return best.Frame, true
		}
		fallback.consider(best.Frame, best.support)
	}
	return fallback.Frame, fallback.support > 0
}

// guess is the first of the frames with the most support so far.
type guess struct {
	Frame
	support int
}

func (g *guess) consider(f Frame, support int) bool {
	isBest := support > g.support
	if isBest {
		*g = guess{f, support}
	}
	return isBest
}
