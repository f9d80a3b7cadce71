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
	secondLimit = 4 << 10  // above one that cannot be proved
)

// candidate is a word that may be the return address.
type candidate struct {
	pc     uint64
	slot   uint64        // where it is; 0 for the link register
	layout *frame.Layout // of this frame, if the call before pc leads to it
	merit  merit
}

// merit ranks the candidates that cannot be proved.
type merit uint8

const (
	refuted  merit = iota
	possible       // it follows a call that cannot be followed
	chained        // and AArch64's frame pointer, which most code keeps, leads to it
	reaching       // it follows a call that leads here
)

// scan finds the caller of a function whose start or frame is not known. A stack is
// littered with old return addresses, so each is put to a test: the call before
// it names a function, and a walk of that must lead to this frame and give this
// very address back. If none passes, the nearest of the best that remain is taken.
func (u *Unwinder) scan(here *state) (state, error) {
	var best candidate
	for c, err := range u.candidates(here) {
		if errors.Is(err, target.ErrTruncated) && best.merit == refuted {
			return state{}, err
		}
		if err != nil || (best.slot != 0 && c.slot > best.slot+secondLimit) {
			break
		}
		c.layout, c.merit = u.judge(here, c)
		caller, applies := u.applyLayout(here, c.layout)
		if applies && caller.PC == c.pc {
			return caller, nil
		}
		if !applies && c.merit > best.merit {
			best = c
		}
	}
	if best.merit != refuted {
		return u.assumeCaller(here, best), nil
	}
	if pointer, err := here.get(u.machine.fp); err == nil && pointer == 0 && !here.Interrupted && u.isReadable(here.PC) {
		return state{}, errOutermost // as both ABIs mark it
	}
	return state{}, errors.New("there is no call frame information, and no caller was found")
}

func (u *Unwinder) judge(here *state, c candidate) (*frame.Layout, merit) {
	call, followsCall := u.callBefore(c.pc)
	r := reach{escapes: followsCall || u.isTrampoline(c.pc)}
	if followsCall && call.Via == insn.None {
		r = u.reach(call.Target, here.Address())
	}
	onChain := u.isChained(here, c) && u.mayBeReturnAddress(c.pc)
	switch {
	case r.layout != nil:
		return r.layout, reaching
	case u.machine.Link != insn.None && (onChain || (r.escapes && c.slot == 0)):
		return nil, chained
	case onChain || r.escapes:
		return nil, possible
	}
	return nil, refuted
}

// candidates yields the words that point into code, nearest first, and last any error that ended them.
func (u *Unwinder) candidates(here *state) iter.Seq2[candidate, error] {
	return func(yield func(candidate, error) bool) {
		if link, err := here.get(dwarfNumber(u.machine.Link)); err == nil && here.Interrupted {
			if !yield(candidate{pc: u.target.StripSignature(link)}, nil) {
				return
			}
		}
		sp := here.values[u.machine.sp]
		for slot := sp; slot-sp < scanLimit; slot += wordSize {
			word, err := u.target.ReadWord(slot)
			if err != nil {
				yield(candidate{}, err)
				return
			}
			if pc := u.target.StripSignature(word); u.isReturnTarget(pc) && !yield(candidate{pc: pc, slot: slot}, nil) {
				return
			}
		}
	}
}

// assumeCaller recovers what registers it can, taking a candidate to be right.
func (u *Unwinder) assumeCaller(here *state, c candidate) state {
	if offset, ok := returnSlot(c.layout); ok && c.slot != 0 {
		caller, _ := u.restore(here, c.layout, c.slot-uint64(offset))
		caller.Evidence = Scanned
		return caller
	}
	caller, sp := state{Frame: Frame{PC: c.pc, Evidence: Scanned}}, u.machine.sp
	caller.values[sp] = max(here.values[sp], c.slot+wordSize)
	if u.machine.Link == insn.None && c.layout == nil { // the call pushed it there
		caller.known = 1 << sp
	}
	if saved, err := u.target.ReadWord(c.slot - wordSize); err == nil && u.isChained(here, c) {
		caller.set(u.machine.fp, saved)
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
			offset, count = c.Offset, count+1
		}
	}
	return offset, count == 1
}

// isChained reports whether a candidate is where a function that keeps a frame pointer has its return address.
func (u *Unwinder) isChained(here *state, c candidate) bool {
	pointer, err := here.get(u.machine.fp)
	return err == nil && c.slot == pointer+wordSize
}

// callBefore tries each length of call, since x86 cannot be decoded backwards.
func (u *Unwinder) callBefore(pc uint64) (call insn.Inst, ok bool) {
	var room [wordSize]byte
	for _, length := range u.machine.callLengths {
		code := room[:length]
		if pc%uint64(u.machine.Alignment) != 0 || !u.target.IsCode(pc-length) || u.target.ReadMemory(code, pc-length) != nil {
			continue
		}
		isCall := u.machine.Decode(&call, code, pc-length, 0) && uint64(call.Len) == length && call.Flow == insn.Call
		if isCall && (call.Via != insn.None || u.target.IsCode(call.Target)) {
			return call, true
		}
	}
	return call, false
}

// mayBeReturnAddress gives the benefit of the doubt to code whose file is missing.
func (u *Unwinder) mayBeReturnAddress(pc uint64) bool {
	if !u.isReturnTarget(pc) {
		return false
	}
	_, followsCall := u.callBefore(pc)
	return followsCall || u.isTrampoline(pc) || !u.isReadable(pc)
}

func (u *Unwinder) isReadable(address uint64) bool {
	return u.target.ReadMemory(make([]byte, 1), address) == nil
}
