package exact

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// A callee that is given the address of a member may go back to the struct around it, as container_of does:
//
//	tune(&job.link)        mov %rdi, %rax; sub $8, %rax; movq $65536, (%rax)
//
// So a pointer that is lent reaches as far below itself as the callee, or what that calls, subtracts from any register.

// stepBelow returns that distance for a function, through some levels of direct calls.
func (m *Machine) stepBelow(id graph.ID, levels int) (bytes int64) {
	const farthest = 4096
	if id == graph.NoFunction {
		return 0
	}
	code := m.Program.Code(id)
	if code == nil {
		return 0
	}
	key := belowKey{id, levels}
	if known, isKnown := m.below[key]; isKnown {
		return known
	}
	framed := insn.Regs(m.SP)
	for i := range code.nodes {
		n := &code.nodes[i]
		if (n.Kind == frame.Calls || n.Kind == frame.TailCall) && !n.IsIndirect && levels > 0 {
			callee, _ := m.Program.Callee(n.Target)
			bytes = max(bytes, m.stepBelow(callee, levels-1))
		}
		for _, op := range n.ops {
			distance := -op.Imm
			if op.Kind == insn.Sub {
				distance = op.Imm
			}
			switch {
			case op.Kind == insn.Add && op.A == m.SP && m.FramePointers.Has(op.Dst):
				framed |= insn.Regs(op.Dst)
			case op.Kind != insn.Add && op.Kind != insn.Sub && op.Kind != insn.Store:
			case op.A != insn.None && !framed.Has(op.A) && distance <= farthest && distance%4 == 0:
				bytes = max(bytes, distance)
			}
		}
	}
	if m.below == nil {
		m.below = map[belowKey]int64{}
	}
	m.below[key] = bytes
	return bytes
}

type belowKey struct {
	function graph.ID
	levels   int
}
