package calls

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/trace/file"
)

// Some programs suspend the calls of a thread's own stack. They copy its frames out and in again,
// as greenlet does, or let another thread resume them. That may show only long afterwards:
//
//	main        enter start                                 exit start    enter resume
//	greenlet                   enter body    enter yield                                  exit yield
//
// At "exit start", body and yield seem to have been left by a jump, and are written as unwound. "exit yield"
// proves that wrong, and no event tells whose turn it was in between. So the trace gets a record that
// takes back, as inferred, every call of that stack from the outermost level at which one was left.
// The same goes for calls that are left with no jump to explain it.
//
// An event from a frame that has no open call is a stray. One that lies among the frames of
// another thread's own stack, while that thread lives, puts both stacks in doubt at every level.

// ownSlack is how far a frame may have grown below the stack pointer of its entry hook.
const ownSlack = 1 << 10

// doubts is what a stack keeps to that end. A level is a depth among the calls that are written.
type doubts struct {
	leftLevel int  // the outermost at which a call ended without its own exit, or math.MaxInt
	isDoubted bool // from leftLevel on
}

// stray is where and when an event came from a frame that has no open call.
type stray struct {
	strayPlace
	sp, time uint64
}

// strayPlace has only its first stray kept.
type strayPlace struct {
	thread *Thread
	on     *stack // that it was taken to be on, or nil
	page   uint64
}

// span is the memory and the time that the calls of a thread's own stack took up.
type span struct {
	thread              *Thread
	low, high, from, to uint64
}

// leave ends the calls after the one at an index, whose exits were not seen.
func (s *stack) leave(index int, time uint64) {
	top := s.top()
	hasNoTarget := index > 0 && !top.mayBeOver() // a thread's exit leaves all its calls, and needs none
	hasSwitched := top.switches() && !top.site.hook.subprogram.throws && top.key&interrupted == 0
	isUnexplained := (hasNoTarget || hasSwitched) && s.handler == nil && s.rivals == nil
	mayBeSuspended := false // on a coroutine that was taken for a callee
	for i := index + 1; i < len(s.calls); i++ {
		call, site := &s.calls[i], s.calls[i].site
		mayBeSuspended = mayBeSuspended || (!call.isInlined && site.caller.mayStartCoroutine())
		if mayBeSuspended || call.key&interrupted != 0 { // which may have returned in the gap
			call.key |= confusable
		}
		site.function.wasLeft = true
		if sub := site.hook.subprogram; sub != nil {
			sub.wasLeft = true
		}
	}
	s.noteSuspended(index)
	s.cut(index, time, file.Unwound)
	s.root().noteLeft(s.out.Depth())
	if isUnexplained {
		s.root().doubt()
	}
}

func (s *stack) noteLeft(level int) {
	if level < s.leftLevel {
		s.leftLevel = level
		if s.isDoubted {
			s.out.Doubt(level)
		}
	}
}

func (s *stack) doubt() {
	if !s.isDoubted && s.leftLevel != math.MaxInt {
		s.isDoubted = true
		s.out.Doubt(s.leftLevel)
	}
}

func (s *stack) doubtAll() {
	s.noteLeft(0)
	s.doubt()
}

// noteStray is for an event that was taken to be on a stack, or on none.
// WasLeft says whether a call of the frame's function has ever been ended without its exit.
func (t *Thread) noteStray(on *stack, sp, time uint64, wasLeft bool) {
	if on != nil {
		if wasLeft && on.top().key&interrupted == 0 {
			on.root().doubt()
		}
		on = on.root()
	}
	place := strayPlace{t, on, sp / shortReach}
	if p := t.process; !p.strayed[place] {
		p.strayed[place] = true
		p.strays = append(p.strays, stray{place, sp, time})
	}
}

// doubtBorrowedStacks holds the stacks of some threads against the strays so far.
func (p *process) doubtBorrowedStacks(spans []span) {
	slices.SortStableFunc(p.strays, func(a, b stray) int { return cmp.Compare(a.time, b.time) })
	for _, own := range spans {
		first := sort.Search(len(p.strays), func(i int) bool { return p.strays[i].time >= own.from })
		for _, e := range p.strays[first:] {
			if e.time > own.to {
				break
			}
			if e.thread == own.thread || e.sp+ownSlack < own.low || e.sp > own.high {
				continue
			}
			own.thread.own.doubtAll()
			if e.on != nil {
				e.on.doubtAll()
			}
		}
	}
}
