package info

import (
	"cmp"
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
)

const (
	entryHook   = "__cyg_profile_func_enter"
	keepSymbols = "do not strip it"
)

// symbolFacts is the file's own symbol tables.
type symbolFacts struct {
	full, dynamic, mini table
}

// table is what matters of one symbol table.
type table struct {
	exists               bool
	err                  error
	functions, variables int // that it defines

	importsHook, definesHook bool
	definesMain              bool
}

func (t *table) String() string {
	return status.Count(t.functions, "function") + ", " + status.Count(t.variables, "variable")
}

// fault is the damage that stops every reader that goes by the file's best table.
func (f *symbolFacts) fault() error {
	if f.full.exists {
		return f.full.err
	}
	return f.dynamic.err
}

func (s *survey) lookAtSymbols() {
	facts := &s.symbols
	facts.full, facts.dynamic, facts.mini = readTable(s.file, elf.SHT_SYMTAB), readTable(s.file, elf.SHT_DYNSYM), readMini(s.file)
	if !facts.full.exists {
		s.addAbsent("symbols", keepSymbols)
	}
	s.addTable("symbols", &facts.full, ".symtab")
	s.addTable("dynamic-symbols", &facts.dynamic, ".dynsym")
	s.addTable("mini-debuginfo", &facts.mini, program.MiniSection)
}

func (s *survey) addTable(name string, t *table, section string) {
	item := Item{Name: name, State: Present, Bytes: s.bytesOf(named(section)), Detail: t.String()}
	if t.err != nil {
		s.addFault(item, t.err)
	} else if t.exists {
		s.add(item)
	}
}

func readMini(f *elffile.File) table {
	mini, err := program.OpenMini(f)
	if mini == nil {
		return table{err: err}
	}
	return readTable(mini, elf.SHT_SYMTAB)
}

func readTable(f *elffile.File, kind elf.SectionType) (t table) {
	section := f.SectionOfType(kind)
	if section == nil {
		return t
	}
	entries, err := f.SymbolTable(section)
	for i := 0; err == nil && i < entries.Len(); i++ {
		var symbol elffile.Symbol
		symbol, err = entries.At(i)
		t.count(&symbol)
	}
	if err != nil {
		return table{exists: true, err: err}
	}
	t.exists = true
	return t
}

func (t *table) count(symbol *elffile.Symbol) {
	isDefined := symbol.Section != elffile.SectionUndefined
	if name, _, _ := strings.Cut(symbol.Name, "@"); name == entryHook {
		t.definesHook, t.importsHook = t.definesHook || isDefined, t.importsHook || !isDefined
	}
	t.definesMain = t.definesMain || (isDefined && symbol.Name == "main")
	switch kind := symbol.Type(); {
	case !isDefined:
	case kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC:
		t.functions++
	case kind == elf.STT_OBJECT && symbol.Section != elffile.SectionAbsolute: // those are the names of versions
		t.variables++
	}
}

// functionNames says where the names of all functions come from, DWARF and GSYM aside, or returns "".
func (s *survey) functionNames() string {
	switch {
	case cmp.Or(s.dwarf.symbols.functions, s.symbols.full.functions) > 0:
		return "the symbol table"
	case s.symbols.mini.functions > 0:
		return "MiniDebugInfo"
	}
	return ""
}
