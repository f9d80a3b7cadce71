package calls

import (
	"github.com/innards-dev/innards/internal/arch/insn"
)

// A compiler may let one call of a hook serve two functions:
//
//	lea  first, %rdi            lea  second, %rdi
//	jmp  shared         shared: call exit_hook
//
// Taking that call out would lose the events of both. So constants are propagated through the subprogram, and a
// call is fixed if its first argument is the same on every path. A register's value only ever goes from a
// constant to unknown, so each block is walked a bounded number of times.

// constant is a number, or the contents of a fixed address, such as a slot of the GOT.
type constant struct {
	number          int64
	isKnown, isSlot bool
}

type constants [insn.RegCount]constant

// isFixedCall reports whether the instruction that returns to an address is one that the runtime can take out.
func (sub *subprogram) isFixedCall(address uint64) bool {
	if sub.fixed == nil {
		sub.fixed = map[uint64]bool{}
		if m := sub.module; m.machine != nil && m.program.Processor.Linux.RemovesHooks {
			propagate(sub)
		}
	}
	return sub.fixed[address]
}

type propagation struct {
	*subprogram
	isTarget map[uint64]bool
	states   map[uint64]*constants // at the start of each block that has been reached
	pending  []uint64
	orphans  []uint64 // blocks that nothing falls into, as those of a jump table
}

func propagate(sub *subprogram) {
	p := propagation{subprogram: sub, isTarget: map[uint64]bool{}, states: map[uint64]*constants{}}
	for _, part := range sub.body.Parts {
		for b := range branches(sub.module.machine, part.Code, part.Start, nil) {
			p.isTarget[b.target] = true
		}
		for _, pad := range part.Pads {
			p.isTarget[pad.Landing] = true
			p.reach(pad.Landing, &constants{})
		}
		p.orphans = append(p.orphans, part.Start)
	}
	for len(p.orphans) > 0 {
		if p.states[p.orphans[0]] == nil {
			p.reach(p.orphans[0], &constants{})
		}
		p.orphans = p.orphans[1:]
		for len(p.pending) > 0 {
			start := p.pending[0]
			p.pending = p.pending[1:]
			p.walkBlock(start)
		}
	}
}

// reach merges a state into that of a block.
func (p *propagation) reach(start uint64, state *constants) {
	if !p.holds(start) {
		return
	}
	old := p.states[start]
	hasChanged := old == nil
	if old == nil {
		old = new(*state)
		p.states[start] = old
	}
	for r := range old {
		if old[r].isKnown && old[r] != state[r] {
			old[r], hasChanged = constant{}, true
		}
	}
	if hasChanged {
		p.pending = append(p.pending, start)
	}
}

func (p *propagation) walkBlock(at uint64) {
	const callLength = 5
	m, state := p.module.machine, *p.states[at]
	var in insn.Inst
	for p.decode(&in, at) {
		at += uint64(in.Len)
		state.follow(&in)
		switch {
		case in.Flow == insn.Call:
			p.fixed[at] = in.Via == insn.None && in.Len == callLength && state[m.Arguments[0]].isKnown
			for r := range state {
				if !m.Preserved.Has(insn.Reg(r)) {
					state[r] = constant{}
				}
			}
		case in.Flow == insn.Jump && in.Via == insn.None:
			p.reach(in.Target, &state)
		}
		if in.Flow != insn.Next && in.Flow != insn.Call && in.When == insn.Always {
			for !p.isTarget[at] && p.decode(&in, at) && in.Padding {
				at += uint64(in.Len)
			}
			p.orphans = append(p.orphans, at)
			return
		}
		if p.isTarget[at] {
			p.reach(at, &state)
			return
		}
	}
	if p.holds(at) { // what cannot be decoded may lead anywhere
		clear(p.fixed)
		p.pending, p.orphans = nil, nil
	}
}

func (p *propagation) decode(in *insn.Inst, at uint64) bool {
	return p.holds(at) && p.module.machine.Decode(in, p.module.bytesAt(at), at, 0)
}

func (c *constants) follow(in *insn.Inst) {
	for i := range in.Ops {
		switch op := &in.Ops[i]; {
		case op.Dst == insn.None || op.Kind == insn.Store:
		case (op.Kind == insn.Add || op.Kind == insn.Load) && op.A == insn.None && op.B == insn.None:
			c[op.Dst] = constant{op.Imm, true, op.Kind == insn.Load}
		case op.Kind == insn.Add && op.B == insn.None && op.Imm == 0:
			c[op.Dst] = c[op.A]
		default:
			c[op.Dst] = constant{}
		}
	}
}
