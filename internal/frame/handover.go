package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// handsOver reports whether the current instruction begins the start of a kernel's first task, and if so ends the path.
// That is any supervisor call in a Function that StartsTask, and elsewhere a write to MSP which leads straight to one,
// with no use of the stack in between:
//
//	msr msp, r0      the main stack is given to the handlers
//	cpsie i
//	svc 0            returns into a task, so that literals may follow
func (c *control) handsOver(next uint64) bool {
	const longest = 16 // instructions
	if c.startsTask && c.inst.Trap && !c.inst.Debugger {
		return c.handOver(next)
	}
	if !slices.ContainsFunc(c.inst.Ops, func(op insn.Op) bool { return op.Kind == insn.SwitchStack }) {
		return false
	}
	usesStack := func(op insn.Op) bool { return op.Dst == c.SP || op.A == c.SP || op.B == c.SP }
	var in insn.Inst
	for at, count := next, 0; count < longest && c.part.holds(at); at, count = at+uint64(in.Len), count+1 {
		if !c.setAt(c.part, at).Decode(&in, c.part.codeFrom(at), at, 0) || in.Flow != insn.Next || in.NextMode != 0 || slices.ContainsFunc(in.Ops, usesStack) {
			return false
		}
		if in.Trap && !in.Debugger {
			return c.handOver(next)
		}
	}
	return false
}

func (c *control) handOver(next uint64) bool {
	c.out.result.HandsOver, c.loose.dead = true, append(c.loose.dead, next)
	return true
}
