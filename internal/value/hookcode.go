package value

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
)

// The locations of clang's optimized code are loose around the hook, so they are held against the instructions:
//
//	mov  %rdx,%r12            a is said to be in rdx until the hook returns. It is read from r12.
//	mov  %ecx,0x4(%rsp)       b is said to be here, and is.
//	call __cyg_profile_func_enter
//	mov  %r13,0x8(%rsp)       c is said to be here already, and is not.
//
// And callers pass nothing for a parameter that is never used, though the DWARF still gives its place on their stack.

// frameSpan is some bytes, counted from the CFA.
type frameSpan struct{ from, to int64 }

// copyOf says that a register holds the low bytes of another.
type copyOf struct {
	source insn.Reg
	size   int
}

// survey is what a function's instructions show.
type survey struct {
	stored []frameSpan         // before the hook
	used   []frameSpan         // anywhere
	copies map[insn.Reg]copyOf // at the hook
}

// isStored reports whether the prologue has written a byte of the frame.
func (s *survey) isStored(offset int64) bool {
	return slices.ContainsFunc(s.stored, func(in frameSpan) bool { return in.from <= offset && offset < in.to })
}

func (s *survey) uses(place frameSpan) bool {
	return slices.ContainsFunc(s.used, func(in frameSpan) bool { return in.from < place.to && place.from < in.to })
}

func (h *Hook) surveyCode() *survey {
	s := &survey{copies: map[insn.Reg]copyOf{}}
	fde := h.module.fdeAt(h.site.Return - 1)
	if fde == nil {
		return s
	}
	var rows cfi.Rows
	var in insn.Inst
	isStraight := true // from the entry to the hook
	at := fde.Start
	for rows.Reset(fde); rows.Next(); {
		for ; at < rows.End; at += uint64(in.Len) {
			if !h.scope.abi.Machine.Decode(&in, h.program().File.ReadOnlyFrom(at), at, 0) {
				return &survey{}
			}
			isBefore := at+uint64(in.Len) < h.site.Return
			isStraight = isStraight && (!isBefore || in.Flow == insn.Next)
			for i := range in.Ops {
				s.note(&in.Ops[i], rows.CFA, isBefore && !in.Writes(h.scope.abi.Machine.SP))
				if isBefore {
					s.followCopy(&in.Ops[i])
				}
			}
		}
	}
	if !isStraight || fde.Start != h.function.Start {
		s.stored, s.copies = nil, nil
	}
	return s
}

func (s *survey) note(op *insn.Op, cfa cfi.CFA, countsStores bool) {
	if cfa.Expression != nil || op.A == insn.None || op.A.DWARF() != cfa.Register || op.B != insn.None {
		return
	}
	from := op.Imm - cfa.Offset
	switch {
	case op.Kind == insn.Store && countsStores:
		s.stored = append(s.stored, frameSpan{from, from + int64(op.Size)})
	case op.Kind == insn.Load || (op.Kind == insn.Add && op.Dst != op.A):
		s.used = append(s.used, frameSpan{from, from + 1})
	}
}

func (s *survey) followCopy(op *insn.Op) {
	if op.Kind == insn.Store || op.Kind == insn.Compare || op.Kind == insn.ClobberFlags {
		return
	}
	delete(s.copies, op.Dst)
	for r, c := range s.copies {
		if c.source == op.Dst {
			delete(s.copies, r)
		}
	}
	if op.Kind == insn.Add && op.Imm == 0 && op.Shift == 0 && (op.A == insn.None) != (op.B == insn.None) && op.Dst != op.A|op.B {
		s.copies[op.Dst] = copyOf{op.A | op.B, int(op.Size)}
	}
}

// restore gives a frame the registers that the hook has overwritten, as far as preserved ones are copies of them.
func (s *survey) restore(a *activation) {
	abi := a.scope.abi
	for preserved := range abi.Machine.Preserved.All() {
		c, isCopy := s.copies[preserved]
		value, isKnown := a.Registers.Get(preserved.DWARF())
		if !isCopy || !isKnown || abi.Machine.Preserved.Has(c.source) || c.source > insn.MostGeneral {
			continue
		}
		a.Registers.Set(c.source.DWARF(), value)
		if c.size > 0 && c.size < abi.WordSize { // a location that names the register gets only these bytes
			low := make([]byte, c.size)
			abi.Order.Put(low, value)
			a.Vectors = a.Vectors.With(c.source.DWARF(), low)
		}
	}
}
