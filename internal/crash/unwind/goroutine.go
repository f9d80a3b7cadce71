package unwind

import (
	"cmp"
	"errors"
)

// runtime.morestack leaves no link on the stack to the goroutine that called it. The runtime's records have one:
//
//	the register g   any goroutine of this thread, such as the one for signals
//	g.m              the thread
//	m.curg           the goroutine that it runs
//	curg.sched       sp and pc, in the prologue of the function that needs more stack
//
// The place of curg changes with Go's version. It is the first field that leads to a goroutine of this thread with a saved context.

// These count words from the start of a g, or of an m.
const (
	stackLowInG  = 0
	stackHighInG = 1
	threadInG    = 6
	savedSPInG   = 7
	savedPCInG   = 8
	selfInG      = 9
	savedLinkInG = 11 // or the next, in versions that have another field here
	ownStackInM  = 0
	searchedInM  = 48
)

// goThread is what the frames so far tell of a thread of Go's.
type goThread struct {
	g            uint64
	isScheduling bool
}

func (t *goThread) see(u *Unwinder, f *Frame, s *site) {
	if g, isKnown := f.Registers.Get(u.linux.Goroutine); isKnown && u.goField(u.goField(g, threadInG), ownStackInM) != 0 {
		t.g = g
	}
	t.isScheduling = t.isScheduling || s.goRole == goScheduling
}

// goField returns 0 for a word that cannot be read.
func (u *Unwinder) goField(record, index uint64) uint64 {
	word, _ := u.readWord(record + index*u.wordSize)
	return word
}

func (u *Unwinder) isOnStackOf(g, sp uint64) bool {
	return u.goField(g, stackLowInG) <= sp && sp < u.goField(g, stackHighInG)
}

// stepToGoroutine returns the caller of runtime.morestack.
func (u *Unwinder) stepToGoroutine(here *Frame, t goThread) (Frame, error) {
	if t.isScheduling {
		return Frame{}, errOutermost
	}
	m := u.goField(t.g, threadInG)
	own := u.goField(m, ownStackInM)
	for field := uint64(1); field < searchedInM && u.isOnStackOf(own, u.leastSP(here)); field++ {
		g := u.goField(m, field)
		sp, pc := u.goField(g, savedSPInG), u.goField(g, savedPCInG)
		if g == own || u.goField(g, threadInG) != m || u.goField(g, selfInG) != g || !u.isOnStackOf(g, sp) || u.goRoleAt(pc) == notGo {
			continue
		}
		caller := Frame{Position: Position{PC: pc}, spLimit: sp, followsHelper: true}
		caller.Registers.Set(u.linux.SP, sp)
		if u.machine.Pushed() == 0 { // the prologue has not yet saved the link register
			caller.Registers.Set(u.machine.Link.DWARF(), cmp.Or(u.goField(g, savedLinkInG), u.goField(g, savedLinkInG+1)))
		}
		return caller, nil
	}
	return Frame{}, errors.New("the goroutine that called this is on another stack, and was not found")
}
