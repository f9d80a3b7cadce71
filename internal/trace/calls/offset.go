package calls

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
)

// offsetAt returns how far the CFA is above the stack pointer during the call that returns to
// an address. If the frame is realigned or grows, or cannot be followed, that is the least it can be.
func (sub *subprogram) offsetAt(address uint64) (offset int64, exact bool) {
	m := sub.module
	offset, exact = m.cfiOffset(address - 1)
	if exact {
		return offset, true
	}
	i := sub.callBefore(address)
	if i < 0 || sub.isFragment {
		return 0, false
	}
	if sub.walk == nil {
		result := m.walker.Walk(&sub.body)
		sub.walk, sub.alignment = &result, alignmentOf(m.machine, sub.body.Parts[0].Code, sub.body.Entry)
	}
	at := sub.calls[i].at
	depth, isReached := depthOfCall(sub.walk, at)
	switch {
	case !isReached:
		return 0, false
	case sub.alignment > 0:
		return depth - sub.alignment, false
	case !sub.walk.Has(frame.DynamicSize) && !sub.walk.Has(frame.StackSwitch):
		return depth, true
	}
	layout, _ := m.walker.LayoutAt(&sub.body, at)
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
	return row.CFA.Offset, err == nil && row.CFA.Expression == nil && row.CFA.Register == m.machine.SP.DWARF()
}
