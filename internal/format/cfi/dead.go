package cfi

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// dropDead settles the doubtful FDEs at the front of a sorted list. A linker that drops
// a function leaves its FDE in .debug_frame with the address 0, where firmware has code.
// One stays if it has the size of the function there, and all of that size say the same.
func dropDead(f *elffile.File, fdes []FDE) []FDE {
	doubtful := 0
	for doubtful < len(fdes) && fdes[doubtful].Doubtful {
		doubtful++
	}
	if doubtful == 0 {
		return fdes
	}
	size := sizeOfFunctionAtZero(f)
	fitting := slices.DeleteFunc(fdes[:doubtful], func(d FDE) bool { return d.End != size })
	if len(fitting) == 0 || slices.ContainsFunc(fitting, fitting[0].differsFrom) {
		return fdes[doubtful:]
	}
	fdes[doubtful-1] = fitting[0]
	return fdes[doubtful-1:]
}

func (d *FDE) differsFrom(other FDE) bool {
	return !bytes.Equal(d.section.data[d.from:d.to], other.section.data[other.from:other.to])
}

// sizeOfFunctionAtZero returns 0 if no symbol shows a function there.
func sizeOfFunctionAtZero(f *elffile.File) uint64 {
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return 0
	}
	symbols, err := f.SymbolTable(section)
	if err != nil {
		return 0
	}
	for i := range symbols.Len() {
		s, err := symbols.At(i)
		if err == nil && s.Type() == elf.STT_FUNC && s.InSection() && s.Size > 0 && f.CodeAddress(s.Value) == 0 {
			return s.Size
		}
	}
	return 0
}
