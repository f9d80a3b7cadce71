package value

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// On some processors the frame pointer lies below the locals, so its distance from the CFA grows with each register
// that is saved or spilled. A function with alloca or an array of variable length reaches its slots through that pointer,
// and gcc tracks values into them with the distance as it was before it allocated registers:
//
//	stp x29, x30, [sp, #-48]!     the distance is 48, and was 16
//	mov x29, sp
//	str q0, [x29, #32]            x is 16 below the CFA, and is said to be 16 above it
//
// The slot that is named may well hold another variable. So in such a function only two kinds of slot count: the one
// that a variable has throughout, and the one in which the caller passed it. At an entry hook, the code shows the rest.

var errShifted = errors.New("not known: gcc misplaces the slots that it reaches through the frame pointer")

// lowFramePointers has the DWARF number of each such pointer. Arm's is that of Thumb code.
var lowFramePointers = map[string]uint32{aarch64: 29, "ARM": 7, "PPC": 31, "PPC64": 31}

const aarch64 = "AARCH64"

// hasShiftedSlots is for an address in a function. gcc counts the CFA from the frame pointer only if it needs that for the slots.
func (m *module) hasShiftedSlots(f *body.Function, address uint64, p abi) bool {
	pointer, isLow := lowFramePointers[p.Name]
	if !isLow || !f.Unit.IsByGCC() {
		return false
	}
	isShifted, isKnown := m.shifted[address]
	if isKnown {
		return isShifted
	}
	if fde := m.fdeAt(address); fde != nil && !f.Unit.IsUnoptimized() {
		row, err := fde.RowAt(address)
		isShifted = err == nil && row.CFA.Expression == nil && row.CFA.Register == pointer
	}
	m.shifted[address] = isShifted
	return isShifted
}

// isHome reports whether a location is one that gcc has not come to by tracking a value.
func (a *activation) isHome(v *body.Variable, l dwarf.Location, size uint64) bool {
	const largestTracked = 16
	if slots := a.scope.slots; l.IsDefault {
		return slots == nil || !slots.isInlined || size > largestTracked
	}
	return v.IsParameter && bytes.Equal(l.Expr, dwarf.LocationAtEntry(v.Locations, a.function.Start).Expr)
}

// passedByte is one of a register or lane, as that was at the function's entry.
type passedByte struct {
	register insn.Reg
	index    int64
}

// byteOf takes a register's DWARF number.
func (h *Hook) byteOf(number uint32, i int64) passedByte {
	const laneSize, firstXMM, firstV = 8, 17, 64
	firstVector := uint32(firstXMM)
	if h.scope.abi.Name == aarch64 {
		firstVector = firstV
	}
	if number >= firstVector {
		return passedByte{insn.Lane(int(number-firstVector), int(i/laneSize)), i % laneSize}
	}
	return passedByte{insn.Reg(number + 1), i}
}

// relocateSpilled gives each parameter that came in one register the slot in which the prologue has put it, if any.
func (h *Hook) relocateSpilled() {
	frame, _ := h.spilledBytes()
	for i, v := range h.variables {
		number, isRegister := expr.RegisterOf(dwarf.LocationAtEntry(v.Locations, h.function.Start).Expr)
		t := h.module.entryTypes[v.Type]
		if _, staysInOne := expr.RegisterOf(h.locationOf(v).Expr); !isRegister || staysInOne || t.graph == nil {
			continue
		}
		size, _ := t.size()
		for offset := range frame {
			var held int64
			for frame[offset+held] == h.byteOf(number, held) {
				held++
			}
			if size > 0 && uint64(held) >= size && offset < 0 {
				moved := *v
				moved.Locations = []dwarf.Location{{IsDefault: true, Expr: expr.BelowCFA(uint64(-offset))}}
				h.variables[i] = &moved
			}
		}
	}
}

// spilledBytes follows the code from the entry to the hook, if that is straight. It returns the frame, by offset from
// the stack pointer at the entry, and what the registers that were written have copies of.
func (h *Hook) spilledBytes() (map[int64]passedByte, map[insn.Reg]copyOf) {
	machine, frame := h.scope.abi.Machine, map[int64]passedByte{}
	written := map[insn.Reg]copyOf{} // with a size of 0 for what is no copy
	contentOf := func(r insn.Reg, size uint8) copyOf {
		c, isWritten := written[r]
		if !isWritten && r != insn.None {
			c = copyOf{r, machine.WordSize}
		}
		return copyOf{c.source, min(c.size, cmp.Or(int(size), c.size))}
	}
	var in insn.Inst
	for at := h.function.Start; ; at += uint64(in.Len) {
		step, code := h.slots.steps[at], h.program().File.ReadOnlyFrom(at)
		if step != nil && step == h.slots.call {
			return frame, written
		} else if step == nil || len(step.prior) > 1 || !machine.Decode(&in, code, at, 0) || in.Flow != insn.Next {
			return nil, nil
		}
		for _, store := range step.stores {
			for i := range store.size {
				delete(frame, store.offset+i)
			}
		}
		for _, op := range machine.Moves(nil, &in, code, at, 0) {
			base, isOnStack := step.before[op.A]
			place := slot{offset: base.offset + op.Imm}
			isExact := isOnStack && op.B == insn.None && slices.ContainsFunc(step.stores, func(a access) bool { return a.covers(place) })
			switch {
			case op.Kind == insn.Add && op.Imm == 0 && op.Shift == 0 && (op.A == insn.None) != (op.B == insn.None):
				written[op.Dst] = contentOf(op.A|op.B, op.Size)
			case op.Kind == insn.And && op.B == insn.None && op.Imm&1 != 0: // which extends a narrow value, or a bool
				written[op.Dst] = contentOf(op.A, uint8(max(bits.TrailingZeros64(^uint64(op.Imm))/8, 1)))
			case op.Kind == insn.Compare || op.Kind == insn.ClobberFlags:
			case op.Kind != insn.Store:
				written[op.Dst] = copyOf{}
			case isExact && !in.Writes(op.A) && op.Size > 0:
				c := contentOf(op.Dst, op.Size)
				for i := range int64(c.size) {
					frame[place.offset+i] = passedByte{c.source, i}
				}
			}
		}
	}
}
