package stack

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// linkerSymbols is the symbols that budgets may name. A name that only several statics have maps to nil.
type linkerSymbols map[string]*graph.Symbol

// symbolLookup returns a graph's Symbol, which reads the table when it is first called.
func symbolLookup(f *elffile.File, debugDirs []string) func(name string) (graph.Symbol, error) {
	read := sync.OnceValues(func() (linkerSymbols, error) { return readLinkerSymbols(f, debugDirs) })
	return func(name string) (graph.Symbol, error) {
		symbols, err := read()
		symbol, found := symbols[name]
		switch {
		case err != nil:
			return graph.Symbol{}, err
		case !found:
			return graph.Symbol{}, fmt.Errorf("the program has no symbol %s", name)
		case symbol == nil:
			return graph.Symbol{}, fmt.Errorf("several statics are called %s (write the size as a number)", name)
		}
		return *symbol, nil
	}
}

func readLinkerSymbols(f *elffile.File, debugDirs []string) (linkerSymbols, error) {
	if f.SectionOfType(elf.SHT_SYMTAB) == nil {
		debug, err := debugfile.Find(f, debugDirs)
		if err == nil {
			defer debug.Close()
			f = debug.File
		}
	}
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		section = f.SectionOfType(elf.SHT_DYNSYM)
	}
	if section == nil {
		return nil, errors.New("the program has no symbol table")
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return nil, err
	}
	symbols, firstAddress := linkerSymbols{}, startOfRAM(f)
	isGlobal := map[string]bool{}
	for i := 1; i < table.Len(); i++ { // the globals come last, and so replace the statics
		s, err := table.At(i)
		if err != nil {
			return nil, err
		}
		if s.Section == elffile.SectionUndefined || s.Type() == elf.STT_FILE {
			continue
		}
		symbol := &graph.Symbol{Value: s.Value, IsAddress: isAddress(f, &s, firstAddress)}
		if s.Type() == elf.STT_OBJECT {
			symbol.Size = s.Size
		}
		if _, isTaken := symbols[s.Name]; isTaken && s.Bind() == elf.STB_LOCAL {
			symbol = nil
		}
		name := strings.Clone(s.Name)
		symbols[name], isGlobal[name] = symbol, s.Bind() != elf.STB_LOCAL
	}
	symbols.addUnrenamed(isGlobal)
	return symbols, nil
}

// addUnrenamed lets a static that was renamed, as "stack.lto_priv.0" is, count under its name in the source.
func (symbols linkerSymbols) addUnrenamed(isGlobal map[string]bool) {
	for name := range isGlobal {
		plain := symname.Unrenamed(name)
		if plain == name || isGlobal[plain] {
			continue
		}
		if _, isTaken := symbols[plain]; isTaken {
			symbols[plain] = nil
		} else {
			symbols[plain] = symbols[name]
		}
	}
}

// startOfRAM returns the value from which an absolute symbol is taken for an address.
func startOfRAM(f *elffile.File) uint64 {
	start := uint64(1 << 24) // above the stack of any program that has a linker script of its own
	for i := range f.Sections {
		s := &f.Sections[i]
		if f.Type == elf.ET_EXEC && s.Loaded() && s.Flags&elf.SHF_WRITE != 0 && s.Address > 0 {
			start = min(start, s.Address)
		}
	}
	return start
}

// isAddress cannot go by the section alone: linkers make "ORIGIN(RAM) + LENGTH(RAM)"
// absolute or give it to a section that is near in the script, and likewise a size.
func isAddress(f *elffile.File, s *elffile.Symbol, firstAddress uint64) bool {
	if s.InSection() && int(s.Section) < len(f.Sections) {
		in := &f.Sections[s.Section]
		if s.Value >= in.Address && s.Value-in.Address <= in.Size {
			return true
		}
	}
	name := strings.ToLower(s.Name)
	return s.Value >= firstAddress && !strings.Contains(name, "size") && !strings.Contains(name, "length")
}
