package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// On i386 a callee may pop its arguments, and a call through a pointer or into another file does not say how many.
// The caller's code does: paths that meet have one depth, and a return has that of the entry.
//
//	                    depth
//	f:  push %ebx          8
//	    push %eax         12
//	    call *%edx        12 - x
//	    pop  %ebx          8 - x
//	    ret                        so 8 - x is 4, and the callee pops 4
//
// Instructions whose depths differ by a known amount are put into one class, and a call with both sides in a class is
// proven. Call frame information may join further classes. That leaves runs of calls of which only the sum is known:
//
//   - If it is 0, as it nearly always is, so is each part.
//   - Otherwise the ABI's rule that each call is made at a multiple of 16 may share it out.
//   - Failing that the last call gets all, and no value in the frame is trusted.
//
// Whatever is taken to be popped without proof is added to the frame, and to the depth of each call.

// callAlignment is that of the stack pointer at a call whose callee the compiler cannot see.
const callAlignment = 16

// inferredPops is what a function's code shows of those calls.
type inferredPops struct {
	amounts  map[uint64]int64 // by the address of the call; most pop nothing, and are left out
	unproven int64
	// isDoubtful says that the stack pointer may be higher than the walk has it, so that one slot passes for another.
	isDoubtful bool
	// ends are the calls that are followed by code of another depth, so that they cannot return, and resumes those with code of their own.
	ends, resumes []uint64
}

// depthClasses is a union-find of the stack pointers before each instruction.
type depthClasses []depthLink

type depthLink struct {
	parent int32
	above  int64 // the parent's stack pointer
}

func (c depthClasses) find(i int32) (root int32, above int64) {
	for c[i].parent != i {
		next := c[c[i].parent]
		c[i] = depthLink{next.parent, c[i].above + next.above}
		i, above = c[i].parent, above+c[i].above
	}
	return i, above
}

// rise returns how much higher the stack pointer is at one instruction than at another.
func (c depthClasses) rise(from, to int32) (by int64, isKnown bool) {
	fromRoot, fromAbove := c.find(from)
	toRoot, toAbove := c.find(to)
	return toAbove - fromAbove, fromRoot == toRoot
}

// tie states a rise, unless it is known already.
func (c depthClasses) tie(from, to int32, rise int64) {
	fromRoot, fromAbove := c.find(from)
	if toRoot, toAbove := c.find(to); toRoot != fromRoot {
		c[toRoot] = depthLink{fromRoot, fromAbove + rise - toAbove}
	}
}

// callSides is a call, by the indexes of its instruction and of the one that it returns to.
type callSides struct {
	before, after int32
	pops          int64
	// mayEnd says that other paths lead to the second, so that the call may be one that never returns.
	mayEnd bool
}

// popSolver works on the parts of a function as a pass has marked them.
type popSolver struct {
	*context
	body    *body
	classes depthClasses
	entry   int32

	calls     []int32
	open      []callSides // whose callees are not known
	mayReturn []callSides // whose callees are, and which may end their paths
	readsBySP bool        // after an open call, the stack pointer leads to variables
}

// solve is told whether the pass, in which open calls popped nothing, failed to balance.
func (p *popSolver) solve(isUnbalanced bool) inferredPops {
	if !p.tieInstructions() || (len(p.open) == 0 && !isUnbalanced) {
		return inferredPops{}
	}
	var proven, rest []callSides
	p.tieAsStated()
	for _, call := range p.open {
		if pops, isKnown := p.classes.rise(call.before, call.after); isKnown {
			call.pops = pops
			proven = append(proven, call)
		} else {
			rest = append(rest, call)
		}
	}
	found := inferredPops{amounts: map[uint64]int64{}}
	p.record(&found, proven)
	p.judgeReturns(&found, proven)
	provenAlone := slices.Clone(p.classes)
	for i := 0; isUnbalanced && i < len(p.mayReturn); i++ {
		p.classes.tie(p.mayReturn[i].before, p.mayReturn[i].after, p.mayReturn[i].pops)
	}
	if !p.guess(&found, rest) {
		p.classes = provenAlone
		p.guess(&found, rest)
	}
	return found
}

// tieAsStated uses the call frame information, which has to be right at each call. Just after one, it may have
// nothing of a pop that the next instruction undoes, so there only a change counts.
func (p *popSolver) tieAsStated() {
	if len(p.open) == 0 {
		return
	}
	for i, depth := range p.statedDepths(p.calls) {
		if depth != 0 {
			p.classes.tie(p.entry, p.calls[i], p.pushed-depth)
		}
	}
	var sides []int32
	for _, call := range p.open {
		if _, isKnown := p.classes.rise(call.before, call.after); !isKnown {
			sides = append(sides, call.before, call.after)
		}
	}
	depths := p.statedDepths(sides)
	for i := 0; i < len(sides); i += 2 {
		if before, after := depths[i], depths[i+1]; after != 0 && after < before {
			p.classes.tie(sides[i], sides[i+1], before-after)
		}
	}
}

func (p *popSolver) statedDepths(indexes []int32) []int64 {
	addresses := make([]uint64, len(indexes))
	for i, index := range indexes {
		addresses[i] = p.body.instructions[index].at
	}
	return p.program.StatedDepths(addresses)
}

// judgeReturns is for the calls that may end their paths. Compilers leave the arguments of such a call on the stack.
func (p *popSolver) judgeReturns(found *inferredPops, proven []callSides) {
	judge := func(call callSides, returns bool) {
		if at := p.body.instructions[call.before].at; returns {
			found.resumes = append(found.resumes, at)
		} else {
			found.ends = append(found.ends, at)
		}
	}
	for _, call := range proven {
		if call.mayEnd {
			judge(call, call.pops >= 0)
		}
	}
	for _, call := range p.mayReturn {
		if rise, isKnown := p.classes.rise(call.before, call.after); isKnown {
			judge(call, rise == call.pops)
		}
	}
}

// guess shares out what calls with no proof must pop, and reports whether it could.
func (p *popSolver) guess(found *inferredPops, calls []callSides) bool {
	if len(calls) == 0 {
		return true
	}
	if p.nonePops(slices.Clone(p.classes), calls) {
		found.isDoubtful = p.readsBySP && p.mayPopUnseen(calls)
		return true
	}
	shares, isFeasible := p.shareByAlignment(calls)
	if !isFeasible {
		shares = p.share(slices.Clone(p.classes), calls, popsNothing)
		if slices.ContainsFunc(shares, func(c callSides) bool { return c.pops < 0 && !c.mayEnd }) {
			return false
		}
		found.isDoubtful = true
	}
	found.unproven = p.record(found, shares)
	return true
}

func (p *popSolver) record(found *inferredPops, calls []callSides) (sum int64) {
	for _, call := range calls {
		if call.pops > 0 {
			found.amounts[p.body.instructions[call.before].at], sum = call.pops, sum+call.pops
		}
	}
	return sum
}

// share gives each call in turn what the classes say that it pops, or else what choose does. Those that may not return come last.
func (p *popSolver) share(classes depthClasses, calls []callSides, choose func(callSides) int64) (shares []callSides) {
	for _, mayEnd := range []bool{false, true} {
		for _, call := range calls {
			if call.mayEnd != mayEnd {
				continue
			}
			pops, isKnown := classes.rise(call.before, call.after)
			if !isKnown {
				pops = choose(call)
				classes.tie(call.before, call.after, pops)
			}
			call.pops = pops
			shares = append(shares, call)
		}
	}
	return shares
}

func popsNothing(callSides) int64 { return 0 }

// nonePops reports whether the code allows that none of some calls pops anything.
func (p *popSolver) nonePops(classes depthClasses, calls []callSides) bool {
	shares := p.share(classes, calls, popsNothing)
	return !slices.ContainsFunc(shares, func(c callSides) bool { return c.pops > 0 || (c.pops < 0 && !c.mayEnd) })
}

// mayPopUnseen is for a function that never takes its frame down step by step. There only alignment hints at a pop.
func (p *popSolver) mayPopUnseen(calls []callSides) bool {
	shares, isFeasible := p.shareByAlignment(calls)
	return isFeasible && slices.ContainsFunc(shares, func(c callSides) bool { return c.pops > 0 })
}

// shareByAlignment has each call pop the least that leaves the next one aligned as it was itself.
// If none follows, that is the highest stack pointer after it. It fails if the code does not keep to that rule.
func (p *popSolver) shareByAlignment(calls []callSides) (shares []callSides, isFeasible bool) {
	classes := slices.Clone(p.classes)
	aligned := map[int32]int32{} // for each class, an instruction that should be
	for _, call := range slices.Backward(p.open) {
		root, _ := p.classes.find(call.before)
		aligned[root] = call.before
	}
	highest := p.highestOfEach()
	shares = p.share(classes, calls, func(call callSides) int64 {
		root, _ := p.classes.find(call.after)
		next, hasCall := aligned[root]
		if !hasCall {
			next = highest[root]
		}
		rise, _ := p.classes.rise(call.after, next)
		return -rise & (callAlignment - 1)
	})
	return shares, !slices.ContainsFunc(shares, func(call callSides) bool {
		rise, isKnown := classes.rise(p.entry, call.before)
		isMisaligned := isKnown && (rise-p.pushed)%callAlignment != 0
		return isMisaligned || (!call.mayEnd && (call.pops < 0 || call.pops >= callAlignment))
	})
}

// highestOfEach returns, by root, the member of each class that has the highest stack pointer.
func (p *popSolver) highestOfEach() []int32 {
	highest := make([]int32, len(p.classes))
	for i := range highest {
		highest[i] = int32(i)
	}
	for i := range int32(len(highest)) {
		root, _ := p.classes.find(i)
		if rise, _ := p.classes.rise(highest[root], i); rise > 0 {
			highest[root] = i
		}
	}
	return highest
}

// indexAt returns the instruction of the function itself that starts at an address, and that the pass reached.
func (p *popSolver) indexAt(at uint64) (index int32, exists bool) {
	own := p.body.ownPartAt(at)
	if own == nil || !own.has(at, boundary) || !own.has(at, walked) {
		return 0, false
	}
	return own.decoded[at-own.Start], true
}

// tieInstructions makes the classes from all but the calls that are in doubt, and reports whether it could.
func (p *popSolver) tieInstructions() bool {
	p.classes, p.open, p.mayReturn, p.readsBySP = resized(p.classes, len(p.body.instructions)), p.open[:0], p.mayReturn[:0], false
	p.calls = p.calls[:0]
	for i := range p.classes {
		p.classes[i] = depthLink{parent: int32(i)}
	}
	entry, hasEntry := p.indexAt(p.body.function.Entry)
	if !hasEntry {
		return false
	}
	p.entry = entry
	for _, own := range p.body.ownParts() {
		for i := own.first; i < own.end; i++ {
			if in := &p.body.instructions[i]; own.has(in.at, walked) && !in.Padding {
				p.tieInstruction(own, int32(i), in)
			}
		}
	}
	return true
}

func (p *popSolver) tieInstruction(own *part, i int32, in *instruction) {
	rise, isKnown := p.riseOf(&in.Inst)
	p.readsBySP = p.readsBySP || (len(p.open) > 0 && p.reachesVariable(&in.Inst))
	if in.Flow == insn.Call {
		p.calls = append(p.calls, i)
	}
	next, goesOn, isLabel := p.following(own, in)
	switch {
	case in.Flow == insn.Return:
		p.classes.tie(p.entry, i, 0)
	case in.Flow == insn.Call && goesOn:
		p.tieCall(callSides{before: i, after: next, mayEnd: isLabel}, in)
	case in.Flow == insn.Jump && in.Via == insn.None:
		if to, isOwn := p.indexAt(in.Target); isOwn {
			p.classes.tie(i, to, 0)
		} else if callee := p.program.Callee(in.Target); callee.IsEntry && !callee.MustInline && !callee.NoReturn && (!callee.IsNameless || callee.StartsWithoutFrame) {
			p.classes.tie(p.entry, i, 0)
		}
	}
	if goesOn && isKnown && (in.Flow == insn.Next || in.When != insn.Always) {
		p.classes.tie(i, next, rise)
	}
	// A label may have padding before the next instruction.
	for ; int(i) > own.first && p.body.instructions[i-1].Padding && p.body.instructions[i-1].Flow == insn.Next; i-- {
		p.classes.tie(i-1, i, 0)
	}
}

// following returns the next instruction that is no padding, and whether a jump may lead to it.
func (p *popSolver) following(own *part, in *instruction) (next int32, exists, isLabel bool) {
	for at := in.at + uint64(in.Len); own.holds(at) && own.has(at, boundary); at += uint64(in.Len) {
		in, isLabel = p.body.atBoundary(own, at), isLabel || own.has(at, leader)
		if !in.Padding || in.Flow != insn.Next {
			next, exists = p.indexAt(at)
			break
		}
	}
	return next, exists, isLabel
}

func (p *popSolver) tieCall(call callSides, in *instruction) {
	var callee Callee
	if in.Via == insn.None {
		callee = p.program.Callee(in.Target)
	}
	call.pops = callee.Pops
	switch {
	case callee.NoReturn:
	case !callee.KnowsPops || callee.MustInline:
		p.open = append(p.open, call)
	case call.mayEnd:
		p.mayReturn = append(p.mayReturn, call)
	default:
		p.classes.tie(call.before, call.after, call.pops)
	}
}

// riseOf returns what an instruction's operations add to the stack pointer, if that is a constant.
func (c *context) riseOf(in *insn.Inst) (rise int64, isKnown bool) {
	for i := range in.Ops {
		switch op := &in.Ops[i]; {
		case op.Dst != c.SP || op.Kind == insn.Store:
		case op.A != c.SP || op.B != insn.None:
			return 0, false
		case op.Kind == insn.Add:
			rise += c.signed(uint64(op.Imm))
		case op.Kind == insn.Sub:
			rise -= c.signed(uint64(op.Imm))
		default:
			return 0, false
		}
	}
	return rise, true
}

// reachesVariable reports whether an instruction reads by the stack pointer, or copies it, other than to pop.
func (p *popSolver) reachesVariable(in *insn.Inst) bool {
	return slices.ContainsFunc(in.Ops, func(op insn.Op) bool {
		isRead := op.Kind == insn.Load && (op.Imm != 0 || !in.Writes(p.SP))
		return op.A == p.SP && (isRead || (op.Kind == insn.Add && op.Dst != p.SP))
	})
}

// popArguments moves the stack pointer as the callee of the current call does.
func (c *control) popArguments(s *state, callee Callee) {
	pops := callee.Pops
	if !callee.KnowsPops {
		pops = c.earlier.pops.amounts[c.position(s)]
	}
	s.regs[c.SP].lo += uint64(pops)
}

// notePops is for a return, and reports whether it leaves the stack as a return should.
func (c *control) notePops(s *state) (isBalanced bool) {
	sp, result := s.regs[c.SP], &c.out.result
	if !c.CalleesPop {
		return sp.has(isInexact) || sp == stackAt(c.ownPops, 0)
	}
	pops, _ := c.riseOf(c.inst)
	pops = max(pops-c.pushed, 0)
	if s.regs[c.inst.Via].kind() == returnAddress && !sp.has(isInexact) {
		pops = max(sp.offset(), 0)
	}
	if !sp.has(isInexact) && sp != stackAt(pops, 0) {
		return false
	}
	if result.HasReturn && pops != result.Pops {
		return false
	}
	if !s.isGuessed {
		result.Pops, result.HasReturn = pops, true
	}
	return true
}

// addUnprovenPops allows for callees that pop less than they were taken to.
func (r *Result) addUnprovenPops(bytes int64) {
	r.Frame += bytes
	for i := range r.Calls {
		r.Calls[i].Depth += bytes
	}
	for i := range r.Sites {
		r.Sites[i].Depth += bytes
	}
}
