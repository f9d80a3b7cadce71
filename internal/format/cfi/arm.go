package cfi

import (
	"cmp"
	"debug/elf"
	"slices"
)

const (
	sectionARMIndex elf.SectionType = 0x70000001

	armCannotUnwind = 1
	armCompact      = 1 << 31 // the word holds unwinding instructions, and is not an offset
)

// readARMIndex reads .ARM.exidx: pairs of a function's start and how to unwind it.
func (m *image) readARMIndex() ([]Region, error) {
	s := m.SectionOfType(sectionARMIndex)
	if m.Machine != elf.EM_ARM || m.Type == elf.ET_REL || s == nil {
		return nil, nil
	}
	r := pointerReader{m.Reader(s.Name, m.Raw(s)), m, s.Address, m.WordSize}
	regions := make([]Region, 0, r.Len()/8)
	for r.Len() > 0 {
		_, start := r.armOffset()
		region := Region{Start: m.CodeAddress(start)}
		if word, table := r.armOffset(); word != armCannotUnwind && word&armCompact == 0 {
			region.LSDA = r.armLSDA(table)
		}
		if m.isCode(region.Start) { // the last entry only marks the end of the code
			code := m.sectionAt(region.Start)
			region.End = code.start + code.Size
			regions = append(regions, region)
		}
	}
	slices.SortStableFunc(regions, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(regions); i++ {
		regions[i-1].End = min(regions[i-1].End, regions[i].Start)
	}
	return slices.DeleteFunc(regions, func(r Region) bool { return r.Start == r.End }), r.Err
}

// armOffset reads a word, and the address that its low 31 bits give as an offset from itself.
func (r *pointerReader) armOffset() (word uint32, address uint64) {
	place := r.here()
	word = r.Uint32()
	return word, r.image.wrap(place + uint64(int32(word<<1)>>1))
}

// armLSDA returns the exception table in an entry of .ARM.extab, or 0. It follows the
// personality routine and the unwinding instructions, whose first byte counts their further words.
func (r *pointerReader) armLSDA(address uint64) uint64 {
	entry, ok := r.image.readerAt(address)
	if ok && entry.Uint32()&armCompact != 0 {
		return 0
	}
	if entry.Bytes(4 * uint64(entry.Uint32()>>24)); entry.Err != nil {
		r.Failf("the entry at %#x is not in the file", address)
	}
	return entry.here()
}
