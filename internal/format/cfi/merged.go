package cfi

import (
	"bytes"
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// A linker script may put the tables for unwinding into an output section of any name, among other
// constants. The program then finds them by symbols, which strip removes. So they are found by their content.

// mayHoldTables reports whether a section may have unwinding tables in it, besides its own content.
func (m *image) mayHoldTables(s *elffile.Section) bool {
	const sectionX86Unwind = 0x70000001
	return m.Type != elf.ET_REL && (s.Type == elf.SHT_PROGBITS || s.Type == sectionX86Unwind) && s.Flags&elf.SHF_COMPRESSED == 0
}

// addMergedEntries adds each run of CIEs and FDEs, if the file has no .eh_frame. A run starts with
// a CIE, and ends where the bytes stop being entries.
func (t *Table) addMergedEntries() {
	const lengthSize = 4
	if own := t.image.Section(ehFrame); (own != nil && own.Size > lengthSize) || t.image.frameHeader() != nil {
		return
	}
	cieStart := []byte("\x00\x00\x00\x00\x01z") // after the length: the ID, the version, and that it is augmented
	for _, in := range t.image.loaded {
		if !t.image.mayHoldTables(in.Section) {
			continue
		}
		data := t.image.Raw(in.Section)
		for from := lengthSize; from < len(data); {
			found := bytes.Index(data[from:], cieStart)
			if found < 0 {
				break
			}
			start := from + found - lengthSize
			run := &section{t.image, ehFrame, data[start:], in.start + uint64(start)}
			run.data = run.data[:run.extent()]
			_ = t.addEntries(run) // what is wrong with it shows only that the bytes are something else
			from = start + lengthSize + max(len(run.data), 1)
		}
	}
}

// extent returns how many bytes at the start of the data are CIEs, or FDEs of those.
func (s *section) extent() (size int) {
	isCIE := map[uint64]bool{}
	_ = s.walk(func(e *entry) {
		if e.isCIE {
			isCIE[e.offset] = !s.readCIE(e).isUnknown
			e.cie = e.offset
		}
		if e.Err != nil || !isCIE[e.cie] {
			e.Failf("the run ends")
			return
		}
		size = len(e.Data)
	})
	return size
}

// mergedARMIndex returns the longest run of words that reads as .ARM.exidx. The first word of each pair
// is the distance to some code, which lies after that of the pair before.
func (m *image) mergedARMIndex() (longest pointerReader, found bool) {
	for _, in := range m.loaded {
		if !m.mayHoldTables(in.Section) {
			continue
		}
		all := pointerReader{m.Reader(in.Name, m.Raw(in.Section)), m, in.start, m.WordSize}
		firstAligned := int(-in.start & 3)
		for start := firstAligned; start < len(all.Data); start += 4 {
			end := all.endOfARMIndex(start)
			if end-start > longest.Len() {
				longest, found = all, true
				longest.Data, longest.Pos = all.Data[:end], start
			}
			start = max(start, end-4)
		}
	}
	return longest, found
}

// endOfARMIndex returns where the pairs that start at an offset end, or that offset if they are too few to be an index.
func (r *pointerReader) endOfARMIndex(start int) (end int) {
	const leastPairs, compactIndex = 4, 0x7f000000
	var previous uint64
	for r.Pos, end = start, start; r.Len() >= 8; end = r.Pos {
		first, code := r.armOffset()
		second, table := r.armOffset()
		// Small numbers look like distances to what follows them, but linkers put the index after the code.
		if first&armCompact != 0 || code < previous || code >= r.base+uint64(start) || !r.image.isCode(code) {
			break
		}
		isInline := second == armCannotUnwind || (second&armCompact != 0 && second&compactIndex == 0)
		if !isInline && (second&armCompact != 0 || table%4 != 0 || r.image.sectionAt(table) == nil) {
			break
		}
		previous = code
	}
	if end-start < 8*leastPairs {
		return start
	}
	return end
}
