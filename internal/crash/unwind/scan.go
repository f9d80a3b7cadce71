package unwind

import (
	"errors"
	"iter"

	"github.com/innards-dev/innards/internal/crash/target"
	"github.com/innards-dev/innards/internal/format/insn"
)

// How far a return address is looked for.
const (
	scanLimit   = 64 << 10 // above the stack pointer
	secondLimit = 4 << 10  // above one that cannot be tested
)

// candidate is a word that may be the return address.
type candidate struct {
	pc   uint64
	slot uint64 // where it is; 0 for the link register
}

// scan finds the caller of a function whose start is not known. A stack is
// littered with old return addresses, so each is put to a test: the call before
// it names a function, and a walk of that must lead to this frame and give this
// very address back. Only if none passes is the nearest taken that cannot be tested.
func (u *Unwinder) scan(here *state) (state, error) {
	var untested *candidate
	for c, err := range u.candidates(here) {
		if errors.Is(err, target.ErrTruncated) && untested == nil {
			return state{}, err
		}
		if err != nil || untested != nil && untested.slot != 0 && c.slot > untested.slot+secondLimit {
			break
		}
		call, followsCall := u.callBefore(c.pc)
		r := reach{escapes: followsCall || u.isTrampoline(c.pc)}
		if followsCall && call.Via == insn.None {
			r = u.reach(call.Target, here.Address())
		}
		caller, applies := u.applyLayout(here, r.layout)
		if applies && caller.PC == c.pc {
			return caller, nil
		}
		// AArch64 code keeps its chain of frame pointers far more often than x86-64 code does.
		chained := u.isChained(here, c) && u.mayBeReturnAddress(c.pc)
		isBest := untested == nil || chained && u.machine.Link != insn.None && untested.slot != 0
		if isBest && !applies && (chained || r.escapes || r.layout != nil) {
			untested = &c
		}
	}
	if untested == nil {
		return state{}, errors.New("there is no call frame information, and no caller was found")
	}
	return u.assumeCaller(here, *untested), nil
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
			if pc := u.target.StripSignature(word); u.isReturnTarget(pc) && !yield(candidate{pc, slot}, nil) {
				return
			}
		}
	}
}

// assumeCaller knows the stack pointer only where a call pushes its return address.
func (u *Unwinder) assumeCaller(here *state, c candidate) state {
	caller, sp, fp := state{Frame: Frame{PC: c.pc, Evidence: Scanned}}, u.machine.sp, u.machine.fp
	switch {
	case u.machine.Link == insn.None:
		caller.set(sp, c.slot+wordSize)
	case c.slot == 0:
		caller.values[sp] = here.values[sp]
	default:
		caller.values[sp] = c.slot + wordSize
	}
	if saved, err := u.target.ReadWord(c.slot - wordSize); err == nil && u.isChained(here, c) {
		caller.set(fp, saved)
	}
	return caller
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
	return followsCall || u.isTrampoline(pc) || u.target.ReadMemory(make([]byte, 1), pc) != nil
}
