package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// stackAccess is a load or store at a known offset.
type stackAccess struct {
	block  int32
	offset int64
}

func (w *Walker) store(s *state, op *insn.Op) {
	at, v := w.locate(s, op), s.regs[op.Dst]
	if op.Dst >= insn.T0 && v.isConstant() && w.program.Holds(v.lo, !v.has(address)) {
		w.refer(v.lo)
	}
	if v.kind() == stack {
		w.losesFrameAddress = true
	}
	w.noteRedirect(op, at, v)
	if at.kind() == stack {
		w.accessStack(s, at, true)
	} else {
		w.lose(v)
		w.storeOutside(at, v, op.Size)
		if s.regs[op.A].has(foreign) {
			w.stores = append(w.stores, Store{Range: Range{Start: uint64(op.Imm)}, Value: v.lo, IsKnown: v.isConstant(), AtForeign: true})
		}
	}
	if !at.isSlot() || op.Size == 0 {
		w.exposesFrame = w.exposesFrame || at.kind() == stack
		w.distrustMemory(s)
		return
	}
	s.lastLoad.size = 0
	s.overwrite(at.offset(), int64(op.Size))
	isSave := w.storeSaved(s, op.Dst, at.offset(), int64(op.Size))
	if op.Dst != insn.None && op.Size <= w.word && !isSave {
		if v := w.named(s, op.Dst); v.kind() < stack || op.Size == w.word {
			s.remember(slot{value: v, offset: at.offset(), size: op.Size})
		}
	}
}

// noteRedirect looks for a handler that sends the interrupted code to a function. It has to clear the
// Thumb bit for that, which no pointer to a function has clear.
func (w *Walker) noteRedirect(op *insn.Op, at, v value) {
	const stackedPC = 24
	isStackedPC := (at.kind() == stack && at.offset() == stackedPC) || (at.kind() == unknown && op.Imm == stackedPC)
	if w.ExceptionReturn == 0 || !v.isConstant() || !v.has(address) || !isStackedPC {
		return
	}
	if callee := w.program.Callee(v.lo &^ 1); callee.Listed && callee.Entry && (v.lo&1 == 0 || at.kind() == stack) {
		w.result.Redirects = append(w.result.Redirects, v.lo|1)
	}
}

// storeOutside records a store that is not known to be to the stack, if anything is known of its address.
func (w *Walker) storeOutside(at, v value, size uint8) {
	found := Store{Range: Range{Start: at.lo}, Foreign: v.has(foreign)}
	if v.isConstant() {
		found.Value, found.IsKnown = v.lo, true
	}
	// An index alone may look like an address near 0.
	const smallest = 4096
	isAddress := at.has(address) || at.lo >= smallest
	switch {
	case at.kind() == number && isAddress && size != 0:
		found.End = at.hi + uint64(size)
	case at.kind() == number && isAddress, at.kind() == indexed && isAddress && at.stride > 1:
	default:
		w.storesThroughPointer = true
		return
	}
	if len(w.stores) == 0 || w.stores[len(w.stores)-1] != found {
		w.stores = append(w.stores, found)
	}
}

// nameStack notes an address in the red zone, where a leaf keeps its variables without moving the stack pointer.
func (w *Walker) nameStack(s *state, at value) {
	if w.RedZone != 0 {
		w.lowestNamed = min(w.lowestNamed, max(at.offset(), s.regs[w.SP].offset()-w.RedZone))
	}
}

// accessStack counts a load or store that may be below the stack pointer: in the red zone, or a probe beyond it.
func (w *Walker) accessStack(s *state, at value, isStore bool) {
	sp := &s.regs[w.SP]
	floor := sp.offset() - w.RedZone
	w.nameStack(s, at)
	if !at.isSlot() {
		if at.has(falling|stale) && isStore {
			w.lowestNamed = min(w.lowestNamed, floor)
		}
		if at.has(falling) && slices.Contains(w.probes, w.edge.at) {
			w.trouble(s, Dynamic, "it probes below the stack pointer in a loop")
		}
		return
	}
	w.deepest = min(w.deepest, at.offset())
	w.lastAccess = stackAccess{w.edge.block, at.offset()}
	if at.offset() < floor && !sp.has(inexact) {
		s.probed = at.offset()
		if !slices.Contains(w.probes, w.edge.at) {
			w.probes = append(w.probes, w.edge.at)
		}
	}
}
