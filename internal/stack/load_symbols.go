package stack

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// findSymbol returns the symbol that a budget names.
func findSymbol(p *program.Program, name string) (graph.Symbol, error) {
	symbols, err := p.Symbols()
	if err != nil {
		return graph.Symbol{}, err
	}
	if symbols.Table == program.NoTable {
		return graph.Symbol{}, errors.New("the program has no symbol table")
	}
	found := symbolsCalled(symbols, name)
	switch {
	case len(found) == 0:
		if area, exists := findArea(p.File, name); exists {
			return area, nil
		}
		return graph.Symbol{}, fmt.Errorf("the program has no symbol %s", name)
	case len(found) > 1:
		return graph.Symbol{}, fmt.Errorf("several statics are called %s (write the size as a number)", name)
	}
	s := found[0]
	symbol := graph.Symbol{Value: s.Address, IsAddress: isAddress(p.File, s)}
	if s.Type() == elf.STT_OBJECT {
		symbol.Size = s.Size
	}
	return symbol, nil
}

// findArea returns the only input section of a name. Arm's linker leaves a symbol with a size for each.
func findArea(f *elffile.File, name string) (area graph.Symbol, exists bool) {
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return area, false
	}
	table, err := f.SymbolTable(section)
	count := 0
	for i := 1; err == nil && i < table.Len(); i++ {
		if s, err := table.At(i); err == nil && s.Type() == elf.STT_SECTION && s.Size > 0 && s.Name == name {
			area, count = graph.Symbol{Value: s.Value, Size: s.Size, IsAddress: true}, count+1
		}
	}
	return area, count == 1
}

// symbolsCalled returns the global of a name, or else its statics. One that was renamed,
// as "stack.lto_priv.0" is, counts under its name in the source too.
func symbolsCalled(symbols *program.Symbols, name string) (statics []*program.Symbol) {
	for s := range symbols.All() {
		switch {
		case !strings.HasPrefix(s.Name, name):
		case s.Name == name && s.Bind() != elf.STB_LOCAL:
			return []*program.Symbol{s}
		case s.Name == name || symname.Unrenamed(s.Name) == name:
			statics = append(statics, s)
		}
	}
	return statics
}

// isAddress cannot go by the section alone: linkers make "ORIGIN(RAM) + LENGTH(RAM)"
// absolute or give it to a section that is near in the script, and likewise a size.
func isAddress(f *elffile.File, s *program.Symbol) bool {
	if s.InSection {
		return true
	}
	name := strings.ToLower(s.Name)
	return s.Address >= startOfRAM(f) && !strings.Contains(name, "size") && !strings.Contains(name, "length")
}

// startOfRAM returns the value from which an absolute symbol is taken for an address.
func startOfRAM(f *elffile.File) uint64 {
	start := uint64(1 << 24) // above the stack of any program that has a linker script of its own
	for i := range f.Sections {
		s := &f.Sections[i]
		if f.Type == elf.ET_EXEC && s.Loaded() && f.IsWritable(s) && s.Address > 0 {
			start = min(start, s.Address)
		}
	}
	return start
}
