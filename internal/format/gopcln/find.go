package gopcln

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// IsGo reports whether a file has the sections of Go's linker.
func IsGo(f *elffile.File) bool {
	return f.Type != elf.ET_REL && (f.Section(".go.buildinfo") != nil || ownSection(f) != nil)
}

// ownSection is nil where an external linker has merged the table into other data.
func ownSection(f *elffile.File) *elffile.Section {
	if s := f.Section(".gopclntab"); s != nil {
		return s
	}
	return f.Section(".data.rel.ro.gopclntab")
}

// Read returns a file's table, or nil if it is not from Go. The table leaves it to the runtime's
// moduledata to say where the code and the inline trees are, so that is looked for, and leads to
// the table. If the file leaves its pointers for the loader to fill in, relocated gives them.
func Read(f *elffile.File, relocated func(address uint64) uint64) (*Table, error) {
	if !IsGo(f) {
		return nil, nil
	}
	stored := func(address uint64) uint64 {
		if data := bytesAt(f, address); len(data) >= f.WordSize {
			return f.Order.Uint(data[:f.WordSize])
		}
		return 0
	}
	s, size := f.Section(".go.module"), uint64(f.WordSize)
	if s == nil { // before Go 1.26
		s = f.Section(".noptrdata")
	}
	own := ownSection(f)
	for _, wordAt := range []func(uint64) uint64{stored, relocated} {
		for offset := uint64(0); s != nil && offset < s.Size; offset += size {
			if t := readModule(f, func(i uint64) uint64 { return wordAt(s.Address + offset + i*size) }); t != nil {
				if own != nil {
					t.Size = own.Size
				}
				return t, nil
			}
		}
	}
	if own == nil {
		return nil, f.Errorf("%w", ErrVersion)
	}
	_, err := parse(f.Raw(own), f.Order)
	if err == nil {
		err = ErrDamaged
	}
	return nil, f.Errorf("%w", err)
}

// readModule returns nil unless some words are a moduledata that agrees with the table that it points to.
func readModule(f *elffile.File, word func(index uint64) uint64) *Table {
	const header, names, minPC, maxPC, text = 0, 1, 20, 21, 22
	const firstTrees, lastTrees = 38, 46 // where gofunc is depends on the release
	const longestHeader = 128
	address := word(header)
	if address == 0 || word(names)-address > longestHeader {
		return nil
	}
	t, err := parse(bytesAt(f, address), f.Order)
	if err != nil || word(names) != address+t.namesAt {
		return nil
	}
	t.text = word(text)
	if start, end := t.Text(); start != word(minPC) || end != word(maxPC) {
		return nil
	}
	for i := uint64(firstTrees); i <= lastTrees; i++ {
		t.trees = bytesAt(f, word(i))
		if t.hasSoundTrees() {
			return t
		}
	}
	t.trees = nil
	return t
}

// bytesAt returns what the file has from an address to the end of its segment.
func bytesAt(f *elffile.File, address uint64) []byte {
	s := f.SegmentAt(address)
	if s == nil {
		return nil
	}
	data := from(f.Data, s.Offset)
	return from(data[:min(s.Size, uint64(len(data)))], address-s.Address)
}
