package cfi

// Arm's index describes a frame by a little program that undoes the prologue, on a virtual stack pointer:
//
//	push {r4, r7, lr}      97       vsp = r7
//	sub  sp, #20           04       vsp += 20
//	mov  r7, sp            84 09    pop {r4, r7, lr}
//
// That is a CFA of r7+32, with the three registers just below it. It holds only between the prologue and the epilogues.

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
)

// The numbers of Arm's registers.
const (
	armSP   = 13
	ARMLink = 14 // whose rule gives the return address
	armPC   = 15
)

// armWord is where the index says how to unwind the code from start on.
type armWord struct{ start, at uint64 }

// ARMStateAt returns what .ARM.exidx says of the frame at a call, unless it says nothing or what it says is not understood.
func (t *Table) ARMStateAt(pc uint64) (State, bool) {
	i := sort.Search(len(t.ARMIndex), func(i int) bool { return t.ARMIndex[i].Start > pc })
	if i == 0 || pc >= t.ARMIndex[i-1].End {
		return State{}, false
	}
	for _, word := range slices.Backward(t.armWords) {
		if word.start == t.ARMIndex[i-1].Start {
			code, ok := t.armInstructions(word.at)
			if !ok {
				break
			}
			return runARM(code)
		}
	}
	return State{}, false
}

// armInstructions gathers them from a word of the index, or from the entry of .ARM.extab that it leads to.
func (t *Table) armInstructions(at uint64) (code []byte, ok bool) {
	r, ok := t.image.readerAt(at)
	if !ok {
		return nil, false
	}
	word, table := r.armOffset()
	if word&armCompact == 0 {
		r, ok = t.image.readerAt(table)
		if !ok || word == armCannotUnwind {
			return nil, false
		}
		word = r.Uint32()
	}
	var further uint32
	switch model := word >> 24; {
	case word&armCompact == 0: // a personality routine
		word = r.Uint32()
		further, code = word>>24, []byte{byte(word >> 16), byte(word >> 8), byte(word)}
	case model == 0x80:
		code = []byte{byte(word >> 16), byte(word >> 8), byte(word)}
	case model <= 0x82:
		further, code = word>>16&0xff, []byte{byte(word >> 8), byte(word)}
	default:
		return nil, false
	}
	for range further {
		word = r.Uint32()
		code = append(code, byte(word>>24), byte(word>>16), byte(word>>8), byte(word))
	}
	return code, r.Err == nil
}

// runARM turns unwinding instructions into rules.
func runARM(code []byte) (s State, ok bool) {
	const finish = 0xb0
	s.CFA.Register = armSP
	r := binio.Reader{Data: code, Order: binio.Big}
	for r.Len() > 0 && r.Err == nil {
		op := uint32(r.Uint8())
		if op == finish {
			break
		}
		if !s.applyARM(op, &r) {
			return State{}, false
		}
	}
	for i := range s.Rules {
		s.Rules[i].Offset -= s.CFA.Offset
	}
	return s, r.Err == nil
}

// applyARM runs one instruction. Until the last has run, the offsets of rules count from the CFA's register.
func (s *State) applyARM(op uint32, operands *binio.Reader) bool {
	vsp := &s.CFA.Offset
	switch {
	case op < 0x40:
		*vsp += 4 + 4*int64(op)
	case op < 0x80:
		*vsp -= 4 + 4*int64(op&0x3f)
	case op < 0x90:
		return s.popARM(op&0xf<<12 | uint32(operands.Uint8())<<4)
	case op < 0xa0:
		s.CFA = CFA{Register: op & 0xf}
		return len(s.Rules) == 0 && s.CFA.Register != armSP && s.CFA.Register != armPC
	case op < 0xb0:
		return s.popARM((2<<(op&7)-1)<<4 | op>>3&1<<ARMLink)
	case op == 0xb1:
		mask := uint32(operands.Uint8())
		return mask < 0x10 && s.popARM(mask)
	case op == 0xb2:
		*vsp += 0x204 + 4*int64(uint32(operands.ULEB()))
	case op == 0xb3: // floating-point registers, with the extra word of fstmx
		*vsp += 12 + 8*int64(operands.Uint8()&0xf)
	case op == 0xb4: // the return address's authentication code
		*vsp += 4
	case op == 0xb5:
	case op&0xf8 == 0xb8:
		*vsp += 12 + 8*int64(op&7)
	case op == 0xc8, op == 0xc9:
		*vsp += 8 + 8*int64(operands.Uint8()&0xf)
	case op&0xf8 == 0xd0:
		*vsp += 8 + 8*int64(op&7)
	default:
		return false
	}
	return true
}

// popARM refuses an empty list, which forbids unwinding, and one that only a signal's frame would have.
func (s *State) popARM(mask uint32) bool {
	for register := range uint32(armPC) {
		if mask>>register&1 != 0 {
			s.set(Rule{Register: register, Kind: AtOffset, Offset: s.CFA.Offset})
			s.CFA.Offset += 4
		}
	}
	return mask != 0 && mask&(1<<armSP|1<<armPC) == 0
}
