package exact

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// Code is the steps of one function.
type Code struct {
	nodes []node // the first is the entry
	// guards are the instructions that run only on a condition, and starts the addresses of all.
	guards map[uint64]guard
	starts map[uint64]bool
	// isPartial says that control may go where the steps do not show.
	isPartial bool
	passing   frame.Passing
	scratch   insn.RegSet
	use       *stackUse // nil until it is needed
}

type guard struct {
	when insn.Cond
	next uint64
}

// node is a step with its own copy of the instruction, or a step that does nothing, at the top of a block.
type node struct {
	frame.Step
	ops []insn.Op
	// next is the following step of the block, or 0, and others are the other places that control may go to.
	// Those of a call are its landing pad, and where a goto out of the callee may lead.
	next   int32
	others []int32

	isTop, isLoopHead bool
	// isCleanup says that only an exception leads to it, and that it leads neither back to the other code nor to a return.
	isCleanup bool
	// Edges lead to a later loop, or stay in theirs. Within one they lead to a higher rank, or to a loop's head.
	// A node that is on no cycle is a loop by itself. The rank of one that cannot be reached is 0.
	loop, rank int32
	live       insn.RegSet
	// passes are the registers that a call, a trap or a return uses, and keeps those that a call leaves alone.
	passes, keeps insn.RegSet
}

// Usage returns the registers in which the function at an address takes arguments, and what else is known of it.
type Usage func(address uint64) (reads insn.RegSet, callee frame.Callee)

// NewCode copies a graph before it calls usage, which may therefore walk other functions.
func NewCode(g *frame.Graph, machine *insn.Machine, usage Usage) *Code {
	if len(g.Blocks) == 0 {
		return nil
	}
	count := len(g.Blocks)
	for i := range g.Blocks {
		count += len(g.Blocks[i].Steps)
	}
	c := &Code{nodes: make([]node, 0, count), guards: map[uint64]guard{}, starts: map[uint64]bool{}, isPartial: g.LandsAnywhere}
	c.passing = g.Passing(machine)
	c.scratch = ^(machine.Preserved | machine.ArgumentSet() | insn.Regs(machine.SP, machine.Link, machine.Result))
	tops := make([]int32, len(g.Blocks))
	var guessed []int32
	for i, top := 0, int32(0); i < len(g.Blocks); i++ {
		tops[i], top = top, top+1+int32(len(g.Blocks[i].Steps))
		if g.Blocks[i].IsGuessed {
			guessed = append(guessed, tops[i])
		}
	}
	for i := range g.Blocks {
		c.nodes = append(c.nodes, node{Step: frame.Step{Kind: frame.Branch}, isTop: true})
		call := 0 // of the current instruction
		for _, step := range g.Blocks[i].Steps {
			c.nodes[len(c.nodes)-1].next = int32(len(c.nodes))
			n := node{Step: step}
			switch step.Kind {
			case frame.Execute:
				c.copyInstruction(&n)
				call = 0
			case frame.Calls:
				call = len(c.nodes)
			case frame.Branch, frame.Throw:
				n.others = tops[step.To : step.To+1]
			case frame.Loose:
				n.others = guessed
			default:
			}
			if call != 0 && (step.Kind == frame.Throw || step.Kind == frame.Loose) {
				c.nodes[call].others = append(c.nodes[call].others, n.others...)
			}
			c.nodes = append(c.nodes, n)
		}
	}
	for i := range c.nodes {
		c.nodes[i].findUsage(machine, usage)
	}
	postorder := c.findLoops()
	c.findLive(postorder, machine)
	c.findCleanups(postorder)
	return c
}

func (c *Code) copyInstruction(n *node) {
	n.ops = n.Moves(nil)
	n.Inst = new(*n.Inst)
	n.Inst.Ops, c.starts[n.At] = nil, true
	if n.Inst.Guard != insn.Always {
		c.guards[n.At] = guard{n.Inst.Guard, n.At + uint64(n.Inst.Len)}
	}
}

// Reads returns the registers whose values at the entry the function may use.
func (c *Code) Reads() insn.RegSet { return c.nodes[0].live }

// Chain returns those of them that are neither arguments nor saved, as that in which a nested function is passed its parent's frame.
func (c *Code) Chain() insn.RegSet { return c.Reads() & c.scratch }

// TakesArguments reports whether the function may use any.
func (c *Code) TakesArguments() bool {
	return c.Reads()&insn.Regs(c.passing.Registers...) != 0 || c.passing.StackWords > 0 || c.passing.PassesOn
}

// Size returns about how many instructions there are.
func (c *Code) Size() int { return len(c.nodes) }

// Reaches reports whether some path leads to a call at an address.
func (c *Code) Reaches(at uint64) bool {
	return c.ReachesAny(func(other uint64) bool { return other == at })
}

// ReachesAny reports whether some path leads to one of some addresses.
func (c *Code) ReachesAny(isAmong func(at uint64) bool) bool {
	return slices.ContainsFunc(c.nodes, func(n node) bool { return n.rank != 0 && isAmong(n.At) })
}

// LeadsOn reports whether one instruction can follow another with no call between them that is a barrier, and one of the two never runs
// without the other.
func (c *Code) LeadsOn(first, second uint64, isBarrier func(at uint64) bool) bool {
	after := c.after(first)
	if !c.finds(after, isAt(second), func(n *node) bool { return n.isCall() && isBarrier(n.At) }) {
		return false
	}
	isEnd := func(n *node) bool {
		return !isAt(second)(n) && (n.Kind == frame.Returns || (n.next == 0 && n.others == nil))
	}
	return !c.finds([]int32{0}, isAt(second), isAt(first)) || !c.finds(after, isEnd, isAt(second))
}

// MayFollow reports whether any way leads from one instruction to another, or back to itself.
func (c *Code) MayFollow(first, second uint64) bool {
	return c.finds(c.after(first), isAt(second), isNone)
}

// AlwaysPasses reports whether every way out of the function has an instruction.
func (c *Code) AlwaysPasses(at uint64) bool {
	return !c.finds([]int32{0}, func(n *node) bool { return n.leaves() && n.At != at }, isAt(at))
}

// MayReturn reports whether the function has a way out.
func (c *Code) MayReturn() bool { return c.finds([]int32{0}, (*node).leaves, isNone) }

func (n *node) leaves() bool { return n.Kind == frame.Returns || n.Kind == frame.TailCall }

func isNone(*node) bool { return false }

func isAt(at uint64) func(*node) bool {
	return func(n *node) bool { return n.At == at && (n.Kind == frame.Execute || n.isCall()) }
}

// after returns the nodes that come next to an instruction.
func (c *Code) after(at uint64) (next []int32) {
	isCall := slices.ContainsFunc(c.nodes, func(n node) bool { return n.At == at && n.isCall() }) // which has an Execute before it
	for i := range c.nodes {
		if n := &c.nodes[i]; isAt(at)(n) && n.isCall() == isCall && n.next != 0 {
			next = append(next, n.next)
		}
	}
	return next
}

// finds reports whether a way from some nodes comes to a goal, with no exception and no stop before it.
func (c *Code) finds(from []int32, isGoal, isStop func(*node) bool) bool {
	seen := make([]bool, len(c.nodes))
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		n := &c.nodes[pending[0]]
		switch {
		case isGoal(n):
			return true
		case seen[pending[0]] || isStop(n):
		case !n.throws():
			n.eachSuccessor(func(to int32) { pending = append(pending, to) })
		case n.next != 0:
			pending = append(pending, n.next)
		}
		seen[pending[0]] = true
	}
	return false
}

func (n *node) isCall() bool { return n.Kind == frame.Calls || n.Kind == frame.TailCall }

// firstStep returns what is done first from a node on.
func (c *Code) firstStep(at int32) *frame.Step {
	n := &c.nodes[at]
	for n.next != 0 && (n.Kind == frame.Throw || n.isTop) {
		n = &c.nodes[n.next]
	}
	return &n.Step
}

// throws reports whether only an exception leads to its others.
func (n *node) throws() bool {
	return n.Kind == frame.Throw || (n.Kind == frame.Calls && n.others != nil)
}

func (n *node) successor(i int) (to int32, exists bool) {
	if i < len(n.others) {
		return n.others[i], true
	}
	return n.next, i == len(n.others) && n.next != 0
}

func (n *node) eachSuccessor(visit func(to int32)) {
	for i := 0; ; i++ {
		to, exists := n.successor(i)
		if !exists {
			return
		}
		visit(to)
	}
}

// findLoops numbers the strongly connected components by Kosaraju's method. It returns the nodes in postorder.
func (c *Code) findLoops() (order []int32) {
	type visit struct{ node, edge int32 }
	before := make([][]int32, len(c.nodes))
	c.nodes[0].rank = 1
	for path := []visit{{}}; len(path) > 0; {
		top := &path[len(path)-1]
		to, exists := c.nodes[top.node].successor(int(top.edge))
		if !exists {
			order, path = append(order, top.node), path[:len(path)-1]
			continue
		}
		top.edge++
		before[to] = append(before[to], top.node)
		if c.nodes[to].rank == 0 {
			c.nodes[to].rank = 1
			path = append(path, visit{node: to})
		}
	}
	for i, v := range order {
		c.nodes[v].rank = int32(len(order) - i)
	}
	for _, first := range slices.Backward(order) {
		n := &c.nodes[first]
		n.isLoopHead = slices.ContainsFunc(before[first], func(from int32) bool { return c.nodes[from].rank >= n.rank })
		for pending := []int32{first}; len(pending) > 0; {
			v := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if c.nodes[v].loop == 0 {
				c.nodes[v].loop, pending = n.rank, append(pending, before[v]...)
			}
		}
	}
	return order
}

func (c *Code) findCleanups(postorder []int32) {
	if !slices.ContainsFunc(c.nodes, func(n node) bool { return n.throws() }) {
		return
	}
	matters := make([]bool, len(c.nodes))
	for pending := []int32{0}; len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !matters[v] {
			matters[v], pending = true, append(pending, c.nodes[v].next)
			if !c.nodes[v].throws() {
				pending = append(pending, c.nodes[v].others...)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, v := range postorder {
			n := &c.nodes[v]
			leadsOn := matters[v] || n.Kind == frame.Returns || n.Kind == frame.TailCall
			n.eachSuccessor(func(to int32) { leadsOn = leadsOn || matters[to] })
			changed, matters[v], n.isCleanup = changed || leadsOn != matters[v], leadsOn, !leadsOn
		}
	}
}

func (n *node) findUsage(machine *insn.Machine, usage Usage) {
	switch {
	case n.Kind == frame.Returns:
		n.passes = insn.Regs(machine.Result)
	case n.Kind == frame.Execute && n.Inst.Trap:
		n.passes = machine.ArgumentSet() | machine.TrapArguments
	case n.Kind != frame.Calls && n.Kind != frame.TailCall:
	case n.IsIndirect:
		n.passes = machine.ArgumentSet() | insn.Regs(n.Via)
	default:
		var callee frame.Callee
		n.passes, callee = usage(n.Target)
		n.keeps = callee.Preserves
		if callee.NoReturn && n.Kind == frame.Calls {
			n.next = 0
		}
	}
}

func (c *Code) findLive(postorder []int32, machine *insn.Machine) {
	for changed := true; changed; {
		changed = false
		for _, v := range postorder {
			n := &c.nodes[v]
			live := n.passes
			n.eachSuccessor(func(to int32) { live |= c.nodes[to].live })
			if n.Kind == frame.Calls {
				live = live&(machine.Preserved|n.keeps) | n.passes
			}
			live = n.liveBefore(live)
			if live != n.live {
				n.live, changed = live, true
			}
		}
	}
}

func (n *node) liveBefore(live insn.RegSet) insn.RegSet {
	if n.Kind == frame.Execute {
		live |= insn.Regs(n.Inst.Via)
	}
	for i := len(n.ops) - 1; i >= 0; i-- {
		switch op := &n.ops[i]; op.Kind {
		case insn.Store, insn.Insert, insn.Copy:
			live |= insn.Regs(op.A, op.B, op.Dst)
		default:
			live = live&^insn.Regs(op.Dst) | insn.Regs(op.A, op.B)
		}
	}
	return live | n.passes
}
