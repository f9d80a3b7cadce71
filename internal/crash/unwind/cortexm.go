package unwind

// A Cortex-M that takes an exception pushes a frame on the stack in use, and enters the handler with EXC_RETURN in lr:
//
//	0xfffffffd    bit 2: the frame is on PSP, and not on the handler's own stack, MSP
//	              bit 3: thread mode was interrupted, and not another handler
//	              bit 4 clear: the frame has room for the FPU's registers
//	              bit 6: it is on a secure stack; bit 0: the handler is secure; bit 5 clear: r4 to r11 are in it
//
//	[signature, 0, r4-r11]   r0-r3, r12, lr, pc, xPSR   [s0-s15, FPSCR, 0]   [s16-s31]   [a word that aligns it]

import (
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/target"
)

const (
	functionReturn = 0xfeff_fffe // FNC_RETURN, by which non-secure code returns to secure code

	// The bits of EXC_RETURN.
	toSecureHandler = 1 << 0
	onProcessStack  = 1 << 2
	toThreadMode    = 1 << 3
	withoutFPU      = 1 << 4
	withoutCallee   = 1 << 5
	onSecureStack   = 1 << 6

	// The bits of xPSR.
	vectorBits = 0x1ff
	wasAligned = 1 << 9
	thumbState = 1 << 24
	neverSet   = 3 << 22

	basicFrame, calleeFrame, floatFrame, secureFloatFrame = 32, 40, 72, 64 // bytes
)

// FaultStatus is the address of a Cortex-M's CFSR.
const FaultStatus = 0xe000_ed28

// The bits of CFSR that say that an exception's frame was not pushed, may not have been, or has a pc past the fault.
const (
	StackingFailed = 1<<4 | 1<<12
	StackLimitHit  = 1 << 20
	Imprecise      = 1 << 10
)

// IsFault reports whether a Cortex-M's exception number is that of a fault, from HardFault to SecureFault.
func IsFault(vector uint16) bool { return vector >= 3 && vector <= 7 }

// FaultsOf returns the bits of CFSR that can raise an exception. Any of them can become a HardFault.
func FaultsOf(vector uint16) uint64 {
	const memManage, busFault, usageFault, secureFault = 4, 5, 6, 7
	switch vector {
	case memManage:
		return 0xff
	case busFault:
		return 0xff00
	case usageFault:
		return 0xffff_0000
	case secureFault:
		return 0
	}
	return 0xffff_ffff
}

func (u *Unwinder) isCortexM() bool { return u.processor.MayBeCortexM && !u.processor.MayHaveModes }

func (u *Unwinder) isExceptionReturn(pc uint64) bool {
	return u.processor.MayBeCortexM && (pc&^1 == functionReturn || (pc >= arch.LowestExceptionReturn && pc&2 == 0))
}

func (t *traps) isInHandlerMode() bool {
	return t.isCortexM() && t.hasStatus && t.status&vectorBits != 0
}

// Side is one of a Cortex-M's two stacks.
type Side uint8

// The sides. It is not known on another processor, or if EXC_RETURN is lost.
const (
	UnknownSide Side = iota
	MainSide
	ProcessSide
)

// SideOf returns the stack that an EXC_RETURN names.
func SideOf(excReturn uint64) Side {
	if excReturn&onProcessStack != 0 {
		return ProcessSide
	}
	return MainSide
}

// LostFrameError ends a stack at an exception of which only the Side and Vector are known.
type LostFrameError struct {
	error
	Side   Side
	Vector uint16
}

// stepByExceptionReturn is stepThroughException for an EXC_RETURN that is no guess, and so tells the stack even if the frame is lost.
func (t *traps) stepByExceptionReturn(from *Frame) (Frame, error) {
	side, vector, isInHandler := SideOf(from.PC), uint16(t.status&vectorBits), t.isInHandlerMode()
	f, err := t.stepThroughException(from)
	switch {
	case from.PC&^1 == functionReturn || from.Evidence >= Scanned:
	case err == nil:
		f.Stacked = side
	case isInHandler:
		err = &LostFrameError{err, side, vector}
	}
	return f, err
}

// stepThroughException takes what a handler would return to, whose PC is EXC_RETURN.
func (t *traps) stepThroughException(from *Frame) (Frame, error) {
	switch {
	case from.PC&^1 == functionReturn:
		return Frame{}, errors.New("the caller is secure code, whose stack is not known")
	case t.crossed > 0 && t.hasStatus && !t.isInHandlerMode():
		return Frame{}, fmt.Errorf("EXC_RETURN %#x is a return address outside any handler", from.PC)
	}
	vector, faults := uint16(UnknownVector), uint64(0)
	if t.isInHandlerMode() {
		vector = uint16(t.status & vectorBits)
	}
	if t.Special != nil && (IsFault(vector) || vector == UnknownVector) {
		faults = t.unclaimedFaults()
	}
	at, err := t.placeOfFrame(from)
	if (err != nil || !t.isReadable(at)) && t.Stacked != nil && t.crossed == 0 && faults&StackingFailed == 0 {
		return t.usePrinted(vector), nil
	}
	if err != nil {
		return Frame{}, err
	}
	f, status, err := t.unstack(from, at)
	limit, hasLimit := t.limitOf(from.PC)
	if !hasLimit || at > limit {
		faults &^= faultsBeneath(f.Within)
	}
	t.claimed |= faults &^ Imprecise
	isBelowMemory := err != nil && !t.isReadable(at) && t.isReadable(at+boardLimit/4)
	if faults&StackingFailed != 0 || isBelowMemory || (err != nil && faults&StackLimitHit != 0) {
		f, isFound := t.recoverStack(at)
		if !isFound {
			return Frame{}, fmt.Errorf("the processor could not push the exception's frame at %#x", at)
		}
		f.Exception, f.Vector = true, vector
		t.crossed, t.status, t.hasStatus = 0, 0, false
		return f, nil
	}
	if err != nil {
		return Frame{}, err
	}
	if faults&StackLimitHit != 0 && (!hasLimit || at <= limit) {
		f.Evidence = Scanned // what is there may be an older frame
	}
	if faults&Imprecise != 0 {
		f.Evidence = max(f.Evidence, Walked)
	}
	if vector != UnknownVector && !IsFault(vector) && (f.isAstray || !t.process.IsCode(f.PC)) { // running there would have faulted
		f.Evidence = Scanned
	}
	f.Vector = vector
	t.crossed, t.status, t.hasStatus = t.crossed+1, status, true
	return f, nil
}

func (t *traps) unclaimedFaults() uint64 {
	faults, _ := t.readWord(FaultStatus)
	return faults &^ t.claimed
}

// faultsBeneath takes the exception that a sound frame was Within. If that is a fault too, it returns the bits of CFSR that are that one's.
func faultsBeneath(within uint16) uint64 {
	if !IsFault(within) {
		return 0
	}
	return StackingFailed | StackLimitHit&FaultsOf(within)
}

// usePrinted takes the registers that the firmware printed for a frame that cannot be read.
func (t *traps) usePrinted(vector uint16) Frame {
	f := Frame{Position: Position{PC: t.Stacked.PC, Interrupted: true, Exception: true, Vector: vector}, Registers: t.Stacked.Registers}
	t.crossed, t.hasStatus = 1, false
	t.completeStacked(&f)
	return f
}

// completeStacked is for the registers that firmware prints of a fault. They may lack the stack pointer, or have that of the frame.
func (t *traps) completeStacked(f *Frame) {
	faults := t.unclaimedFaults() &^ faultsBeneath(f.Within)
	t.claimed |= faults &^ Imprecise
	if faults&StackingFailed != 0 {
		f.Evidence = Scanned
	} else if faults&Imprecise != 0 {
		f.Evidence = Walked
	}
	sp, _ := f.Registers.Get(t.linux.SP)
	link, _ := f.Registers.Get(t.machine.Link.DWARF())
	excReturns := []uint64{0xffff_fffd, 0xffff_fff1, 0xffff_ffed, 0xffff_ffe1}
	if given, isKnown := t.special("exc_return"); isKnown {
		excReturns = []uint64{given}
	}
	var best guess
	for _, at := range []uint64{sp, t.Special["psp"], t.Special["msp"]} {
		for _, excReturn := range excReturns {
			found, _, err := t.unstack(&Frame{Position: Position{PC: excReturn}, Registers: f.Registers}, at)
			foundLink, _ := found.Registers.Get(t.machine.Link.DWARF())
			if at != 0 && err == nil && found.PC == f.PC && foundLink == link {
				best.consider(found, 1+t.support(found))
			}
		}
	}
	if best.support > 0 {
		f.Registers = best.Registers
	}
}

// limitOf returns ARMv8-M's limit of the stack that an EXC_RETURN names.
func (t *traps) limitOf(excReturn uint64) (uint64, bool) {
	if excReturn&onProcessStack != 0 {
		return t.special("psplim")
	}
	return t.special("msplim")
}

// placeOfFrame returns the address of the exception's frame.
func (t *traps) placeOfFrame(from *Frame) (uint64, error) {
	excReturn := from.PC
	if isSecure := excReturn&onSecureStack != 0; isSecure != (excReturn&toSecureHandler != 0) {
		return t.placeOnOtherSide(excReturn, isSecure)
	}
	if excReturn&onProcessStack == 0 {
		return from.register(t.linux.SP)
	}
	psp, isKnown := t.special("psp")
	if from.nextPSP != nil {
		psp, isKnown = from.nextPSP.Bits, from.nextPSP.IsKnown
	}
	if !isKnown {
		return 0, errors.New("the exception's frame is on the process stack, and PSP is not known (add a line \"psp 0x...\" with --log)")
	}
	return psp, nil
}

// placeOnOtherSide is for an exception that crossed TrustZone's border. The other side's own CONTROL chose its stack.
func (t *traps) placeOnOtherSide(excReturn uint64, isSecure bool) (uint64, error) {
	const usesProcessStack = 1 << 1
	side, name := "_ns", "msp"
	if isSecure {
		side = "_s"
	}
	control, hasControl := t.special("control" + side)
	isThread := excReturn&toThreadMode != 0
	if isThread && control&usesProcessStack != 0 {
		name = "psp"
	}
	sp, isKnown := t.special(name + side)
	if !isKnown || (isThread && !hasControl) || t.crossed > 0 {
		return 0, fmt.Errorf("the exception's frame is on the other side of TrustZone, which takes msp%[1]s, psp%[1]s and control%[1]s", side)
	}
	return sp, nil
}

// unstack reads the frame at an address, and returns what was interrupted, with its xPSR.
func (t *traps) unstack(from *Frame, at uint64) (f Frame, status uint64, err error) {
	const signature, pcWord, statusWord = 0xfefa_125a, 6, 7
	excReturn, start := from.PC, at
	f = Frame{Position: Position{Interrupted: true, Exception: true}, Registers: from.Registers}
	if from.Evidence == Scanned {
		f.Evidence = Scanned
	}
	f.Registers.Keep(t.machine.Preserved)
	isSound := true
	if excReturn&onSecureStack != 0 && excReturn&(withoutCallee|toSecureHandler) != withoutCallee|toSecureHandler {
		words, err := t.readStacked(at, calleeFrame)
		if err != nil {
			return Frame{}, 0, err
		}
		for i, value := range words[2:] {
			f.Registers.Set(uint32(4+i), value)
		}
		isSound, at = words[0]&^1 == signature, at+calleeFrame
	}
	words, err := t.readStacked(at, basicFrame)
	if err != nil {
		return Frame{}, 0, err
	}
	for i, number := range []uint32{0, 1, 2, 3, 12, t.machine.Link.DWARF()} {
		f.Registers.Set(number, words[i])
	}
	f.PC, status, at = words[pcWord]&^1, words[statusWord], at+basicFrame
	f.isAstray, f.Within = status&thumbState == 0, uint16(status&vectorBits)
	isSound = isSound && t.mayHoldFrame(start) && status&neverSet == 0 && slices.Max(words) != 0
	if !isSound || (status&vectorBits == 0) != (excReturn&toThreadMode != 0) {
		return Frame{}, 0, fmt.Errorf("the words at %#x are no exception's frame (the stack may have been overwritten)", start)
	}
	f.hasOwnFloats = from.nextPSP != nil || (excReturn&onSecureStack != 0) != (excReturn&toSecureHandler != 0)
	if excReturn&withoutFPU == 0 {
		f.floats = &target.Floats{Frame: at}
	}
	if status&wasAligned != 0 {
		at += 4
	}
	if excReturn&withoutFPU == 0 {
		at += floatFrame
		if excReturn&onSecureStack != 0 && t.savesAllFloats(&f, at) {
			at += secureFloatFrame
		}
	}
	f.Registers.Set(t.linux.SP, at)
	return f, status, nil
}

// mayHoldFrame reports whether the processor could have pushed a frame at an address, as it cannot in flash.
func (t *traps) mayHoldFrame(at uint64) bool {
	p, _, _ := t.process.ProgramAt(at)
	return at != 0 && at%4 == 0 && (p == nil || !isReadOnly(p.File, at))
}

// savesAllFloats reads FPCCR.TS. If that is not there, it asks which of the two stack pointers leads to a caller.
func (t *traps) savesAllFloats(f *Frame, shorter uint64) bool {
	const treatsAsSecure = 1 << 26
	if control, err := t.readWord(floatControl); err == nil {
		return control&treatsAsSecure != 0
	}
	if p, _, _ := t.process.ProgramAt(f.PC); p == nil || p.File.Section(".gnu.sgstubs") == nil {
		return false
	}
	f.Evidence = Scanned
	f.Registers.Set(t.linux.SP, shorter)
	longer := *f
	longer.Registers.Set(t.linux.SP, shorter+secureFloatFrame)
	return t.support(longer) > t.support(*f)
}

func (t *traps) readStacked(at uint64, size int) (words []uint64, err error) {
	stacked := make([]byte, size)
	if err := t.process.ReadMemory(stacked, at); err != nil {
		return nil, fmt.Errorf("the exception's frame is missing: %w", err)
	}
	for ; len(stacked) > 0; stacked = stacked[4:] {
		words = append(words, t.processor.Order.Uint(stacked[:4]))
	}
	return words, nil
}

// guessException is for a handler that has made a call without saving EXC_RETURN. Either stack may hold an older frame, so it weighs both.
func (t *traps) guessException(from *Frame) (Frame, error) {
	from.Evidence = Scanned
	isMainSound := t.wasProcessStackRefused(from)
	onMain := t.tryReturns(from, 0xffff_fff1, 0xffff_fff9, 0xffff_ffe1, 0xffff_ffe9)
	onProcess := t.tryReturns(from, 0xffff_fffd, 0xffff_ffed)
	best := onMain
	switch isThread := onMain.support > 0 && onMain.Interrupted && onMain.after.hasStatus && !onMain.after.isInHandlerMode(); {
	case onMain.support > 0 && IsFault(onMain.Within): // whatever befell PSP was the outer fault
	case isMainSound && onProcess.support == 0:
		return Frame{}, fmt.Errorf("the processor could not push the exception's frame at %#x", t.Special["psp"])
	case isMainSound:
		best = onProcess
	case isThread && IsFault(onMain.Vector) && t.followsSVC(onMain.PC): // a kernel leaves this behind when it starts its first task
		best = onProcess
	case isThread && onProcess.hasFrame:
		return Frame{}, errors.New("the handler has not kept EXC_RETURN, and both MSP and PSP lead to an exception's frame")
	case onMain.support > 0 && onMain.after.isInHandlerMode(): // the frame on PSP is then that of the outer exception
	case onProcess.support > onMain.support:
		best = onProcess
	}
	if best.support == 0 {
		return Frame{}, errors.New("the handler has not kept EXC_RETURN, and neither MSP nor PSP is known to lead to the exception's frame")
	}
	*t = best.after
	return best.Frame, nil
}

// wasProcessStackRefused reports whether the frame that could not be pushed was PSP's: there is memory at MSP, and
// either none at PSP, or the bus refused the frame.
func (t *traps) wasProcessStackRefused(from *Frame) bool {
	const byBus = 1 << 12
	faults, msp, psp := t.unclaimedFaults(), t.leastSP(from), t.Special["psp"]
	if faults&StackingFailed == 0 || !IsFault(uint16(t.status&vectorBits)) || psp == 0 || !t.isReadable(msp) {
		return false
	}
	return faults&byBus != 0 || !t.isReadable(psp)
}

// stackGuess is the best reading of what one stack pointer leads to.
type stackGuess struct {
	guess
	after    traps
	hasFrame bool // the words have the form of a frame, even if no caller bears it out
}

func (t *traps) tryReturns(from *Frame, excReturns ...uint64) (best stackGuess) {
	for _, excReturn := range excReturns {
		from.PC = excReturn
		trial := *t
		f, err := trial.stepThroughException(from)
		if err != nil {
			continue
		}
		support := t.support(f)
		if (f.isAstray || !t.process.IsCode(f.PC)) && support <= 1 { // it takes a caller to bear out a bad jump
			support = 0
		}
		best.hasFrame = best.hasFrame || support > 0 || !f.isAstray
		if best.consider(f, support) {
			best.after = trial
		}
	}
	return best
}

func (u *Unwinder) followsSVC(pc uint64) bool {
	const opcode = 0xdf
	code := u.walker.code.from(pc - 2)
	return len(code) > 1 && code[1] == opcode
}

// PopException reads the frame that an EXC_RETURN would pop at an address. The registers are those that the handler would return with.
func (u *Unwinder) PopException(excReturn, at uint64, registers target.Registers) (Frame, error) {
	f, _, err := (&traps{Unwinder: u}).unstack(&Frame{Position: Position{PC: excReturn}, Registers: registers}, at)
	f.Vector = UnknownVector
	return f, err
}
