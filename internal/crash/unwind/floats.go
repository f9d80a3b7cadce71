package unwind

// A Cortex-M's exception makes room for s0 to s15 in its frame, but stores them only when a handler first uses the FPU:
//
//	FPCCR.LSPACT is set, and FPCAR is that room    they are still in the FPU, and the room holds stale words
//	otherwise, or if CONTROL.FPCA is set           they are in the frame
//	none of that is known                          a register is known if the two places agree

import (
	"bytes"
	"maps"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/target"
)

// The addresses of FPCCR and FPCAR.
const floatControl, floatAddress = 0xe000_ef34, 0xe000_ef38

// floatsOf returns the floating-point registers of a frame of firmware, given what its callee or handler would return with.
func (u *Unwinder) floatsOf(thread *target.Thread, f *Frame, from carry, isInnermost bool) target.Vectors {
	values, own := target.Vectors{}, f.floats
	if isInnermost {
		own = thread.Floats
	}
	// Rules that do not lead to this frame are out of step with the code.
	if sp, isKnown := f.Registers.Get(u.linux.SP); !f.hasOwnFloats && ((isKnown && sp == from.cfa) || (f.Exception && u.isCortexM())) {
		for _, number := range u.processor.Board().PreservedFloats {
			values[number] = from.vectors[number]
		}
		if f.Exception && u.processor.HasTrapVector { // whose handlers preserve them all
			maps.Copy(values, from.vectors)
		}
	}
	if own != nil {
		maps.Copy(values, own.Values)
		if own.Frame != 0 {
			u.readStackedFloats(values, thread, own.Frame)
		}
	}
	return values
}

func (u *Unwinder) readStackedFloats(into target.Vectors, thread *target.Thread, at uint64) {
	const isLazy, usesFPU, count, size = 1 << 0, 1 << 2, 16, 4
	var live target.Vectors
	isStored, isPending := false, false
	if whole, ok := u.process.(board).Process.(*target.Target); ok && len(whole.Threads) > 0 {
		running := &whole.Threads[0]
		if running.Floats != nil && !running.IsSwitchedOut() {
			live = running.Floats.Values
		}
		isStored = whole.Board.Special["control"]&usesFPU != 0 || (thread.IsSwitchedOut() && !whole.Board.Kernel.IsSwitching(running.PC))
	}
	if control, err := u.readWord(floatControl); err == nil && control&isLazy == 0 {
		isStored = true
	} else if room, roomErr := u.readWord(floatAddress); err == nil && roomErr == nil {
		isStored, isPending = room != at, room == at
	}
	for i := range uint32(count) {
		number, stored := arch.FirstSingle+i, make([]byte, size)
		if isPending {
			into[number] = live[number]
		} else if u.process.ReadMemory(stored, at+size*uint64(i)) == nil && (isStored || bytes.Equal(stored, live[number])) {
			into[number] = stored
		}
	}
}

// restoreFloats undoes what a function has saved.
func (u *Unwinder) restoreFloats(values target.Vectors, r *rules, cfa uint64) target.Vectors {
	b, restored := u.processor.Board(), maps.Clone(values)
	for _, rule := range r.Rules {
		if b.FloatName(rule.Register) == "" || rule.Kind == cfi.Unspecified || rule.Kind == cfi.SameValue {
			continue
		}
		saved := make([]byte, max(b.PreservedFloatBytes, 4))
		if rule.Register >= arch.FirstDouble {
			saved = make([]byte, 8)
		}
		if rule.Kind != cfi.AtOffset || u.process.ReadMemory(saved, cfa+uint64(rule.Offset)) != nil {
			saved = nil
		}
		restored.SetFloat(u.processor, rule.Register, saved)
	}
	return restored
}
