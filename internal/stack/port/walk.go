package port

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// The limits of a walk.
const (
	// mostWork is for all the walks of a Reader. An instruction costs one, and one for each slot that is known before it.
	mostWork    = 1_500_000
	mostCallers = 8
	mostTurns   = 512 // of a loop whose branch is decided: a Cortex-M has no more vectors
	mostJoins   = 8   // before values are widened
)

// watcher is told what a walk meets.
type watcher interface {
	// enters reports whether to go into a function.
	enters(s *state, target uint64) bool
	// call is told of the others. A tail call counts, and the target of an indirect one is 0.
	call(s *state, target uint64)
	store(s *state, at value, size int, v value)
	// control is told of a change to a control register, or returns the value that is read from one.
	control(s *state, access insn.Control, operand value) value
	// end is told of a path that returns from the code where the walk began.
	end(s *state)
}

// ignoring is the methods that a watcher has no use for.
type ignoring struct{}

func (ignoring) enters(*state, uint64) bool                { return false }
func (ignoring) call(*state, uint64)                       {}
func (ignoring) store(*state, value, int, value)           {}
func (ignoring) control(*state, insn.Control, value) value { return value{} }
func (ignoring) end(*state)                                {}

// walk follows every path from one place.
type walk struct {
	*Reader
	watcher watcher
	banks   *bankWatcher  // the same, if the walk is for Arm's modes
	entry   *entryWatcher // the same, if it is for an interrupt of i386 or PowerPC
	work    []*state
	seen    map[place]*meeting
	turns   map[place]int
	callers map[caller]*caller
	inst    insn.Inst
	local   comparison // of the current instruction alone
	// followsLinks says that return addresses are constants like any other, which the code may replace.
	followsLinks bool
	visited      map[uint64]bool  // nil unless the walk is for a trap
	tops         map[uint64]value // likewise; see noteTop

	deepest [originCount]int64 // by origin: the least offset of the stack pointer
	// isPartial says that some code could not be read, isUnfinished that a limit was met, and lostSP that
	// the stack pointer moved by an unknown amount.
	isPartial, isUnfinished, lostSP bool
	movedStack                      bool // to another stack
}

type meeting struct {
	*state
	joins int
}

// run walks from an address, with the stack pointer at an origin.
func (r *Reader) run(entry uint64, stack origin, observer watcher) *walk {
	w := &walk{Reader: r, watcher: observer, seen: map[place]*meeting{}, turns: map[place]int{}, callers: map[caller]*caller{}}
	w.banks, _ = observer.(*bankWatcher)
	w.entry, _ = observer.(*entryWatcher)
	_, isTrap := observer.(*trapWatcher)
	if isTrap {
		w.tops = map[uint64]value{}
	}
	w.followsLinks = isTrap || w.entry != nil
	if isTrap {
		w.visited = map[uint64]bool{}
	}
	s := &state{place: place{at: entry}, slots: map[slot]value{}}
	followed := r.Machine.Preserved
	if w.entry != nil {
		followed |= w.entry.scratch
	}
	for reg := range followed.All() {
		s.regs[reg] = value{origin: entryValue, offset: int64(reg)}
	}
	s.regs[r.Machine.SP] = value{origin: stack}
	for w.work = []*state{s}; len(w.work) > 0; {
		s, w.work = w.work[len(w.work)-1], w.work[:len(w.work)-1]
		for w.step(s) {
		}
	}
	return w
}

func (r *Reader) setAt(address uint64) *insn.Set {
	if r.SetAt != nil {
		return r.SetAt(address)
	}
	return r.Machine.Set
}

// step runs one instruction, and reports whether the path goes on.
func (w *walk) step(s *state) bool {
	w.spent += 1 + len(s.slots)
	if w.spent > mostWork {
		w.isUnfinished = true
		return false
	}
	if w.entry != nil && !w.entry.keepsScratch(s) {
		return false
	}
	in, code := &w.inst, w.Program.Code(s.at)
	if code == nil || !w.setAt(s.at).Decode(in, code, s.at, s.mode) {
		w.isPartial = true
		if w.entry != nil {
			w.entry.exit(s)
		}
		return false
	}
	if w.visited != nil {
		w.visited[s.at] = true
	}
	next := s.at + uint64(in.Len)
	runs, goesOn := w.decide(s, in.Guard)
	if !goesOn {
		return false
	}
	if !runs {
		s.at, s.mode = next, in.NextMode
		return true
	}
	w.local = comparison{}
	if w.banks == nil {
		w.execute(s, in, code)
	} else {
		w.executeInBank(s, in, code)
	}
	if in.When != insn.Always {
		return w.branch(s, next)
	}
	return w.follow(s, next)
}

// decide tells whether a condition of the flags holds. If that is not known it does on this path, and does not on a new one.
func (w *walk) decide(s *state, when insn.Cond) (holds, goesOn bool) {
	if when == insn.Always {
		return true, true
	}
	if holds, isKnown := s.flags.holds(when); isKnown {
		return holds, true
	}
	if s.assumed&^1 == when&^1 {
		return s.assumed == when, true
	}
	if !w.meet(s) {
		return false, false
	}
	other := s.clone()
	s.assumed, other.assumed = when, when.Not()
	other.at, other.mode = s.at+uint64(w.inst.Len), w.inst.NextMode
	w.work = append(w.work, other)
	return true, true
}

func (w *walk) branch(s *state, next uint64) bool {
	flags := s.flags
	if slices.ContainsFunc(w.inst.Ops, func(op insn.Op) bool { return op.Local }) {
		flags = w.local
	}
	isTaken, isKnown := flags.holds(w.inst.When)
	if !isKnown {
		if !w.meet(s) {
			return false
		}
		other := s.clone()
		other.at, other.mode = next, w.inst.NextMode
		w.work = append(w.work, other)
	}
	if isKnown && !isTaken {
		s.at, s.mode = next, w.inst.NextMode
		return true
	}
	return w.follow(s, next)
}

// meet joins a state with those that came to its place before, and reports whether it has anything new.
func (w *walk) meet(s *state) bool {
	w.spent += len(s.regs)
	sp := s.regs[w.Machine.SP]
	s.sp = slot{origin: sp.origin, offset: sp.offset}
	earlier := w.seen[s.place]
	if earlier == nil {
		w.seen[s.place] = &meeting{state: s.clone()}
		return true
	}
	merge := join
	earlier.joins++
	if earlier.joins > mostJoins {
		merge = widen
	}
	if !earlier.absorb(s, merge) {
		return false
	}
	*s = *earlier.clone()
	return true
}

func (w *walk) follow(s *state, next uint64) bool {
	in := &w.inst
	target, isDirect := in.Target, in.Via == insn.None
	if via := s.regs[in.Via]; via.isConstant() && !isDirect {
		target, isDirect = w.address(via)&^w.Machine.CodeBit, true
	}
	switch {
	case in.Flow == insn.Next:
		s.at, s.mode = next, in.NextMode
		return true
	case s.resumesTask && in.Flow != insn.Call && !isDirect: // into the task
		return false
	case w.followsLinks && (in.Flow == insn.Return || (in.Flow == insn.Jump && in.Via != insn.None && isDirect)):
		return w.returnTo(s, s.regs[in.Via])
	case in.Flow == insn.Call && isDirect:
		return w.call(s, target, next)
	case in.Flow == insn.Call:
		return w.passOver(s, 0, Callee{Preserves: w.Machine.Preserved}) && w.resume(s, next)
	case (in.Flow == insn.Jump || (in.Flow == insn.Return && w.banks != nil)) && isDirect:
		return w.jump(s, target)
	case in.Flow == insn.Jump && s.regs[in.Via] == returnAddress:
		return w.leave(s)
	case in.Flow == insn.Jump:
		if w.entry != nil {
			w.jumpInEntry(s)
		}
		w.dispatch(s)
		if w.entry != nil && s.regs[w.Machine.SP].offset < 0 && w.entry.scratch != 0 {
			return false
		}
		return w.tailCall(s, 0, Callee{Preserves: w.Machine.Preserved})
	case in.Flow == insn.Return:
		return w.leave(s)
	case in.Flow == insn.Leave && w.banks != nil:
		w.banks.leave(s)
	case in.Flow == insn.Leave && w.entry != nil:
		w.entry.exit(s)
	case in.Flow == insn.Leave:
		w.watcher.end(s)
	}
	return false
}

func (w *walk) call(s *state, target, next uint64) bool {
	callee := w.Program.Callee(target)
	if callee.Dispatches {
		w.dispatch(s)
		return false
	}
	var back value
	if w.followsLinks {
		back, callee.Preserves = w.word(constant(next)), callee.Preserves&^(1<<w.Machine.Link)
		callee.IsIrregular = callee.IsIrregular || !callee.IsEntry // a label, or a pc thunk
	}
	if !callee.IsIrregular && !w.watcher.enters(s, target) {
		return w.passOver(s, target, callee) && w.resume(s, next)
	}
	inner := caller{resume: next, outer: s.callers, depth: 1}
	if s.callers != nil {
		inner.depth += s.callers.depth
	}
	if inner.depth > mostCallers {
		w.isUnfinished = true
		return false
	}
	if w.callers[inner] == nil {
		w.callers[inner] = &inner
	}
	if w.inst.Link != insn.None {
		s.regs[w.inst.Link] = back
	}
	s.regs[w.Machine.SP].offset -= w.Machine.Pushed()
	if sp := s.regs[w.Machine.SP]; w.Machine.Pushed() > 0 {
		s.remember(slot{sp.origin, sp.offset, uint8(w.Machine.WordSize)}, back)
	}
	if w.followsLinks && target == next { // it only asks where it is
		return w.resume(s, next)
	}
	if w.banks != nil {
		s.regs[w.inst.Link] = returnAddress
	}
	s.at, s.mode, s.callers = target, 0, w.callers[inner]
	return true
}

func (w *walk) jump(s *state, target uint64) bool {
	if callee := w.Program.Callee(target); callee.IsEntry && !callee.IsIrregular && !w.watcher.enters(s, target) && !w.continuesFrame(callee) {
		return w.tailCall(s, target, callee)
	}
	if target <= s.at {
		loop := place{at: s.at, callers: s.callers}
		w.turns[loop]++
		if w.turns[loop] > mostTurns && w.inst.Guard == insn.Always {
			s.mode = endOfLoop
			if !w.meet(s) {
				return false
			}
		}
	}
	s.at, s.mode = target, 0
	return true
}

// returnAddress marks the link of a call that the walk has gone into. Code that changes the mode returns by a copy of it.
var returnAddress = value{origin: entryValue, offset: -1}

// tailCall passes over a jump to a function. A32 code may have put an address of its own in the link register.
func (w *walk) tailCall(s *state, target uint64, callee Callee) bool {
	link := s.regs[w.Machine.Link]
	switch {
	case !w.passOver(s, target, callee):
		return false
	case w.followsLinks:
		return w.returnTo(s, w.returnOfCallee(s, link))
	case w.banks != nil && link.isConstant():
		return w.resume(s, w.address(link)&^w.Machine.CodeBit)
	}
	return w.leave(s)
}

// returnTo follows a return to an address that the code may have chosen itself.
func (w *walk) returnTo(s *state, to value) bool {
	target := w.address(to)
	if !to.isConstant() || (s.callers != nil && s.callers.resume == target) {
		return w.leave(s)
	}
	return w.jump(s, target)
}

// returnOfCallee runs the return of a function that was jumped to, and gives the address that it goes to.
func (w *walk) returnOfCallee(s *state, link value) value {
	if w.Machine.Link != insn.None {
		return link
	}
	sp := &s.regs[w.Machine.SP]
	link = w.load(s, *sp, w.Machine.WordSize)
	sp.offset += w.Machine.Pushed()
	return link
}

// endOfLoop is no mode in which a branch is decoded. It keeps the meeting after one apart from that before it.
const endOfLoop insn.Mode = 0xf0

// dispatch starts a path at each place that a jump through a table may lead to.
func (w *walk) dispatch(s *state) {
	from := s.clone()
	if !w.meet(from) {
		return
	}
	for _, target := range w.Program.Cases(s.at) {
		other := from.clone()
		other.at, other.mode = target, 0
		w.work = append(w.work, other)
	}
}

// passOver takes a call as the calling convention has it, and reports whether it may return.
func (w *walk) passOver(s *state, target uint64, callee Callee) bool {
	w.watcher.call(s, target)
	if w.banks != nil {
		defer maps.Copy(s.slots, w.belowArguments(s))
	}
	s.isExposed = s.isExposed || slices.ContainsFunc(w.Machine.Arguments, func(r insn.Reg) bool { return s.regs[r].isOnStack() })
	w.clobber(s, callee.Preserves)
	return !callee.NoReturn
}

// clobber is for other code that runs in between.
func (w *walk) clobber(s *state, preserved insn.RegSet) {
	for r := range insn.RegCount {
		if !preserved.Has(r) && r != w.Machine.SP {
			s.regs[r] = value{}
		}
	}
	s.flags, s.assumed = comparison{}, insn.Always
	if s.isExposed {
		s.forgetNumbers()
	}
}

// resume goes on after a call, unless the compiler knew that it does not return.
func (w *walk) resume(s *state, at uint64) bool {
	s.at, s.mode = at, 0
	return w.Program.Code(at) != nil
}

func (w *walk) leave(s *state) bool {
	inner := s.callers
	if inner == nil {
		w.watcher.end(s)
		return false
	}
	s.callers = inner.outer
	return w.resume(s, inner.resume)
}
