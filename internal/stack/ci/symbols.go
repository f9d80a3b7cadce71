package ci

import (
	"debug/elf"
	"path"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack/owners"
)

// Symbols is the code that an object or a linked program defines. It tells what a .ci does not:
// whether a function is static or weak, and which names are aliases.
type Symbols struct {
	list     []symbol
	globals  map[string]int    // index into list
	locals   map[[2]string]int // by source file and name; -1 if there are several
	sources  map[string]bool   // the files whose statics are listed
	depths   map[uint64]int64  // see readDepths
	isAllGNU bool
}

type symbol struct {
	name    string
	binding binding
	address uint64
	// resolver marks an IFUNC, whose address is not that of the code that a call reaches.
	resolver bool
}

// binding is how a definition competes with its namesakes.
type binding uint8

const (
	strong binding = iota
	weak           // COMDAT too
	local
	localOrWeak // GCC writes the two alike
)

// ReadSymbols copies what Link needs from a file's symbol table. It returns nil for a stripped file.
func ReadSymbols(f *elffile.File) (*Symbols, error) {
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return nil, nil
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return nil, err
	}
	symbols := &Symbols{globals: map[string]int{}, locals: map[[2]string]int{}, sources: map[string]bool{}}
	symbols.depths, symbols.isAllGNU = readDepths(f), owners.IsAllGNU(f)
	source := ""
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil {
			return nil, err
		}
		if s.Type() == elf.STT_FILE {
			source = strings.Clone(baseName(s.Name))
			symbols.sources[source] = true
		} else if address, placed := f.Address(&s); placed && isCode(f, &s) {
			symbols.add(&s, source, address)
		}
	}
	return symbols, nil
}

// isCode accepts the global labels of assembly too, which often have no type.
func isCode(f *elffile.File, s *elffile.Symbol) bool {
	if s.Type() == elf.STT_NOTYPE && s.Bind() != elf.STB_LOCAL && s.InSection() && int(s.Section) < len(f.Sections) {
		return f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
	}
	return s.Type() == elf.STT_FUNC || s.Type() == elf.STT_GNU_IFUNC
}

func (t *Symbols) add(s *elffile.Symbol, source string, address uint64) {
	entry := symbol{name: strings.Clone(s.Name), address: address, resolver: s.Type() == elf.STT_GNU_IFUNC}
	switch s.Bind() {
	case elf.STB_LOCAL:
		entry.binding = local
		key := [2]string{source, entry.name}
		if _, taken := t.locals[key]; taken {
			t.locals[key] = -1
		} else {
			t.locals[key] = len(t.list)
		}
	case elf.STB_WEAK:
		entry.binding = weak
		fallthrough
	default:
		t.globals[entry.name] = len(t.list)
	}
	t.list = append(t.list, entry)
}

// global returns the symbol that is not a static. GNU ld lists those that it made local under no file.
func (t *Symbols) global(name string) *symbol {
	if t == nil {
		return nil
	}
	if i, found := t.globals[name]; found {
		return &t.list[i]
	}
	s, _ := t.local("", name)
	return s
}

// local returns the static of a source file. If files of one name each have it, it is found but nil.
func (t *Symbols) local(source, name string) (s *symbol, found bool) {
	if t == nil {
		return nil, false
	}
	i, found := t.locals[[2]string{baseName(source), name}]
	if !found || i < 0 {
		return nil, found
	}
	return &t.list[i], true
}

// lists reports whether the table has a source file's statics, which strip -x and ld -x remove.
func (t *Symbols) lists(source string) bool { return t.sources[baseName(source)] }

func (t *Symbols) isFromGNULinker() bool { return t != nil && t.isAllGNU }

func baseName(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(file, `\`, "/"))
}
