package value

import (
	"bytes"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/symname"
)

// The DWARF of gcc's optimized code can be wrong in ways that the file does not show. A value is certain if
// the calling convention says where it came, and the code from the entry to the hook has brought it to where it is read:
//
//	mov  %rdx,%r12            a came in rdx, and is said to be in r12: certain
//	mov  %rcx,%rbx            were it said to be in rbx, it would not be
//	call __cyg_profile_func_enter
//
// An inlined call has no convention, and a clone has one of gcc's own making, so their values are uncertain.
// What came on the stack or in several registers is held only against slots.go and slotwidth.go.

var errShared = errors.New("not known: the debug information gives its register to another parameter too")

// sharesRegister reports whether two parameters of one type are said to be in one register. gcc describes a copy of
// a variable through a temporary that stands for the original, and may bind that anew while the copy lives. So after
// "old = p; p = end" it has f(old, end) as f(end, end). The file does not tell that from a true f(end, end).
func (h *Hook) sharesRegister(v *body.Variable) bool {
	place := h.locationOf(v).Expr
	_, isRegister := expr.RegisterOf(place)
	own := h.Parameters[slices.Index(h.variables, v)]
	for i, other := range h.variables {
		if isRegister && other != v && h.Parameters[i].Type == own.Type && bytes.Equal(place, h.locationOf(other).Expr) {
			return true
		}
	}
	return false
}

// isUncertain is for a parameter that has been read.
func (h *Hook) isUncertain(c *Capture, i int, x operand) bool {
	if h.slots == nil {
		return false
	}
	is, isJudged := h.uncertain[i]
	if !isJudged {
		if h.uncertain == nil {
			h.uncertain = map[int]bool{}
		}
		symbol, _ := h.module.Code().SymbolAt(h.site.Return - 1)
		size, _ := x.size()
		is = h.isInlined || symname.IsClone(symbol.Name) || !h.isBroughtByCode(h.activate(c, c), h.variables[i], size)
		h.uncertain[i] = is
	}
	return is
}

func (h *Hook) isBroughtByCode(a *activation, v *body.Variable, size uint64) bool {
	atEntry, atHook := dwarf.LocationAtEntry(v.Locations, h.function.Start).Expr, h.locationOf(v).Expr
	if v.Constant != nil || expr.MayAskCaller(atHook) {
		return false
	}
	came, isInRegister := expr.RegisterOf(atEntry)
	if !isInRegister || bytes.Equal(atEntry, atHook) {
		return true
	}
	frame, written := h.spilledBytes()
	if number, isRegister := expr.RegisterOf(atHook); isRegister {
		return written[h.byteOf(number, 0).register].source == h.byteOf(came, 0).register
	}
	pieces := a.locate(v, size, &effort{})
	if p := pieces[0]; p.Kind == expr.InMemory && a.HasCFA {
		return frame[int64(p.Address-a.CFA)+h.slots.passed] == h.byteOf(came, 0)
	}
	return false
}
