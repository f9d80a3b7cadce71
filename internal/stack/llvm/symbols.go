package llvm

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// symbol is a name of some code.
type symbol struct {
	name string
	file string // the source file of a static, if the table says
	bind elf.SymBind
	size uint64
}

// names is what a file calls its code.
type names struct {
	stripped  bool
	functions map[uint64][]symbol // by entry, the best name first
	ifuncs    map[uint64]string   // by the resolver's entry; the name may be empty
	slots     map[uint64]string   // the import that the loader puts in each slot of the GOT
}

func (m *image) readNames() (*names, error) {
	n := &names{functions: map[uint64][]symbol{}, ifuncs: map[uint64]string{}, slots: map[uint64]string{}}
	if err := m.readImports(n); err != nil {
		return nil, err
	}
	section := m.SectionOfType(elf.SHT_SYMTAB)
	n.stripped = section == nil
	if n.stripped {
		section = m.SectionOfType(elf.SHT_DYNSYM)
	}
	if section == nil {
		return n, nil
	}
	table, err := m.SymbolTable(section)
	if err != nil {
		return nil, err
	}
	file := ""
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil {
			return nil, err
		}
		if s.Type() == elf.STT_FILE {
			file = strings.Clone(s.Name)
		} else if address, ok := m.Address(&s); ok && s.InSection() && m.namesCode(&s) {
			n.add(m.entryOf(address), &s, file)
		}
	}
	for _, symbols := range n.functions {
		slices.SortFunc(symbols, compareSymbols)
	}
	return n, nil
}

// namesCode also takes a global label, since assembly often gives its functions no type.
func (m *image) namesCode(s *elffile.Symbol) bool {
	isLabel := s.Type() == elf.STT_NOTYPE && s.Bind() != elf.STB_LOCAL && m.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
	return s.Name != "" && (s.Type() == elf.STT_FUNC || s.Type() == elf.STT_GNU_IFUNC || isLabel)
}

func (n *names) add(entry uint64, s *elffile.Symbol, file string) {
	name := strings.Clone(s.Name)
	if s.Type() == elf.STT_GNU_IFUNC {
		n.ifuncs[entry] = name
		return
	}
	if s.Bind() != elf.STB_LOCAL {
		file = ""
	}
	n.functions[entry] = append(n.functions[entry], symbol{name, file, s.Bind(), s.Size})
}

// compareSymbols prefers a function to a label, then a global name to a weak or static one.
func compareSymbols(a, b symbol) int {
	rank := func(s symbol) int {
		switch {
		case s.size == 0:
			return 2
		case s.bind != elf.STB_GLOBAL:
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.name, b.name))
}
