package tasks

// Zephyr's fault handler copies the exception's frame to its own stack before it reports the error. Where a debugger does not
// show PSP, that is the one address, in or below the running task's stack, that has the same eight words.

import (
	"bytes"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// recoverPSP adds PSP to the board's registers, if it is missing and such a copy shows it.
func (s *switcher) recoverPSP(live *target.Thread) {
	const frameSize, farthestBelow, mostBytes = 32, 4 << 10, 64 << 10
	current := s.byBlock[s.current]
	if _, isKnown := s.special["psp"]; isKnown || s.kernel.Fatals == nil || !s.isCortexM() || current == nil || current.StackSize == 0 {
		return
	}
	start, end := s.framesOfReport(live)
	if end <= start || end-start > mostBytes {
		return
	}
	handlers := make([]byte, end-start)
	handlers = handlers[:target.ReadPrefix(s.memory, handlers, start)]
	lowest := current.StackStart
	for current.StackStart-lowest < farthestBelow && s.isVariable(lowest-frameSize) {
		lowest -= frameSize
	}
	stack := make([]byte, min(current.StackStart+current.StackSize-lowest, mostBytes))
	stack = stack[:target.ReadPrefix(s.memory, stack, lowest)]
	var found []uint64
	for ; len(handlers) >= frameSize; handlers = handlers[4:] {
		if !s.isThreadsFrame(handlers) {
			continue
		}
		for at := 0; at < len(stack); at += 4 {
			if psp := lowest + uint64(at); bytes.HasPrefix(stack[at:], handlers[:frameSize]) && (psp < start || psp >= end) {
				found = append(found, psp)
			}
		}
	}
	if len(slices.Compact(found)) == 1 {
		s.special["psp"] = found[0]
	}
}

// framesOfReport returns the stack of a fault's handler that has got as far as reporting it, if PSP is all that stops the frames.
func (s *switcher) framesOfReport(live *target.Thread) (start, end uint64) {
	for frame, err := range s.unwinder.Frames(live) {
		if lost, isLost := errors.AsType[*unwind.LostFrameError](err); isLost && lost.Side == unwind.ProcessSide && unwind.IsFault(lost.Vector) && start != 0 {
			return start, end
		}
		if err != nil || frame.Exception || frame.Evidence >= unwind.Scanned {
			break
		}
		end, _ = frame.Registers.Get(s.processor.SP.DWARF())
		if function, _ := s.symbols.CodeAt(frame.Address()); slices.Contains(s.kernel.Fatals, baseName(function.Name)) {
			start = end
		}
	}
	return 0, 0
}

// isThreadsFrame reports whether eight words end in the xPSR of Thumb code outside any handler.
func (s *switcher) isThreadsFrame(words []byte) bool {
	const thumbState, neverSet, vectorBits = 1 << 24, 3 << 22, 0x1ff
	return s.processor.Order.Uint(words[28:32])&(thumbState|neverSet|vectorBits) == thumbState
}
