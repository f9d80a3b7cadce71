package program

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// PowerPC has two kinds of PLT, and neither is a section of stubs. In the secure kind .plt is a table of addresses,
// and the stubs are among the code. In the older kind .plt has no bytes: the loader writes a branch into each slot.

// addScatteredStubs adds those whose slot is at a known address.
func (m *Image) addScatteredStubs(slots map[uint64]uint64) {
	m.eachStub(func(at uint64, slot int64, isBased bool) {
		if address := uint64(uint32(slot)); !isBased && m.isSlotOfPLT(address) {
			slots[at] = address
		}
	})
	for _, r := range m.Relocations {
		if r.IsKnown && m.emptyPLT.Holds(r.Address) {
			slots[r.Address] = r.Address
		}
	}
}

// BasedStubs returns, for each stub that finds its slot through insn.Machine.PICBase, the distance from that.
func (m *Image) BasedStubs() map[uint64]int64 {
	distances := map[uint64]int64{}
	m.eachStub(func(at uint64, distance int64, isBased bool) {
		if isBased {
			distances[at] = distance
		}
	})
	return distances
}

func (m *Image) eachStub(visit func(at uint64, slot int64, isBased bool)) {
	each := m.processor.Linking.EachStub
	if each == nil || !slices.ContainsFunc(m.Relocations, func(r Relocation) bool { return m.isSlotOfPLT(r.Address) }) {
		return
	}
	for i := range m.Sections {
		if s := &m.Sections[i]; s.IsCode {
			each(s.Data, func(offset int, slot int64, isBased bool) { visit(s.Start+uint64(offset), slot, isBased) })
		}
	}
}

func (m *Image) isSlotOfPLT(address uint64) bool {
	r, in := m.RelocationAt(address, 1), m.SectionAt(address)
	return r != nil && r.IsKnown && (r.IsForCalls || in == nil || in.IsGOT())
}

func (s *Section) isTableOfPLT() bool { return !s.IsCode && (s.Name == ".plt" || s.Name == ".iplt") }

func isEmptyPLT(s *elffile.Section) bool {
	return !s.InFile() && s.Flags&elf.SHF_EXECINSTR != 0 && (s.Name == ".plt" || s.Name == ".iplt")
}
