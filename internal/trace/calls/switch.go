package calls

import (
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/trace/file"
)

// How much uninstrumented code is believed to lie between a stack's innermost call and a new one.
const (
	shortReach  = 4 << 10  // where another stack is as likely
	signalReach = 16 << 10 // above a handler; beyond it, its stack may be an alternate one that lies near
	longReach   = 1 << 20
	mainReach   = 8 << 20 // from the top of the main thread's stack, near which nothing else is mapped
)

// stacksNear returns the stacks that an address may be on, the current one first.
func (t *Thread) stacksNear(address uint64) []*stack {
	t.nearby = append(t.nearby[:0], t.current)
	add := func(s *stack) {
		for ; s != nil; s = s.handler {
			if !slices.Contains(t.nearby, s) {
				t.nearby = append(t.nearby, s)
			}
		}
	}
	add(t.current.outer)
	add(t.own)
	// Two from above, since one coroutine's stack may be an array in a frame of another.
	i, coroutines := t.process.position(address), t.process.coroutines
	for _, s := range coroutines[max(i-2, 0):min(i+1, len(coroutines))] {
		add(s)
	}
	return t.nearby
}

// likeliestStack returns the stack that an address is on, going by distance alone, or nil.
func (t *Thread) likeliestStack(address uint64) (best *stack, isSure bool) {
	// What was taken for an alternate stack may overlap frames that a jump had left.
	if s := t.current; s.outer != nil && (s.holds(address) || s.top().sp-address <= shortReach) {
		return s, t.held == 0
	}
	least := uint64(math.MaxUint64)
	for _, s := range t.stacksNear(address) {
		top := s.top().sp
		distance := max(top, address) - min(top, address)
		if distance < least && s.diedAt == 0 && t.mayBeOn(s, address) {
			best, least = s, distance
		}
	}
	if best == nil && t.own.base() == 0 && t.mayStartOwnStack(address) {
		return t.own, true
	}
	return best, best != nil && ((t.held == 0 && best.root() == t.own) || best == t.own || (best == t.current && least <= shortReach))
}

// mayStartOwnStack reports whether the first call on the thread's own stack can be at an address.
func (t *Thread) mayStartOwnStack(address uint64) bool {
	return t.stackTop == 0 || t.stackTop-address <= t.stackReach
}

func (t *Thread) mayBeOn(s *stack, address uint64) bool {
	top := s.top()
	if s.holds(address) {
		return !s.mayBeInArray(address) || top.mayBeOver()
	}
	reach := uint64(shortReach)
	if (s == t.own || s == t.current) && !top.switches() {
		reach = longReach
	}
	return top.sp-address <= reach || address-s.base() <= reach
}

// makesCoroutines reports whether the module calls makecontext.
func (m *Module) makesCoroutines() bool {
	const name = "makecontext"
	if m.callsMakecontext == perhaps && m.image != nil {
		isImported := slices.ContainsFunc(m.image.Externals, func(e program.External) bool { return e.Name == name })
		isLinkedIn := !m.hasImports && m.code != nil &&
			slices.ContainsFunc(m.code.Symbols().Functions(), func(f program.Symbol) bool { return strings.HasSuffix(f.Name, name) })
		m.callsMakecontext = no
		if isImported || isLinkedIn {
			m.callsMakecontext = yes
		}
	}
	return m.callsMakecontext == yes
}

// resume makes a stack the current one, and ends its calls after the one at an index.
func (t *Thread) resume(s *stack, index int, time uint64) {
	if left := t.current; left != s {
		if left.root() != s.root() {
			t.switchTo(s.root(), time)
		}
		t.current = s
		if left.isContext && left.isEmpty() && left.handler == nil && left.rivals == nil {
			t.process.discard(left, time)
		}
	}
	if index < len(s.calls)-1 {
		s.noteMisfit()
		s.leave(index, time)
	} else {
		s.cut(index, time, file.Unwound)
	}
}

// leaveFinishedHandler goes back to what a handler on an alternate stack interrupted.
func (t *Thread) leaveFinishedHandler(time uint64) {
	for s := t.current; s.outer != nil && s.isEmpty(); s = t.current {
		t.resume(s.outer, len(s.outer.calls)-1, time)
	}
}

// startCoroutine moves to a new stack.
func (t *Thread) startCoroutine(home, time uint64) *stack {
	t.id.Number++
	s := newStack(t.b.out.AddStack(t.id), home, 0)
	s.id = t.id
	if t.own.holds(home) {
		s.host = t
	}
	t.resume(s, 0, time)
	t.process.add(s, time)
	return s
}

// startHandler moves to an alternate signal stack.
func (t *Thread) startHandler(home uint64) {
	outer := t.current
	outer.handler = newStack(outer.out, home, outer.top().key&(guarded|interrupted|uncertain))
	outer.handler.outer, t.current = outer, outer.handler
}

// mayStartCoroutine reports whether the point is in a function with no hooks that makecontext may have been given.
func (p *point) mayStartCoroutine() bool {
	return p.kind == afterCall && (p.subprogram == nil || !p.subprogram.isEntered) && p.module.makesCoroutines()
}
