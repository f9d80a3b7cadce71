package value

import (
	"errors"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// AArch64's zero register has no number in DWARF, and clang gives it that of the stack pointer:
//
//	mov x0, xzr        x0 is said to be sp+0
//	mov x1, sp         and so is x1
//	bl  f
//
// clang describes an argument only from the straight run of code before the call, so that run tells the two apart.

var errZeroOrSP = errors.New("not known: the debug information does not tell the zero register from the stack pointer")

// mayMeanZero reports whether a register's number may stand for the zero register.
func (e *evaluation) mayMeanZero(number uint32) bool {
	const sp = 31
	return number == sp && e.argument != insn.None && e.scope.abi.Name == aarch64 && !e.IsByGCC()
}

// sourceOf follows a register back from the frame's call, to the stack pointer or to None, the zero register.
func (a *activation) sourceOf(r insn.Reg) (insn.Reg, error) {
	const length, farthest = 4, 1 << 10
	machine, call := a.scope.abi.Machine, a.PC-length
	if a.Jump != 0 {
		call = a.Jump
	}
	p, _ := a.module.Program() // which the function is from
	var in insn.Inst
	for back := uint64(1); back <= farthest; back++ {
		at := call - a.module.Bias - back*length
		if !machine.Decode(&in, p.File.ReadOnlyFrom(at), at, 0) || in.Flow != insn.Next {
			break
		}
		for i := len(in.Ops) - 1; i >= 0; i-- {
			op := &in.Ops[i]
			if op.Dst != r || op.Kind == insn.Store {
				continue
			}
			isFollowed := op.Kind == insn.Add || op.Kind == insn.Sub || op.Kind == insn.Or || op.Kind == insn.Load
			if !isFollowed || (op.A != insn.None && op.B != insn.None) {
				return insn.None, errZeroOrSP
			}
			r = op.A | op.B
			if r == insn.None || r == machine.SP {
				return r, nil
			}
		}
	}
	return insn.None, errZeroOrSP
}
