package tasks

// Paint shows only what was written. A frame with an array that is not yet filled leaves it whole, even beyond the
// stack's end, so each task's stack pointer counts too.

import (
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

const (
	largestContext = 512     // that a switch or an exception pushes
	farthestFrame  = 1 << 20 // how far below a stack one frame is taken to reach
)

// measureSaved is for a task that was switched out. Its context lies below the stack pointer that it will resume with.
func (s *switcher) measureSaved(t *task, thread *target.Thread) {
	sp, isKnown := thread.Registers.Get(s.processor.SP.DWARF())
	if !isKnown {
		return
	}
	const slack = 64 // for a size that was rounded down
	isInBlock := sp-t.block < s.blockSize && s.hasStackInBlock()
	t.IsOffStack = t.StackSize > 0 && sp > t.StackStart+t.StackSize+slack && !t.hasSecondStack && !t.IsOnSecondStack && !isInBlock
	if sp-t.savedSP <= largestContext && t.savedSP-t.block >= s.blockSize {
		sp = t.savedSP
	}
	s.noteStackPointer(t, sp)
}

// measureLive takes the innermost frame beneath all handlers, if its callers lead to the task's stack. Otherwise it takes PSP.
func (s *switcher) measureLive(t *task, thread *target.Thread) {
	const mostFrames, vectorBits, pendSV = 4096, 0x1ff, 14
	var innermost uint64
	count, isOwn, isInSwitch := 0, false, false
	for frame, err := range s.unwinder.Frames(thread) {
		count++
		if err != nil || count > mostFrames || frame.Evidence >= unwind.Scanned {
			isOwn = isOwn && t.StackSize > 0
			break
		}
		sp, _ := frame.Registers.Get(s.processor.SP.DWARF())
		if innermost == 0 || frame.Exception {
			innermost, isOwn = sp, false
		}
		isOwn = isOwn || t.holds(sp) || (t.StackSize == 0 && sp > t.StackStart)
		if s.IsSwitching(frame.PC) || frame.Within == pendSV {
			innermost, isOwn, isInSwitch = 0, false, true
		}
		if s.isSecureEntry(frame.Address()) { // it and its callees are on another stack
			innermost, isOwn = 0, false
		}
	}
	psp := s.special["psp"]
	if other := s.special["psp_ns"]; t.holds(other) {
		psp = other
	}
	// The PSP of a handler in another image may be that of TrustZone's other side.
	isInHandler := s.isCortexM() && s.special["xpsr"]&vectorBits != 0 && (s.board.IsCode(thread.PC) || t.holds(psp))
	hasPSP := isInHandler && !isInSwitch && psp != 0 && t.block == s.current && len(s.elsewhere) == 0
	switch {
	case hasPSP && (!isOwn || innermost-psp <= largestContext):
		s.noteStackPointer(t, psp)
	case isOwn:
		s.noteStackPointer(t, innermost)
	}
	// Its last switch may have gone deeper. A saved pointer that nothing bears out may be corrupt.
	below := t.StackStart - t.savedSP
	isOnOwnStack := t.savedSP != 0 && t.savedSP < t.StackStart && !t.hasSecondStack && t.savedSP-t.block >= s.blockSize
	if isOnOwnStack && (t.IsUsedUp() || (isInSwitch && !t.IsPainted)) && below <= t.Overrun+largestContext {
		t.Free, t.Overrun = 0, max(t.Overrun, below)
	}
}

// isSecureEntry reports whether an address is in a function that non-secure code calls through a gateway.
func (s *switcher) isSecureEntry(address uint64) bool {
	const prefix = "__acle_se_"
	if s.program.File.Section(".gnu.sgstubs") == nil {
		return false
	}
	function, isNamed := s.symbols.CodeAt(address)
	return isNamed && s.symbols.Find(prefix+strings.TrimPrefix(function.Name, prefix)) != nil
}

// noteStackPointer passes over one that is wild, or may be on a stack for system calls.
func (s *switcher) noteStackPointer(t *task, sp uint64) {
	if t.call.sp != 0 {
		sp = t.call.sp
	}
	isUsedUp := t.IsPainted && t.Free <= largestContext && t.Free < t.StackSize/4
	t.hasStackPointer = sp != 0
	switch {
	case t.StackStart == 0 || sp == 0:
	case sp >= t.StackStart:
		t.Free = min(t.Free, sp-t.StackStart)
		if t.holds(sp) {
			t.StackPointer = sp
		}
	case t.hasSecondStack, sp-t.block < s.blockSize && s.hasStackInBlock():
	case t.StackStart-sp <= farthestFrame || isUsedUp:
		t.Free, t.Overrun = 0, max(t.Overrun, t.StackStart-sp)
	default:
		t.hasStackPointer = false
	}
}

// hasStackInBlock knows FreeRTOS's ports for an MPU, which run system calls on a stack in the control block.
func (s *switcher) hasStackInBlock() bool { return s.symbols.Find("vSystemCallEnter") != nil }
