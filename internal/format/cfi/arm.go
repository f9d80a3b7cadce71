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
func (t *Table) readARMIndex() error {
	m := t.image
	r, found := m.armIndex()
	if !found {
		return nil
	}
	regions := make([]Region, 0, r.Len()/8)
	for r.Len() > 0 {
		_, start := r.armOffset()
		region := Region{Start: m.CodeAddress(start)}
		t.armWords = append(t.armWords, armWord{region.Start, r.here()})
		if word, table := r.armOffset(); word != armCannotUnwind && word&armCompact == 0 {
			var personality uint64
			personality, region.LSDA = r.armTableEntry(table)
			if region.LSDA != 0 {
				t.Personalities = append(t.Personalities, m.CodeAddress(personality))
			}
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
	t.ARMIndex = slices.DeleteFunc(regions, func(r Region) bool { return r.Start == r.End })
	return r.Err
}

// armIndex returns a reader of the index, in a section of its own or inside another.
func (m *image) armIndex() (pointerReader, bool) {
	if m.Machine != elf.EM_ARM || m.Type == elf.ET_REL {
		return pointerReader{}, false
	}
	if s := m.SectionOfType(sectionARMIndex); s != nil {
		return pointerReader{m.Reader(s.Name, m.Raw(s)), m, s.Address, m.WordSize}, true
	}
	return m.mergedARMIndex()
}

// armOffset reads a word, and the address that its low 31 bits give as an offset from itself.
func (r *pointerReader) armOffset() (word uint32, address uint64) {
	place := r.here()
	word = r.Uint32()
	offset := int32(word<<1) >> 1 // prel31, with its sign extended
	return word, r.image.wrap(place + uint64(offset))
}

// armTableEntry reads an entry of .ARM.extab. The exception table follows the personality routine and the
// unwinding instructions, whose first byte counts their further words. A compact entry has neither.
func (r *pointerReader) armTableEntry(address uint64) (personality, lsda uint64) {
	entry, ok := r.image.readerAt(address)
	if ok {
		var word uint32
		word, personality = entry.armOffset()
		if word&armCompact != 0 {
			return 0, 0
		}
	}
	furtherWords := uint64(entry.Uint32() >> 24)
	entry.Bytes(4 * furtherWords)
	if entry.Err != nil {
		r.Failf("the entry at %#x is not in the file", address)
	}
	return personality, entry.here()
}
