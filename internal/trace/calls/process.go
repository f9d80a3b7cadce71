package calls

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/trace/file"
)

// A coroutine belongs to its process, since any thread may resume it:
//
//	thread 1    enter yield                                 exit yield
//	thread 2                   exit yield    enter yield
//
// Thread 1 alone shows one long call, where there were two. So the events on coroutines must be taken
// in order of time over all threads, and Take stops at one whose turn has not come. The events on a
// thread's own stack concern no other thread, and never wait.

// leastAbsence is how many nanoseconds a coroutine needs at least to go to another thread, call a hook and come back.
const leastAbsence = 100

// process is what the threads of one program image share.
type process struct {
	coroutines []*stack // in order of falling home
	threads    int      // how many there have been

	blindness

	spans   []span // of the threads that have been closed
	strays  []stray
	strayed map[strayPlace]bool
}

func (b *Builder) processOf(id file.ProcessID) *process {
	if b.processes[id] == nil {
		b.processes[id] = &process{blindness: blindness{blindFrom: math.MaxUint64}, strayed: map[strayPlace]bool{}}
	}
	return b.processes[id]
}

// CloseProcess ends the coroutines that have outlived the threads that ran them. Close the threads before it.
func (b *Builder) CloseProcess(id file.ProcessID, time uint64, end file.Kind) {
	p := b.processOf(id)
	p.closeCoroutinesOf(nil, time, end)
	p.doubtBorrowedStacks(p.spans)
}

// position returns the index of the first coroutine whose home is not above an address.
func (p *process) position(address uint64) int {
	return sort.Search(len(p.coroutines), func(i int) bool { return p.coroutines[i].home <= address })
}

// add takes a new coroutine. One that began at the same place was abandoned, or copied out.
func (p *process) add(s *stack, time uint64) {
	if i := p.position(s.home); i < len(p.coroutines) && p.coroutines[i].home == s.home {
		s.displace(p.coroutines[i])
		p.discard(p.coroutines[i], time)
	}
	p.coroutines = slices.Insert(p.coroutines, p.position(s.home), s)
}

func (p *process) discard(s *stack, time uint64) {
	p.checkAbsence(s, s.runner, time)
	s.closeCoroutine(time, file.Unwound)
	i := p.position(s.home)
	p.coroutines = slices.Delete(p.coroutines, i, i+1)
}

func (p *process) closeCoroutinesOf(runner *Thread, time uint64, end file.Kind) {
	p.coroutines = slices.DeleteFunc(p.coroutines, func(s *stack) bool {
		if s.runner != runner {
			return false
		}
		p.checkAbsence(s, runner, time)
		s.closeCoroutine(time, end)
		return true
	})
}

func (s *stack) closeCoroutine(time uint64, end file.Kind) {
	if s.diedAt != 0 {
		end = file.Unwound
	}
	time = cmp.Or(s.diedAt, time)
	s.passTo(nil)
	for i := range s.calls {
		if call := &s.calls[i]; call.key&interrupted != 0 { // it may have ended in the gap
			call.key |= confusable
		}
	}
	s.cut(0, time, end)
	s.out.Close(time)
}

// passTo makes a thread, or none, the last to have run a coroutine.
func (s *stack) passTo(t *Thread) {
	if last := s.runner; last != nil {
		last.held--
		if last.current.root() == s {
			last.current, last.leap.exit = last.own, nil
		}
	}
	s.runner = t
	if t != nil {
		t.held++
	}
}

// coroutines returns those that the thread was the last to run.
func (t *Thread) coroutines() (held []*stack) {
	for i := 0; len(held) < t.held; i++ {
		if s := t.process.coroutines[i]; s.runner == t {
			held = append(held, s)
		}
	}
	return held
}

// switchTo is for a thread that goes from one stack to another, neither of which is a handler's.
func (t *Thread) switchTo(s *stack, time uint64) {
	t.current.root().leftAt = t.last
	t.b.noteParked(t.current.top().site)
	if s == t.own {
		t.noteTurn(s, time)
		return
	}
	if !s.isEmpty() {
		t.process.checkAbsence(s, t, time)
	}
	if s.isAsleep && !t.isReopening {
		t.wake(s, time)
	}
	t.noteTurn(s, time)
	if s.runner != t {
		s.passTo(t)
		s.diedAt = 0
	}
}

// LeaveCoroutines is for a thread that ends before its process, and comes before Close.
// Its coroutines stay open for the other threads. If none resumes them, those
// whose stack was in its frames, and the one in which it ended, are unwound at this time.
func (t *Thread) LeaveCoroutines(time uint64) {
	t.noteLastTurn(time)
	for _, s := range t.coroutines() {
		if s.host == t || (s == t.current.root() && !t.own.isEmpty()) {
			s.diedAt = time
		}
		if s == t.current.root() {
			s.leftAt = t.last
		}
		s.passTo(nil)
	}
}

// isOnOwnStack reports whether an address is sure to be on the thread's own stack, whatever other threads have done.
func (t *Thread) isOnOwnStack(address uint64) bool {
	own, p := t.own, t.process
	if i := p.position(address); i > 0 && p.coroutines[i-1].home <= own.base() {
		return false
	}
	return own.top().sp-address <= shortReach || (own.holds(address) && !own.mayBeInArray(address))
}

// mayHaveBeenAway reports whether another thread may have run the current coroutine between the last event and
// the next, whose stack pointer is sp. Innermost is that of the innermost call.
func (t *Thread) mayHaveBeenAway(time, innermost, sp uint64) bool {
	return time >= t.last+leastAbsence || max(innermost, sp)-min(innermost, sp) > shortReach
}
