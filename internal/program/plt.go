package program

import "github.com/innards-dev/innards/internal/arch/insn"

// Linkers lay the PLT out in many ways, so each place in it is tried as the start of a stub: a few
// instructions that leave the stack alone, load a word from a known address, and jump to it.
//
//	adrp x16, 0x20000          x16 is 0x20000
//	ldr  x17, [x16, #24]       x17 was read from 0x20018
//	add  x16, x16, #24
//	br   x17                   so the slot is 0x20018

const (
	stubAlignment = 4
	longestStub   = 32
)

// Stubs returns the slot of the GOT that each entry of the PLT jumps through. The caller must not change it.
func (m *Image) Stubs() map[uint64]uint64 { return m.stubs() }

// StubAt is Stubs for one address. Unlike the Image, it reads no relocations.
func (p *Program) StubAt(address uint64) (slot uint64, isStub bool) {
	code := p.CodeFrom(address)
	return (&Image{processor: p.Processor}).readStub(code[:min(longestStub, len(code))], address)
}

// ImportAt returns the name that the loader looks up for a slot of the GOT, or for the PLT stub at an address. It is "" for any other.
func (m *Image) ImportAt(address uint64) string {
	if slot, isStub := m.Stubs()[address]; isStub {
		address = slot
	}
	if r := m.RelocationAt(address, 1); r != nil && r.Address == address {
		return r.Symbol
	}
	return ""
}

func (m *Image) findStubs() map[uint64]uint64 {
	slots := map[uint64]uint64{}
	for i := range m.Sections {
		s := &m.Sections[i]
		for offset := 0; s.IsPLT() && offset < len(s.Data); offset += stubAlignment {
			at := s.Start + uint64(offset)
			if slot, ok := m.readStub(s.Data[offset:min(offset+longestStub, len(s.Data))], at); ok {
				slots[at] = slot
			}
		}
	}
	m.addScatteredStubs(slots)
	return slots
}

func (m *Image) readStub(code []byte, at uint64) (slot uint64, ok bool) {
	for _, set := range [...]*insn.Set{m.processor.PlainSet, m.processor.Set} {
		if slot, ok := m.readStubIn(set, code, at); ok {
			return slot, true
		}
	}
	return 0, false
}

func (m *Image) readStubIn(set *insn.Set, code []byte, at uint64) (slot uint64, ok bool) {
	var in insn.Inst
	word := uint64(m.processor.WordSize)
	known := insn.Origins{Mask: ^uint64(0) >> (64 - 8*word)}
	if base := m.processor.Linking.StubBase; base != insn.None && m.gotAt != nil {
		known.Hold(base, m.gotAt(at))
	}
	for set != nil && set.Decode(&in, code, at, 0) && !in.Writes(m.processor.SP) && in.Guard == insn.Always {
		known.Follow(&in)
		switch skipped := in.Target - at; {
		case in.Flow == insn.Jump && in.Foreign && skipped < uint64(len(code)): // an A32 stub's entry for Thumb
			return m.readStubIn(m.processor.PlainSet, code[skipped:], in.Target)
		case in.Flow != insn.Next:
			slot, ok = known.Slot(in.Via)
			return slot, ok && m.isTailJump(&in)
		case set == m.processor.PlainSet && len(in.Ops) == 1: // the distance to a far slot is a literal
			if literal, isLoaded := known.Slot(in.Ops[0].Dst); isLoaded && literal > at && literal-at+word <= uint64(len(code)) {
				known.Hold(in.Ops[0].Dst, m.processor.Order.Uint(code[literal-at:][:word]))
			}
		}
		code, at = code[in.Len:], at+uint64(in.Len)
	}
	return 0, false
}

// isTailJump also accepts RISC-V's "jalr t1, t3", which leaves the return
// address alone. Its link only tells the lazy resolver which stub it came from.
func (m *Image) isTailJump(in *insn.Inst) bool {
	machine := m.processor.Machine
	linksElsewhere := in.Flow == insn.Call && machine != nil && in.Link != machine.Link
	return (in.Flow == insn.Jump || linksElsewhere) && in.When == insn.Always
}
