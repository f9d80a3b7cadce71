package frame

import "math"

// The limits of one pass. Compiled code stays far below them.
const (
	maxDepths  = 8       // at which one address is reached, before the stack counts as growing in a loop
	maxProbes  = 1024    // turns of a probing loop that are followed one by one
	maxBlocks  = 1 << 18 // in all
	baseEffort = 1 << 21 // steps of any kind,
	effortEach = 1 << 10 // and for each instruction
)

// solver finds the fixed point. It keeps a state for each block, and a worklist of the blocks whose state has changed.
type solver struct {
	*context
	domain *domain
	body   *body
	out    *recorder

	blocks   []*block // 0 is none
	worklist worklist
	// inlinedHeads is part.heads for the blocks inside an inlined call.
	inlinedHeads map[inlinedPlace]int32
	effort       int
}

// block is a place where paths meet, at one depth. It is an extended basic block: its code runs on through branches to the next such place.
type block struct {
	state
	index   int32
	start   uint64
	part    *part
	sibling int32 // the block before it at the same address, or 0
	visits  int32

	isQueued bool
	// from is the one edge that has led here so far, unless isJoined. The block's state is then replaced, not joined.
	from     edge
	isJoined bool
	// dispatches, if it is a choice, makes the block the one place where many jumps through a table go on. It has no code.
	dispatches value
}

type inlinedPlace struct {
	at       uint64
	inlining int32
}

func (v *solver) reset() {
	v.blocks, v.inlinedHeads, v.effort = v.blocks[:0], Emptied(v.inlinedHeads), 0
	grow(&v.blocks)
}

// head returns the newest block that starts at an address, or 0.
func (v *solver) head(p *part, at uint64, inlining int32) int32 {
	if inlining == 0 {
		return p.heads[at-p.Start]
	}
	return v.inlinedHeads[inlinedPlace{at, inlining}]
}

// reach hands a state to the block at an address that has its depth, which may be a new one.
func (v *solver) reach(s *state, p *part, at uint64) {
	sp := &s.regs[v.SP]
	if sp.offset() > v.ownPops && !sp.has(isInexact) {
		v.out.addProblem(s, Unbalanced, "it pops more than it pushed")
		return
	}
	head, otherDepths := v.head(p, at, s.inlining), 0
	for i := head; i != 0; i = v.blocks[i].sibling {
		b := v.blocks[i]
		v.effort++
		if b.mode != s.mode || (b.holds != s.holds && (s.mode != 0 || p.has(at, correlated))) {
			continue
		}
		// Each turn of a loop that probes below the stack pointer is a depth of its own.
		theirs, isNextProbe := &b.regs[v.SP], s.isProbing && s.probed != b.probed
		if (*theirs == *sp && !isNextProbe) || (theirs.has(isInexact) && sp.has(isInexact)) {
			v.join(b, s)
			return
		}
		otherDepths++
	}
	if otherDepths > 0 {
		v.out.dependOn(NoReturn)
	}
	isEndless := otherDepths >= maxProbes || (otherDepths >= maxDepths && !s.isProbing)
	if isEndless && !sp.has(isInexact) {
		v.growInLoop(s, p, at)
		return
	}
	b := v.addBlock(s, p, at, value{})
	b.sibling = head
	if s.inlining == 0 {
		p.heads[at-p.Start] = b.index
	} else {
		v.inlinedHeads[inlinedPlace{at, s.inlining}] = b.index
	}
	p.mark(at, leader)
}

func (v *solver) addBlock(s *state, p *part, at uint64, dispatches value) *block {
	b := grow(&v.blocks)
	b.copyFrom(s)
	b.index, b.start, b.part, b.dispatches = int32(len(v.blocks)-1), at, p, dispatches
	b.sibling, b.visits, b.isQueued, b.from, b.isJoined = 0, 0, false, v.edge, false
	v.enqueue(b)
	if v.observer != nil {
		v.observer.reach(b)
	}
	return b
}

// join hands a further state to a block.
func (v *solver) join(b *block, s *state) {
	if v.observer != nil {
		v.observer.reach(b)
	}
	if !b.isJoined && b.from == v.edge && b.visits < maxVisits {
		b.copyFrom(s)
		v.enqueue(b)
		return
	}
	b.isJoined = true
	b.from.followsCall = b.from.followsCall && v.followsCall
	// Two inexact depths must not drive one another down.
	sp := s.regs[v.SP]
	s.regs[v.SP] = b.regs[v.SP]
	if v.domain.joinStates(&b.state, s, int(b.visits)) {
		v.enqueue(b)
	}
	s.regs[v.SP] = sp
}

// growInLoop goes on with an inexact depth, at which all further turns meet.
func (v *solver) growInLoop(s *state, p *part, at uint64) {
	v.out.addProblem(s, DynamicSize, "the stack grows in a loop")
	// A real alloca has a frame pointer to undo it.
	v.out.suggestsNoReturn = v.out.suggestsNoReturn || !v.hasFramePointer(s)
	sp := s.regs[v.SP]
	s.regs[v.SP] = stackAt(sp.offset(), isInexact)
	v.reach(s, p, at)
	s.regs[v.SP] = sp
}

// enqueue has blocks walked in order of address, so that paths mostly meet before their block is walked.
func (v *solver) enqueue(b *block) {
	if b.isQueued {
		return
	}
	b.isQueued = true
	if b.dispatches.kind() == choice {
		v.worklist.push(workItem{math.MaxUint64, b.index})
	} else {
		v.worklist.push(workItem{b.start, b.index})
	}
}

// next returns the block to walk, or nil at the fixed point.
func (v *solver) next() *block {
	if len(v.worklist) == 0 {
		return nil
	}
	b := v.blocks[v.worklist.pop()]
	b.isQueued = false
	b.visits++
	return b
}

// isExhausted gives up sooner on a walk that has lost the stack pointer and run on into other functions, as one does
// in a stripped file after a call that never returns. Its result is unknown in any case.
func (v *solver) isExhausted() bool {
	const lostEffort = 1 << 15
	if v.out.suggestsNoReturn && v.effort > lostEffort && (v.body.borrowedCount() > maxInlining || !v.body.parts[0].IsSized) {
		return true
	}
	return v.effort > baseEffort+effortEach*len(v.body.instructions) || len(v.blocks) > maxBlocks
}

// isReachedAtDepthOf reports whether other paths reach an address at the depth of s.
func (v *solver) isReachedAtDepthOf(s *state, p *part, at uint64) bool {
	for i := v.head(p, at, s.inlining); i != 0; i = v.blocks[i].sibling {
		if v.blocks[i].regs[v.SP] == s.regs[v.SP] {
			return true
		}
	}
	return false
}

// callsIntoOtherDepths returns the calls that are followed by code which other paths reach at another depth.
// Compilers do that only after a call that never returns.
func (v *solver) callsIntoOtherDepths() (calls []uint64) {
	for _, b := range v.blocks[1:] {
		if !b.from.followsCall {
			continue
		}
		for i := v.head(b.part, b.start, b.inlining); i != 0; i = v.blocks[i].sibling {
			if other := v.blocks[i]; !other.from.followsCall && other.inlining == b.inlining && other.regs[v.SP] != b.regs[v.SP] {
				calls = append(calls, b.from.at)
				break
			}
		}
	}
	return calls
}
