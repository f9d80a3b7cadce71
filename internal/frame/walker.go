package frame

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Walker walks functions, one at a time, and keeps its memory between them.
type Walker struct {
	firstGOT uint64 // the Convention's
	context  context
	body     body
	domain   domain
	out      recorder
	refs     references
	use      stackUse
	transfer transfer
	solver   solver
	loose    looseEnds
	tables   jumpTables
	control  control
	sweeper  sweeper
	graph    graphObserver
	pops     popSolver
}

// earlierPass is what one pass over a function tells the next.
type earlierPass struct {
	references []uint64 // sorted; a jump table ends where one of them starts something else
	// isFramePrivate says that no pointer into the frame is ever made, so only the function itself changes its slots.
	isFramePrivate bool
	ends           []uint64 // instructions that are taken never to go on
	labels         []uint64 // places that are reached, and were not read as instructions
	pops           inferredPops
}

func (e *earlierPass) neverGoesOn(at uint64) bool { return slices.Contains(e.ends, at) }

// NewWalker returns a Walker for the functions of one program.
func NewWalker(convention Convention, p Program) *Walker {
	w := &Walker{firstGOT: convention.GOT}
	word := uint8(convention.WordSize)
	w.context = context{Convention: convention, program: p, word: word, mask: ones(word), pushed: convention.Pushed(), registers: convention.Registers + 1}
	c := &w.context
	w.body = body{context: c}
	w.domain = domain{context: c, body: &w.body}
	w.out = recorder{context: c}
	w.refs = references{context: c, body: &w.body}
	w.use = stackUse{context: c}
	w.transfer = transfer{context: c, domain: &w.domain, body: &w.body, out: &w.out, refs: &w.refs, use: &w.use, saved: savedRegisters{context: c}}
	w.solver = solver{context: c, domain: &w.domain, body: &w.body, out: &w.out}
	w.loose = looseEnds{context: c, domain: &w.domain}
	w.tables = jumpTables{context: c, body: &w.body, solver: &w.solver, out: &w.out}
	w.control = control{
		context: c, domain: &w.domain, body: &w.body, transfer: &w.transfer, solver: &w.solver,
		out: &w.out, refs: &w.refs, loose: &w.loose, tables: &w.tables,
	}
	w.sweeper = sweeper{context: c, control: &w.control, body: &w.body, refs: &w.refs, loose: &w.loose, out: &w.out}
	w.pops = popSolver{context: c, body: &w.body}
	return w
}

// Walk follows every path from a function's entry.
func (w *Walker) Walk(f *Function) Result {
	earlier := &w.context.earlier
	*earlier = earlierPass{isFramePrivate: f.IsOptimistic}
	result := w.pass(f)
	for w.body.learnLabels() {
		result = w.pass(f)
	}
	if w.context.CalleesPop {
		earlier.pops = w.pops.solve(w.out.suggestsNoReturn || result.Has(DynamicSize))
		if len(earlier.pops.amounts) > 0 || earlier.pops.isDoubtful {
			result = w.pass(f)
		}
	}

	// A second pass knows where tables end, and whether slots can be trusted.
	earlier.references = result.References
	gainsFromPrivacy := w.wouldGainFromPrivacy(&result)
	earlier.isFramePrivate = earlier.isFramePrivate || gainsFromPrivacy
	if gainsFromPrivacy || w.tables.overran(result.References) {
		result = w.pass(f)
	}

	if w.out.suggestsNoReturn {
		return w.endAtSuspectCalls(f, result)
	}
	return result
}

// wouldGainFromPrivacy reports whether some target was lost with a slot that in fact no pointer can reach.
func (w *Walker) wouldGainFromPrivacy(first *Result) bool {
	isUnchecked := func(t Table) bool { return !t.IsChecked }
	isVague := func(s Site) bool { return !s.HasTargets() || slices.ContainsFunc(s.Tables, isUnchecked) }
	hasVagueTargets := len(w.loose.jumps) > 0 || slices.ContainsFunc(first.Sites, isVague)
	isReachable := w.use.isExposed || w.use.hasEscaped || w.domain.hasJoinedStackAddress
	return hasVagueTargets && w.transfer.forgotPointer && !isReachable && len(first.Problems) == 0
}

// endAtSuspectCalls is for a function whose stack does not balance. A call that never returns, to a function that
// sometimes does, seems to fall into unrelated code. If the stack balances once such calls end their paths, that is the answer.
func (w *Walker) endAtSuspectCalls(f *Function, unbalanced Result) Result {
	earlier, endsInCall := &w.context.earlier, w.loose.mayEndInCall
	suspects := slices.DeleteFunc(w.solver.callsIntoOtherDepths(), func(at uint64) bool { return slices.Contains(earlier.pops.resumes, at) })
	earlier.ends = slices.Concat(suspects, earlier.pops.ends, w.loose.mayNotGoOn)
	if len(earlier.ends) == 0 {
		return unbalanced
	}
	result := w.pass(f)
	if !w.out.suggestsNoReturn {
		result.DependsOn |= NoReturn
		result.EndsInCall, result.Neighbours = endsInCall, append(result.Neighbours, unbalanced.Neighbours...)
		return result
	}
	if w.context.observer != nil { // it must have seen the pass that counts
		earlier.ends = nil
		return w.pass(f)
	}
	return unbalanced
}

// observe is Walk with an observer.
func (w *Walker) observe(f *Function, o observer) Result {
	w.context.observer = o
	defer func() { w.context.observer = nil }()
	return w.Walk(f)
}

func (w *Walker) pass(f *Function) Result {
	c := &w.context
	w.reset(f)
	c.part = w.body.ownPartAt(f.Entry)
	w.solver.reach(w.entryState(f), c.part, f.Entry)
	w.control.run()
	w.sweeper.sweep()

	if c.earlier.pops.isDoubtful {
		w.loose.landsAnywhere, w.loose.landsMidway = true, true
	}
	result := w.out.finish(f.Entry, w.refs.finish(), w.loose.landsAnywhere)
	result.Frame = w.use.frame(w.domain.hasJoinedStackAddress)
	if unproven := c.earlier.pops.unproven; unproven != 0 {
		result.addUnprovenPops(unproven)
	}
	result.PassedOn = w.refs.halves.passedOn
	result.Offsets = w.tables.offsetTables(w.domain.choices.lists)
	for start := range w.tables.starts {
		result.JumpTables = append(result.JumpTables, start)
	}
	if c.earlier.isFramePrivate {
		result.DependsOn |= ReturnsTwice
	}
	return result
}

func (w *Walker) reset(f *Function) {
	w.context.edge, w.context.inst = edge{}, &w.control.undecoded
	w.context.startsTask, w.context.GOT = f.StartsTask, cmp.Or(f.OwnGOT, w.firstGOT)
	w.context.ownPops, w.context.goesBothWays = 0, f.GoesBothWays
	if f.PopsLink {
		w.context.ownPops = int64(w.context.word)
	}
	w.context.inlined.reset()
	w.body.reset(f)
	w.domain.reset()
	w.out.reset()
	w.refs.reset()
	w.use.reset()
	w.transfer.reset()
	w.solver.reset()
	w.loose.reset()
	w.tables.reset()
	w.control.dispatches = Emptied(w.control.dispatches)
}

func (w *Walker) entryState(f *Function) *state {
	c, s := &w.context, &w.control.current
	*s = state{count: c.registers, slots: s.slots[:0], parked: s.parked[:0]}
	if f.Arguments != nil {
		s.regs, s.slots = f.Arguments.regs, append(s.slots, f.Arguments.slots...)
	}
	s.regs[c.SP] = stackAt(-c.pushed, 0)
	if c.Link == insn.None {
		s.remember(slot{value: ofKind(returnAddress), offset: -c.pushed, size: c.word})
	} else {
		s.regs[c.Link] = ofKind(returnAddress)
	}
	for r := range c.GlobalPointers.All() {
		s.regs[r] = constant(c.GlobalBases[r], isAddress)
	}
	if c.observer != nil {
		c.observer.start(s)
	}
	w.transfer.saved.start(s)
	return s
}
