package calls

import (
	"iter"
	"math"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// wordSize is that of every processor that the tracer runs on.
const wordSize = 8

// branch is a call or a jump.
type branch struct {
	at, next           uint64
	target             uint64 // where it goes, or the slot that holds that; 0 if neither is plain to see
	isCall, isIndirect bool
}

// branches lists the calls and jumps of some code, in order of address.
// It also tells noteStore, if that is not nil, of each fixed address that the code writes to memory.
func branches(m *insn.Machine, code []byte, start uint64, noteStore func(address uint64)) iter.Seq[branch] {
	return func(yield func(branch) bool) {
		var in insn.Inst
		origins := insn.Origins{Mask: math.MaxUint64}
		for offset := 0; offset < len(code); {
			at := start + uint64(offset)
			if !m.Decode(&in, code[offset:], at, 0) {
				offset += m.Alignment
				continue
			}
			offset += int(in.Len)
			origins.Follow(&in)
			for i := range in.Ops {
				if op := &in.Ops[i]; op.Kind == insn.Store && noteStore != nil {
					if address, isHeld := origins.Held(op.Dst); isHeld {
						noteStore(address)
					}
				}
			}
			if in.Flow != insn.Call && in.Flow != insn.Jump {
				continue
			}
			b := branch{at, at + uint64(in.Len), in.Target, in.Flow == insn.Call, in.Via != insn.None}
			if b.isIndirect {
				b.target = targetIn(&origins, in.Via)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// targetIn returns the fixed address that a register holds or was loaded from, or 0.
func targetIn(origins *insn.Origins, r insn.Reg) uint64 {
	if address, isHeld := origins.Held(r); isHeld {
		return address
	}
	if slot, isLoaded := origins.Slot(r); isLoaded {
		return slot
	}
	return 0
}

// alignmentOf returns what the code before a function's first call rounds the stack pointer to, or 0.
func alignmentOf(m *insn.Machine, code []byte, at uint64) int64 {
	var in insn.Inst
	for m.Decode(&in, code, at, 0) && in.Flow != insn.Call {
		for _, op := range in.Ops {
			if op.Kind == insn.And && op.Dst == m.SP && op.Imm < 0 {
				return -op.Imm
			}
		}
		code, at = code[in.Len:], at+uint64(in.Len)
	}
	return 0
}
