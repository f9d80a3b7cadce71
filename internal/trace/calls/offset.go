package calls

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

// offsetAt returns how far the CFA is above the stack pointer during the call that returns to
// an address. If the frame is realigned or grows, or cannot be followed, that is the least it can be.
func (h *host) offsetAt(address uint64) (offset int64, exact bool) {
	m := h.module
	offset, exact = m.cfiOffset(address - 1)
	if exact {
		return offset, true
	}
	i := h.callBefore(address)
	if i < 0 || h.isFragment {
		return 0, false
	}
	if h.walk == nil {
		result := m.walker.Walk(&h.body)
		h.walk, h.alignment = &result, m.machine.alignmentOf(h.body.Parts[0].Code, h.body.Entry)
	}
	at := h.calls[i].at
	depth, isReached := depthOfCall(h.walk, at)
	switch {
	case !isReached:
		return 0, false
	case h.alignment > 0:
		return depth - h.alignment, false
	case !h.walk.Has(frame.DynamicSize) && !h.walk.Has(frame.StackSwitch):
		return depth, true
	}
	layout, _ := m.walker.LayoutAt(&h.body, at)
	if layout == nil || len(layout.Bases) == 0 || layout.Bases[0].Register != m.machine.SP {
		return 0, false
	}
	return layout.Bases[0].Offset, true
}

func depthOfCall(r *frame.Result, at uint64) (depth int64, known bool) {
	if i, ok := slices.BinarySearchFunc(r.Calls, at, func(c frame.Call, at uint64) int { return cmp.Compare(c.At, at) }); ok {
		return r.Calls[i].Depth, true
	}
	if i, ok := slices.BinarySearchFunc(r.Sites, at, func(s frame.Site, at uint64) int { return cmp.Compare(s.At, at) }); ok {
		return r.Sites[i].Depth, true
	}
	return 0, false
}

// cfiOffset returns how far the CFA is above the stack pointer at an instruction, if call frame information says so.
func (m *Module) cfiOffset(address uint64) (offset int64, known bool) {
	fde := m.frames.Find(address)
	if fde == nil {
		return 0, false
	}
	row, err := fde.RowAt(address)
	return row.CFA.Offset, err == nil && row.CFA.Expression == nil && row.CFA.Register == uint32(m.machine.SP)-1
}
