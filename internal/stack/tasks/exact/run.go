package exact

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// How many paths pass the head of a loop before it is widened: in one that the Watcher wants, in another whose
// branches have all been decided, and in the rest.
const (
	mostWantedTurns  = 260
	mostTurns        = 80
	mostGuessedTurns = 1
)

// runner follows the paths through one activation. It finishes each loop before what follows it, and each turn before the
// next, so that paths which will meet do so before they go on.
type runner struct {
	*Machine
	*activation
	waiting []waiting // the next is last
	heads   map[int32]*loopHead
	exits   []*Path
	thrown  []*Path
	isLost  bool

	skipsCleanups bool
	isGuessed     map[int32]bool // by loop: a branch in it was not decided
}

type waiting struct {
	loop, turn, rank int32
	node             int32
	paths            []*Path
}

type loopHead struct {
	most    int
	passed  []*Path
	widened *Path
}

// run returns the paths that return, and those on which an exception leaves the function for a caller that goes on.
func (m *Machine) run(start *Path) (exits, thrown []*Path, isWhole bool) {
	r := runner{Machine: m, isGuessed: map[int32]bool{}, activation: start.active, isLost: start.active.code.isPartial}
	r.skipsCleanups = m.SkipsCleanups && !r.isCaught && !r.wantsAny(func(n *node) bool { return n.isCleanup })
	for global := range m.GlobalPointers.All() {
		start.regs[global] = m.Number(m.GlobalBases[global])
	}
	r.wait(start, 0, 0)
	for len(r.waiting) > 0 && m.Fuel > 0 {
		next := r.waiting[len(r.waiting)-1]
		r.waiting = r.waiting[:len(r.waiting)-1]
		for _, p := range next.paths {
			if r.code.nodes[next.node].isLoopHead {
				p = r.passHead(p, next.node)
			}
			if p != nil {
				r.follow(p, next.node, next.turn)
			}
		}
	}
	return r.exits, r.thrown, !r.isLost && m.Fuel > 0
}

// goTo hands a path along an edge.
func (r *runner) goTo(p *Path, from *node, to, turn int32) {
	switch target := &r.code.nodes[to]; {
	case target.loop != from.loop:
		turn = 0
	case target.rank <= from.rank:
		turn++
	}
	r.wait(p, to, turn)
}

func (r *runner) wait(p *Path, at, turn int32) {
	n := &r.code.nodes[at]
	if !r.mayArrive(p, at) {
		return
	}
	if r.code.firstStep(at).Kind == frame.Execute {
		p.course = course{}
	}
	p.keepOnly(n.live | r.pair())
	key := waiting{loop: n.loop, turn: turn, rank: n.rank, node: at}
	i, isWaiting := slices.BinarySearchFunc(r.waiting, key, func(a, b waiting) int {
		return cmp.Or(cmp.Compare(b.loop, a.loop), cmp.Compare(b.turn, a.turn), cmp.Compare(b.rank, a.rank))
	})
	if !isWaiting {
		r.waiting = slices.Insert(r.waiting, i, key)
	}
	r.Fuel -= len(r.waiting[i].paths) * (1 + len(p.cells)/8)
	r.waiting[i].paths = gather(r.waiting[i].paths, p)
}

// mayArrive is asked before a path waits, so that one which is about to end is joined with no other.
func (r *runner) mayArrive(p *Path, at int32) bool {
	first := r.code.firstStep(at)
	return first.Kind != frame.Execute || p.mayRun(first)
}

// passHead returns the path to go on with, or nil if an earlier one has done all that it could.
func (r *runner) passHead(p *Path, at int32) *Path {
	h := r.heads[at]
	if h == nil {
		h = (&loopHead{most: r.turnsOf(r.code.nodes[at].loop)})
		if r.heads == nil {
			r.heads = map[int32]*loopHead{}
		}
		r.heads[at] = h
	}
	r.Fuel -= len(h.passed) / 4
	coversIt := func(earlier *Path) bool { return earlier.covers(p) }
	if i := slices.IndexFunc(h.passed, coversIt); i >= 0 {
		r.repeat(h.passed[i], p)
		// A loop that gets no further may be waiting for another task or a handler to write something.
		p.forgetEscaped()
		if i := slices.IndexFunc(h.passed, coversIt); i >= 0 {
			h.passed[i].fork().absorb(p) // which tells the Watcher of the pointers to variables that only p has
			return nil
		}
	}
	if len(h.passed) >= h.most || (h.most == mostTurns && len(h.passed) >= mostGuessedTurns && r.isGuessed[r.code.nodes[at].loop]) {
		r.repeat(h.passed[0], p)
		wider := cmp.Or(h.widened, h.passed[len(h.passed)-1]).fork()
		wider.absorb(p)
		p, h.widened = wider.fork(), wider
	}
	h.passed = append(h.passed, p.fork())
	return p
}

func (r *runner) turnsOf(loop int32) int {
	if r.wantsAny(func(n *node) bool { return n.loop == loop }) {
		return mostWantedTurns
	}
	return mostTurns
}

func (r *runner) wantsAny(among func(*node) bool) bool {
	for i := 0; i < len(r.code.nodes) && r.Wants != nil; i++ {
		if n := &r.code.nodes[i]; among(n) && !n.isTop && r.Wants(r.id, n.At) {
			return true
		}
	}
	return false
}

// repeat reports the events since an earlier turn.
func (r *runner) repeat(earlier, p *Path) {
	for e := p.events; r.Repeats != nil && e.length() > earlier.events.length(); e = e.earlier {
		r.Repeats(e.what)
	}
}

// follow runs a path to the end of its block.
func (r *runner) follow(p *Path, at, turn int32) {
	for {
		n := &r.code.nodes[at]
		r.Fuel--
		switch n.Kind {
		case frame.Execute:
			if !r.execute(p, n) {
				return
			}
		case frame.Calls, frame.TailCall:
			if p.course.isNotTaken {
				break
			}
			r.followCall(p, n, turn)
			return
		case frame.Returns:
			if !p.course.isNotTaken {
				r.leave(p.fork())
			}
		case frame.Unread:
			r.isLost = true
			p.lose(p.general()...)
		default:
			r.branch(p, n, turn)
		}
		if n.next == 0 {
			return
		}
		at = n.next
		if r.code.nodes[at].loop != n.loop && turn != 0 {
			r.wait(p, at, 0)
			return
		}
	}
}

func (r *runner) branch(p *Path, n *node, turn int32) {
	for _, to := range n.others {
		if (n.Kind == frame.Branch && !r.mayArrive(p, to)) || (n.Kind == frame.Throw && r.code.nodes[to].isCleanup && r.skipsCleanups) {
			continue
		}
		taken := p.fork()
		if n.Kind != frame.Branch {
			taken.course = course{}
		}
		if n.Kind == frame.Throw {
			(&Call{Path: taken, Callee: graph.NoFunction, sp: p.regs[r.SP]}).Clobber()
			taken.keepOnly(r.Preserved)
			r.unwind(taken)
		}
		r.goTo(taken, n, to, turn)
	}
}

func (r *runner) followCall(p *Path, n *node, turn int32) {
	if n.Kind == frame.TailCall && n.next != 0 { // it is made on a condition, or is one of several
		r.goTo(p.fork(), n, n.next, turn)
	}
	c := r.call(p, n)
	for _, thrown := range c.thrown {
		r.unwind(thrown)
		for _, pad := range r.landsAt(n) {
			r.goTo(thrown.fork(), n, pad, turn)
		}
	}
	for _, after := range c.after {
		if n.Kind == frame.TailCall {
			r.leave(after)
		} else if n.next != 0 {
			r.goTo(after, n, n.next, turn)
		}
	}
}

// landsAt returns where an exception out of a call leads within the function, unless that is left out.
func (r *runner) landsAt(call *node) []int32 {
	if r.skipsCleanups && !slices.ContainsFunc(call.others, func(pad int32) bool { return !r.code.nodes[pad].isCleanup }) {
		return nil
	}
	return call.others
}

// unwind hands a copy of a path to the callers, since a landing pad need not take every exception.
func (r *runner) unwind(p *Path) {
	if r.isCaught {
		r.thrown = gather(r.thrown, r.popFrame(p.fork(), Value{}))
	}
}

// pair returns the second register of the result, if the caller uses that.
func (r *runner) pair() insn.RegSet {
	if r.returnsPair {
		return insn.Regs(r.SecondResult)
	}
	return 0
}

func (r *runner) leave(p *Path) { r.exits = gather(r.exits, r.popFrame(p, p.regs[r.Result])) }

func (r *runner) popFrame(p *Path, result Value) *Path {
	p.keepOnly(r.pair())
	p.flags, p.course = comparison{}, course{}
	p.regs[r.Result] = result
	own := span{onStack, -1 << 62, r.base}
	p.put(own, Value{})
	p.escaped = slices.DeleteFunc(slices.Clone(p.escaped), own.holds)
	return p
}
