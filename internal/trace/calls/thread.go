package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// Thread takes the events of one thread of one program image, in the order in which their slots were taken.
// Times are nanoseconds since the recording began, and may step back a little.
type Thread struct {
	current *stack
	depth   int // the levels that are written

	b       *Builder
	process *process
	id      file.Stack // with the last Number given out
	own     *stack
	held    int    // how many coroutines it was the last to run
	last    uint64 // the time of its last event
	isBlind bool   // events have been missed since then
	leap    leap
	span    span

	isReopening bool // it is taking the entries from before the start of its ring

	arguments file.Arguments // of the entry that is being taken

	stackTop, stackReach uint64 // its own stack starts at most stackReach below stackTop, unless that is 0

	nearby  []*stack  // room for stacksNear
	decided entryMemo // room for nest
}

// entryMemo is how a site's last entry was nested, if that took no more than adding it to the innermost call.
// Under a parent with the same key, at the same distance, the answer is the same.
type entryMemo struct {
	distance  uint64 // from the stack pointer up to the parent's
	offset    uint64 // from the stack pointer up to the CFA
	parent    key
	key       key
	flags     file.Flags
	isInlined bool
}

// exitMemo is the entry that a site's last exit ended.
type exitMemo struct {
	entry    *Site
	distance uint64 // from the stack pointer up to the entry's
}

// Thread adds a thread. If its first events are missing, as from a ring, call Gap first.
func (b *Builder) Thread(process file.ProcessID, tid int) *Thread {
	t := b.newThread(file.Stack{Process: process, TID: tid})
	t.own = newStack(b.out.AddStack(t.id), 0, 0)
	t.current = t.own
	return t
}

func (b *Builder) newThread(id file.Stack) *Thread {
	t := &Thread{b: b, process: b.processOf(id.Process), depth: b.options.Depth, id: id}
	t.span = span{thread: t, from: math.MaxUint64}
	t.process.threads++
	return t
}

// SetStackTop gives an address just above the thread's own stack, or 0.
// Without one, the stack of the first call is taken for its own.
func (t *Thread) SetStackTop(top uint64, isMain bool) {
	t.stackTop, t.stackReach = top, longReach
	if isMain {
		t.stackReach = mainReach
	}
}

// Enter takes a call of the entry hook.
func (t *Thread) Enter(s *Site, time, sp uint64) {
	on, memo := t.current, &s.entry
	var skipped uint64
	if top := on.top(); top.key != memo.parent || top.sp-sp != memo.distance {
		memo, skipped = t.nest(s, time, sp)
		on = t.current
	}
	id := s.id
	if t.leap.exit != nil {
		id = t.land(s)
	}
	// Filled in place: copying a composite literal stalls on its narrow fields (BenchmarkEvents).
	skipped += on.top().skipped
	on.calls = append(on.calls, open{})
	call := on.top()
	call.skipped, call.start = skipped, time
	call.site, call.sp, call.lowest, call.cfa, call.key, call.isInlined = s, sp, sp, sp+memo.offset, memo.key, memo.isInlined
	if id != 0 && on.out.Depth() < t.depth {
		call.isWritten = true
		on.out.Attach(t.arguments)
		on.write(call, id, time, memo.flags)
	}
	if on.rivals != nil && on.rivals[stop{s.hook, sp}] {
		on.contest()
	}
}

// Exit takes a call of the exit hook.
func (t *Thread) Exit(s *Site, time, sp uint64) {
	top := t.current.top()
	if (top.site == s.exit.entry && top.sp-sp == s.exit.distance && top.site != nil) || t.match(s, time, sp) {
		t.current.pop(time, file.Return)
	}
	t.noteExit(s)
}

// Fork returns the thread of a child of fork or vfork, which inherits the open calls. Call it when t has
// had its events up to the fork, and none after. Where that cannot be done, use a new Thread and Gap.
func (t *Thread) Fork(process file.ProcessID, tid int, time uint64) *Thread {
	child := t.b.newThread(file.Stack{Process: process, TID: tid, Number: t.id.Number})
	inherit := func(s *stack) *stack {
		id := file.Stack{Process: process, TID: tid, Number: s.id.Number}
		if s != t.own && s.id.TID != t.id.TID { // another thread gave that number out
			child.id.Number++
			id = child.id
		}
		heir := s.inherit(t.b.out.AddStack(id), time)
		heir.id = id
		if t.b.options.NotesTurns && s != t.current.root() {
			heir.out.Suspend(time)
		}
		for old, copied := s, heir; old != nil; old, copied = old.handler, copied.handler {
			if old == t.current {
				child.current = copied
			}
		}
		return heir
	}
	child.own = inherit(t.own)
	child.last, child.span.from, child.span.high = time, time, t.span.high
	child.process.lacksCoroutines = t.process.lacksCoroutines || t.held < len(t.process.coroutines)
	for _, s := range t.coroutines() {
		t.process.checkAbsence(s, t, time)
		heir := inherit(s)
		heir.passTo(child)
		child.process.add(heir, time)
	}
	return child
}

// Close ends the calls that remain: as file.Unwound if the thread ended before
// its process (pthread_exit) or by an exec, and otherwise as file.Open.
func (t *Thread) Close(time uint64, end file.Kind) {
	t.endGap(time)
	t.noteLastTurn(time)
	if t.held > 0 {
		t.process.closeCoroutinesOf(t, time, end)
	}
	t.own.cut(0, time, end)
	t.own.out.Close(time)
	if t.span.high != 0 {
		t.span.low, t.span.to = t.own.calls[0].lowest, time
		t.process.spans = append(t.process.spans, t.span)
	}
}
