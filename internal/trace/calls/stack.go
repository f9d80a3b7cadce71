package calls

import (
	"cmp"
	"maps"
	"math"
	"sort"

	"github.com/innards-dev/innards/internal/trace/file"
)

// key is all that the nesting of a call depends on in its parent: the point of the parent's hook, above these flags.
type key uint32

const (
	guarded     key = 1 << iota // a function further out catches, so this call may have been left unseen
	interrupted                 // events have been missed since it was entered, so it may have unseen callees
	uncertain                   // it may not be the call that it seems, so its callees and its return are inferred
	unplaced                    // it may not be on its parent's stack, so what it uses does not count there
	contested                   // its stack has rivals, so no memo serves for its callees
	confusable                  // it and its callers may be a rival's, so its end is inferred, of whatever kind
	calledBack                  // code with no hooks lies between it, or one of its callers, and that call's parent
	keyFlags    = iota

	noKey = ^key(0)
)

// open is a call that has not been seen to end.
type open struct {
	site      *Site
	sp        uint64 // at its entry hook
	cfa       uint64 // the least that it can be, unless its hook is exact
	lowest    uint64 // the sp of its deepest callee so far, or its own
	skipped   uint64 // the distance, modulo 2^64, over which it and its callers moved to other segments of the stack
	start     uint64 // the time of its entry
	key       key
	isInlined bool // it shares the frame of the call before it
	isWritten bool
	hasCaught bool // calls have been left by a jump to its frame
}

func (c *open) mayBeOver() bool { return c.key&(guarded|interrupted) != 0 }

// switches reports whether the call's function calls swapcontext.
func (c *open) switches() bool {
	return c.site != nil && c.site.hook.subprogram != nil && c.site.hook.subprogram.switches
}

// stack is the open calls in one stretch of memory, which has them in order of falling CFA.
type stack struct {
	calls  []open // the first stands for whatever called the outermost, whose CFA is its sp
	origin uint64 // what use is measured from; 0 on an alternate stack, whose use is not counted
	out    *file.StackWriter

	// These are for a coroutine.
	id        file.Stack // with the thread that started it
	home      uint64     // the CFA of its first call, by which its process finds it
	isContext bool       // the function that it started with is instrumented
	runner    *Thread    // the last to run it, or nil once that has ended
	host      *Thread    // if not nil, the thread in whose frames it lies
	leftAt    uint64     // the time of its last event, while it is suspended
	diedAt    uint64     // if not 0, when a thread ended that seems to have taken it along
	isAsleep  bool       // it has calls from before the start of a ring that are yet to be written

	rivals    map[stop]bool // where the coroutines stopped that had this memory before, and may come back
	suspended map[stop]bool // the frames that were left after a setjmp of their own
	doubts

	// A handler on an alternate stack is written as a callee of what it interrupted, but has a stack of its own here.
	handler, outer *stack
}

func newStack(out *file.StackWriter, home uint64, flags key) *stack {
	return &stack{calls: []open{{sp: home, cfa: math.MaxUint64, lowest: math.MaxUint64, key: flags}}, out: out, home: home, doubts: doubts{leftLevel: math.MaxInt}}
}

func (s *stack) top() *open { return &s.calls[len(s.calls)-1] }

// root returns the stack itself, or for a handler's, the thread's or coroutine's that was interrupted.
func (s *stack) root() *stack {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

func (s *stack) isEmpty() bool { return len(s.calls) == 1 }

// base returns the CFA of the outermost call, or of the last that was.
func (s *stack) base() uint64 { return s.calls[0].sp }

// above returns the index of the innermost call whose CFA is above an address.
func (s *stack) above(address uint64) int {
	if s.top().cfa > address {
		return len(s.calls) - 1
	}
	return sort.Search(len(s.calls)-1, func(i int) bool { return s.calls[i+1].cfa <= address })
}

// frameOf returns the index of the outermost call in the frame of the one at an index.
func (s *stack) frameOf(index int) int {
	for s.calls[index].isInlined {
		index--
	}
	return index
}

// holds reports whether an address is among the frames of the open calls.
func (s *stack) holds(address uint64) bool { return s.top().sp <= address && address <= s.base() }

// mayBeInArray reports whether an address is inside a frame that is large enough to hold another stack.
func (s *stack) mayBeInArray(address uint64) bool {
	const leastStack = 2048 // MINSIGSTKSZ
	i := s.above(address)
	return i > 0 && s.calls[i].sp < address && s.calls[i].cfa-s.calls[i].sp >= leastStack
}

// flagsOfCallee returns what a callee of the innermost call takes from it.
func (s *stack) flagsOfCallee() key {
	top := s.top()
	if top.site == nil && s.outer != nil {
		return s.outer.flagsOfCallee() &^ contested
	}
	if top.site != nil && top.site.hook.catches() {
		return guarded | top.key&(contested|calledBack)
	}
	return top.key & (guarded | contested | calledBack)
}

func (s *stack) write(call *open, id file.SiteID, time uint64, flags file.Flags) {
	s.out.Enter(id, time, s.usedAt(call), flags)
}

func (s *stack) usedAt(call *open) uint64 {
	sp := call.sp + call.skipped
	return max(s.origin, sp) - sp
}

// pop ends the innermost call.
func (s *stack) pop(time uint64, end file.Kind) {
	switch call := s.top(); {
	case !call.isWritten:
	case call.key&confusable != 0, call.key&uncertain != 0 && end == file.Return:
		s.out.ExitInferred(time, end)
	default:
		s.out.Exit(time, end)
	}
	s.top().settle(&s.calls[len(s.calls)-2])
	s.calls = s.calls[:len(s.calls)-1]
}

// cut ends the calls after the one at an index, any handler's included.
func (s *stack) cut(index int, time uint64, end file.Kind) {
	if s.handler != nil {
		s.handler.cut(0, time, end)
		s.handler = nil
	}
	for len(s.calls)-1 > index {
		missed := s.top().key & interrupted
		s.pop(time, end)
		s.top().key |= missed
	}
}

// inherit returns a copy for the child of a fork, and writes its open calls.
func (s *stack) inherit(out *file.StackWriter, time uint64) *stack {
	heir := *s
	heir.runner, heir.host, heir.rivals = nil, nil, maps.Clone(s.rivals)
	heir.suspended = maps.Clone(s.suspended)
	heir.out, heir.calls = out, append([]open(nil), s.calls...)
	for i := range heir.calls {
		if call := &heir.calls[i]; call.isWritten {
			heir.write(call, cmp.Or(call.site.id, call.site.prunedID), time, file.Inherited)
		}
	}
	if s.isDoubted {
		out.Doubt(s.leftLevel)
	}
	if s.handler != nil {
		heir.handler = s.handler.inherit(out, time)
		heir.handler.outer = &heir
	}
	return &heir
}
