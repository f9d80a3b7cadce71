package elffile

import (
	"debug/elf"
	"strings"
)

// IsWritable reports whether a program may store to a section. Its flags do not always say so: once GNU ld has put
// a veneer among variables, for a function that runs from RAM, it marks them all as read-only code.
func (f *File) IsWritable(s *Section) bool {
	if s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) != elf.SHF_EXECINSTR || f.Type != elf.ET_EXEC {
		return s.Flags&elf.SHF_WRITE != 0
	}
	name := strings.ToLower(s.Name)
	if strings.Contains(name, "text") || strings.Contains(name, "rodata") {
		return false
	}
	if strings.Contains(name, "data") || name == ".relocate" {
		return true
	}
	segment := f.SegmentAt(s.Address)
	return segment != nil && segment.LoadAddress != segment.Address && f.mayHaveVariables(s)
}

// mayHaveVariables reports whether a section has the symbol of an object, or the file has no symbols that would show one.
func (f *File) mayHaveVariables(s *Section) bool {
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return true
	}
	table, err := f.SymbolTable(section)
	for i := 0; err == nil && i < table.Len(); i++ {
		if symbol, _, _ := table.nameless(i); symbol.Type() == elf.STT_OBJECT && int(symbol.Section) == s.Index {
			return true
		}
	}
	return err != nil
}
