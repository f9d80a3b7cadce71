package exact

import (
	"iter"
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Nothing in a caller shows which of its registers and words are arguments, so the callee's code decides:
//
//	ldr r0, [sp, #12]     with 8 bytes pushed: it reads two words of its caller's frame
//	add r0, sp, #12       it may read all of that frame, as may a function whose code is not known

// allBytes stands for any number of them.
const allBytes = math.MaxInt32

// Passed yields the known values that the callee may take for arguments.
func (c *Call) Passed() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		m := c.machine
		reads, chain := m.ArgumentSet(), c.chain()
		if code := m.codeOf(c.Callee); code != nil {
			reads &= code.Reads()
		}
		for r, v := range c.general() {
			if r != 0 && ((chain.Has(insn.Reg(r)) && v.IsLocal()) || (reads.Has(insn.Reg(r)) && v.kind != unknown)) && !yield(v) {
				return
			}
		}
		words := spanAt(c.sp, m.bytesOnStack(c.Callee))
		words.start, words.end = words.start+m.Header, min(words.end, c.frameOf(c.sp).end)
		first, end := c.cellsIn(words)
		for i := first; i < end && words.start < words.end; i++ {
			if !yield(c.cells[i].Value) {
				return
			}
		}
	}
}

func (m *Machine) codeOf(id graph.ID) *Code {
	if id == graph.NoFunction {
		return nil
	}
	return m.Program.Code(id)
}

// chain returns the other registers that may have an address for the callee: its parent's frame, or the place for its result.
func (c *Call) chain() insn.RegSet {
	if code := c.machine.codeOf(c.Callee); code != nil {
		return code.Chain()
	}
	return c.active.code.scratch
}

// bytesOnStack returns how far above the stack pointer before a call the callee may read.
func (m *Machine) bytesOnStack(id graph.ID) int64 {
	code := m.codeOf(id)
	if code == nil {
		return allBytes
	}
	bytes, isKnown := m.onStack[id]
	if isKnown {
		return bytes
	}
	if m.onStack == nil {
		m.onStack = map[graph.ID]int64{}
	}
	bytes, m.onStack[id] = code.stackBytes, allBytes // for a cycle of tail calls
	for _, target := range code.tailCalls {
		callee, _ := m.Program.Callee(target)
		bytes = max(bytes, m.bytesOnStack(callee))
	}
	m.onStack[id] = bytes
	return bytes
}

// findStackArguments takes a frame pointer to have the highest of the values that it is given.
func (c *Code) findStackArguments(m *insn.Machine) {
	var framed insn.RegSet
	var bases [insn.RegCount]int64
	each := func(visit func(n *node, op *insn.Op)) {
		for i := range c.nodes {
			for j := range c.nodes[i].ops {
				visit(&c.nodes[i], &c.nodes[i].ops[j])
			}
		}
	}
	setsFrame := func(op *insn.Op) bool {
		return op.Kind == insn.Add && op.A == m.SP && op.B == insn.None && op.Dst < insn.FirstLane && m.FramePointers.Has(op.Dst)
	}
	each(func(n *node, op *insn.Op) {
		if offset := n.SP + op.Imm; setsFrame(op) && n.IsExact && (!framed.Has(op.Dst) || offset > bases[op.Dst]) {
			framed, bases[op.Dst] = framed|insn.Regs(op.Dst), offset
		}
	})
	each(func(n *node, op *insn.Op) {
		offset := n.SP + op.Imm
		if op.A != m.SP {
			if op.A >= insn.FirstLane || !framed.Has(op.A) {
				return
			}
			offset = bases[op.A] + op.Imm
		}
		switch {
		case op.Kind == insn.Store && len(m.Arguments) > 0 && op.Dst == m.Arguments[len(m.Arguments)-1] && offset == -int64(m.WordSize):
			c.joinsArguments, c.stackBytes = true, allBytes
		case op.Kind == insn.Load && op.B == insn.None:
			c.stackBytes = max(c.stackBytes, offset+int64(max(int(op.Size), m.WordSize)))
		case op.Kind == insn.Store || op.Dst == m.SP || (offset == 0 && setsFrame(op) && m.Pushed() == 0):
		case offset >= 0 && (op.Dst != op.A || op.Kind != insn.Add):
			c.stackBytes = allBytes
		}
	})
	for i := range c.nodes {
		switch n := &c.nodes[i]; {
		case c.isPartial || n.Kind == frame.Unread || (n.Kind == frame.TailCall && n.IsIndirect) || (n.Kind == frame.Execute && n.Inst.Trap):
			c.stackBytes = allBytes
		case n.Kind == frame.TailCall:
			c.tailCalls = append(c.tailCalls, n.Target)
		}
	}
	// An offset that is too large for one instruction is built in a register, and 32-bit x86 may realign its stack first.
	if c.passing.PassesOn || c.hasLargeFrame() {
		c.stackBytes = allBytes
	}
}

func (c *Code) hasLargeFrame() bool {
	const shortestReach = 1000 // of an offset from the stack pointer, which is that of Thumb
	for i := range c.nodes {
		if n := &c.nodes[i]; n.Kind == frame.Execute && (!n.IsExact || n.SP < -shortestReach) {
			return true
		}
	}
	return false
}

// takesPair reports whether the code after a call uses the second register of its result.
func (r *runner) takesPair(call *node) bool {
	second := r.SecondResult
	switch {
	case call.Kind == frame.TailCall:
		return r.returnsPair
	case second == insn.None || call.next == 0 || call.keeps.Has(second) || (!r.returnsPair && !r.code.nodes[call.next].live.Has(second)):
		return false
	}
	uses := func(n *node) bool {
		if n.Kind == frame.Returns {
			return r.returnsPair
		}
		// A callee that seems to read every register is one of which nothing is known.
		return n.liveBefore(0).Has(second) && n.passes&r.ArgumentSet() != r.ArgumentSet()
	}
	ends := func(n *node) bool { return n.isCall() || !n.liveBefore(insn.Regs(second)).Has(second) }
	return r.code.finds([]int32{call.next}, uses, ends)
}
