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
	use := code.stackUse(m.Machine)
	bytes, m.onStack[id] = use.bytes, allBytes // for a cycle of tail calls
	for _, target := range use.tailCalls {
		callee, _ := m.Program.Callee(target)
		bytes = max(bytes, m.bytesOnStack(callee))
	}
	m.onStack[id] = bytes
	return bytes
}

// stackUse is what a function does with its arguments on the stack.
type stackUse struct {
	// bytes is how much of its caller's frame it reads, besides what the targets of its tailCalls do.
	bytes     int64
	tailCalls []uint64

	// framed are the frame pointers, and bases the highest offset that each is given.
	framed insn.RegSet
	bases  [insn.FirstLane]int64
}

func (c *Code) stackUse(m *insn.Machine) *stackUse {
	if c.use != nil {
		return c.use
	}
	u := &stackUse{}
	if c.isPartial || c.passing.PassesOn {
		u.bytes = allBytes
	}
	for i := range c.nodes {
		switch n := &c.nodes[i]; {
		case n.Kind == frame.Unread || (n.Kind == frame.TailCall && n.IsIndirect) || (n.Kind == frame.Execute && (n.Inst.Trap || !n.IsExact)):
			u.bytes = allBytes
		case n.Kind == frame.TailCall:
			u.tailCalls = append(u.tailCalls, n.Target)
		}
	}
	c.eachOp(m, func(op *insn.Op, sp int64) {
		if setsFrame(m, op) && (!u.framed.Has(op.Dst) || sp+op.Imm > u.bases[op.Dst]) {
			u.framed, u.bases[op.Dst] = u.framed|insn.Regs(op.Dst), sp+op.Imm
		}
	})
	u.framed |= insn.Regs(m.SP)
	c.eachOp(m, func(op *insn.Op, sp int64) {
		u.bases[m.SP] = sp
		u.add(m, op)
	})
	c.use = u
	return u
}

// eachOp visits each with the stack pointer before it.
func (c *Code) eachOp(m *insn.Machine, visit func(op *insn.Op, sp int64)) {
	for i := range c.nodes {
		sp := c.nodes[i].SP
		for j := range c.nodes[i].ops {
			op := &c.nodes[i].ops[j]
			visit(op, sp)
			if op.Kind == insn.Add && op.Dst == m.SP && op.A == m.SP {
				sp += op.Imm
			}
		}
	}
}

func setsFrame(m *insn.Machine, op *insn.Op) bool {
	return op.Kind == insn.Add && op.A == m.SP && op.B == insn.None && op.Dst < insn.FirstLane && m.FramePointers.Has(op.Dst)
}

// add takes any address that is formed in the frame to lead to the arguments, since a far offset is added in several steps.
func (u *stackUse) add(m *insn.Machine, op *insn.Op) {
	isFramed := func(r insn.Reg) bool { return r != insn.None && r < insn.FirstLane && u.framed.Has(r) }
	word := int64(m.WordSize)
	switch {
	case op.Kind == insn.Store && op.Dst == m.SP && m.Header == 0:
		u.bytes = allBytes
	case op.Kind == insn.Store || op.Dst == m.SP || setsFrame(m, op) || (!isFramed(op.A) && !isFramed(op.B)):
	case op.Kind == insn.Load && op.B == insn.None:
		u.bytes = max(u.bytes, u.bases[op.A]+op.Imm+max(int64(op.Size), word))
	default:
		u.bytes = allBytes
	}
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
