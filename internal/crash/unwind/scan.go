package unwind

import (
	"errors"
	"iter"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/target"
)

// How far a return address is looked for.
const (
	scanLimit   = 64 << 10 // above the stack pointer
	boardLimit  = 2 << 10  // the same in firmware, where one stack follows another
	secondLimit = 4 << 10  // above one that cannot be proved
)

// candidate is a word that may be the return address.
type candidate struct {
	pc     uint64
	slot   uint64        // where it is on the stack, or inLinkRegister
	layout *frame.Layout // of this frame, if the call before pc leads to it
	rank   rank
}

const inLinkRegister = 0

// rank orders the candidates that cannot be proved, the least likely first.
type rank uint8

const (
	refuted  rank = iota
	possible      // it follows a call that cannot be followed
	expected      // and it is where a processor with a link register mostly has it: in that, or in the frame record
	reaching      // it follows a call that leads here
)

// stepByScan finds the caller of a function whose start or frame is not known. A stack is
// littered with old return addresses, so each is put to a test: the call before
// it names a function, and a walk of that must lead to this frame and give this
// very address back. If none passes, the nearest of the best that remain is taken.
func (u *Unwinder) stepByScan(here *Frame) (Frame, error) {
	var best candidate
	for c, err := range u.candidates(here) {
		if errors.Is(err, target.ErrTruncated) && best.rank == refuted {
			return Frame{}, err
		}
		isFarAboveBest := best.slot != inLinkRegister && c.slot > best.slot+secondLimit
		if err != nil || isFarAboveBest {
			break
		}
		c.layout, c.rank = u.judge(here, c)
		caller, isTested := u.applyLayout(here, c.layout)
		if isTested && caller.PC == c.pc {
			return caller, nil
		}
		if !isTested && c.rank > best.rank {
			best = c
		}
	}
	switch {
	case best.rank != refuted:
		return u.assumeCaller(here, best), nil
	case u.hasNullFramePointer(here):
		return Frame{}, errOutermost
	}
	return Frame{}, errors.New("there is no call frame information, and no caller was found")
}

// candidates yields the words that point into code, nearest first, and last any error that ended them.
func (u *Unwinder) candidates(here *Frame) iter.Seq2[candidate, error] {
	return func(yield func(candidate, error) bool) {
		if link, isKnown := here.Registers.Get(u.machine.Link.DWARF()); isKnown && here.Interrupted {
			if !yield(candidate{pc: u.process.StripSignature(link), slot: inLinkRegister}, nil) {
				return
			}
		}
		sp, limit := u.leastSP(here), uint64(scanLimit)
		if u.isFirmware {
			limit = boardLimit
		}
		for slot := sp; slot-sp < limit; slot += u.wordSize {
			word, err := u.readWord(slot)
			if err != nil {
				yield(candidate{}, err)
				return
			}
			pc := u.process.StripSignature(word)
			if u.isReturnTarget(pc) && u.fitsSet(word) && !yield(candidate{pc: pc, slot: slot}, nil) {
				return
			}
		}
	}
}

// judge ranks a candidate. If the call before it leads to this frame, it also returns the frame's layout.
func (u *Unwinder) judge(here *Frame, c candidate) (*frame.Layout, rank) {
	call, followsCall := u.callBefore(c.pc)
	mayLeadHere := followsCall || u.isTrampoline(c.pc)
	if followsCall && call.Via == insn.None {
		path := u.walker.pathTo(here.Address(), call.Target)
		if path.layout != nil {
			return path.layout, reaching
		}
		mayLeadHere = path.mayExist
	}
	isInRecord := u.isInFrameRecord(here, c) && u.mayBeReturnAddress(c.pc)
	isInLink := mayLeadHere && c.slot == inLinkRegister
	switch {
	case u.machine.Link != insn.None && (isInRecord || isInLink):
		return nil, expected
	case isInRecord || mayLeadHere:
		return nil, possible
	}
	return nil, refuted
}

// isInFrameRecord reports whether a candidate is where a function that keeps a frame pointer
// has its return address: the frame pointer leads to the caller's, and this is the next word.
func (u *Unwinder) isInFrameRecord(here *Frame, c candidate) bool {
	pointer, isKnown := here.Registers.Get(u.linux.FP)
	return isKnown && c.slot == pointer+u.wordSize
}

// assumeCaller recovers what registers it can, taking a candidate to be right.
func (u *Unwinder) assumeCaller(here *Frame, c candidate) Frame {
	if offset, ok := returnSlot(c.layout); ok && c.slot != inLinkRegister {
		cfa := c.slot - uint64(offset)
		caller, _ := u.restore(here, c.layout, cfa)
		caller.Evidence = Scanned
		return caller
	}
	caller := Frame{Position: Position{PC: c.pc, Evidence: Scanned}}
	caller.spLimit = max(u.leastSP(here), c.slot+u.wordSize)
	if u.machine.Link == insn.None && c.layout == nil { // the call pushed it there
		caller.Registers.Set(u.linux.SP, caller.spLimit)
	}
	if u.isInFrameRecord(here, c) {
		if saved, err := u.readWord(c.slot - u.wordSize); err == nil {
			caller.Registers.Set(u.linux.FP, saved)
		}
	}
	return caller
}

// returnSlot returns the offset of the return address from the CFA, if it is on
// the stack just once. A function that realigns its frame may make a copy.
func returnSlot(layout *frame.Layout) (offset int64, ok bool) {
	if layout == nil {
		return 0, false
	}
	count := 0
	for _, c := range layout.Copies {
		if c.Of == insn.None && c.In == insn.None {
			offset = c.Offset
			count++
		}
	}
	return offset, count == 1
}
