package fromdwarf

import (
	"debug/elf"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Variable is a global or static, in a function or not, that has a symbol.
type Variable struct {
	Address uint64
	Size    uint64 // the symbol's, which covers a flexible array
	Type    ctype.ID
}

// labelled returns the variables whose symbols are not marked as objects. On Arm, gcc leaves a zeroed static so.
func (m *matcher) labelled() (variables []Variable) {
	section := m.file.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return nil
	}
	table, err := m.file.SymbolTable(section)
	if err != nil {
		return nil
	}
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil || s.Type() != elf.STT_NOTYPE || s.Size == 0 {
			continue
		}
		if def := m.definitionOfLabel(&s); def != nil {
			variables = append(variables, Variable{def.address, s.Size, m.typeOf(def)})
		}
	}
	return variables
}

func (m *matcher) definitionOfLabel(s *elffile.Symbol) *definition {
	address, placed := m.file.Address(s)
	for _, def := range from(m.located, address, 0) {
		if !placed || def.address != address {
			break
		}
		if def.flags&(isFunction|isMisleading) == 0 && m.sizeOf(def) == s.Size {
			return def
		}
	}
	return nil
}
