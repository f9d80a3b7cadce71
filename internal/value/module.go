package value

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// module is a program or library, whose symbols and types are each read when first needed.
type module struct {
	*target.Module
	isProgram bool
	log       status.Log
	symbols   func() (*symbolTable, error)
	types     func() (*typeinfo.Info, error)
}

// symbolTable is the variables and functions of a module, by address.
type symbolTable struct {
	all          []symbol
	threadLocals []symbol // which have no address
	separate     bool     // it came from a debug file
	stripped     bool     // it is only .dynsym
}

func newModule(loaded *target.Module, isProgram bool, log status.Log) *module {
	m := &module{Module: loaded, isProgram: isProgram, log: log}
	m.symbols, m.types = sync.OnceValues(m.readSymbols), sync.OnceValues(m.readTypes)
	return m
}

func (m *module) readSymbols() (*symbolTable, error) {
	f, err := m.File()
	if err != nil {
		return nil, err
	}
	table := &symbolTable{stripped: f.SectionOfType(elf.SHT_SYMTAB) == nil}
	if table.stripped {
		if debug, err := debugfile.Find(f, m.DebugDirs()); err == nil {
			defer debug.Close()
			if debug.File.SectionOfType(elf.SHT_SYMTAB) != nil {
				f, table.separate, table.stripped = debug.File, true, false
			}
		} else if !errors.Is(err, dwarf.ErrNoDebugInfo) {
			m.log.Warn(err)
		}
	}
	if err := table.fill(m, f); err != nil {
		return nil, err
	}
	// Among aliases the best name comes last, where a search by address ends.
	slices.SortStableFunc(table.all, func(a, b symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Size, b.Size), cmp.Compare(underscores(b.Name), underscores(a.Name)))
	})
	return table, nil
}

func underscores(name string) int { return span(name, func(c byte) bool { return c == '_' }) }

// fill copies the names, since f may be closed before they are used.
func (t *symbolTable) fill(m *module, f *elffile.File) error {
	section := ctfelf.DefaultTable(f)
	if section == nil {
		return nil
	}
	entries, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	var file string
	for i := range entries.Len() {
		s := symbol{module: m}
		s.Symbol.Symbol, err = entries.At(i)
		if err != nil {
			return err
		}
		s.Name = strings.Clone(s.Name)
		if s.Local() {
			s.file = file
		}
		switch kind := s.Type(); {
		case kind == elf.STT_FILE:
			file = s.Name
		case !s.InSection() || s.Name == "":
		case kind == elf.STT_TLS:
			t.threadLocals = append(t.threadLocals, s)
		case kind == elf.STT_OBJECT, kind == elf.STT_FUNC:
			t.all = append(t.all, s)
		}
	}
	return nil
}

func (m *module) readTypes() (*typeinfo.Info, error) {
	table, err := m.symbols()
	if err != nil {
		return nil, err
	}
	f, _ := m.File()
	o := typeinfo.Options{DebugDirs: m.DebugDirs()}
	if table.separate { // any CTF has lost its symbols, or never had the statics
		o.Source = typeinfo.DWARFSource
	}
	if m.isProgram && !table.stripped { // typeOf explains what stripping costs
		o.Log = m.log
	}
	return typeinfo.Open(f.Name, o)
}

// hasCopyAt reports whether the dynamic linker moved a library's variable to a
// link-time address of this program.
func (m *module) hasCopyAt(address uint64) bool {
	const entrySize = 24
	f, err := m.File()
	if err != nil {
		return false
	}
	copyType := uint32(elf.R_AARCH64_COPY)
	if machine(f.Machine).isX86() {
		copyType = uint32(elf.R_X86_64_COPY)
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == elf.SHT_RELA && s.Loaded() {
			for entry := range slices.Chunk(f.Raw(s), entrySize) {
				if len(entry) == entrySize && binio.Little.Uint64(entry) == address && binio.Little.Uint32(entry[8:]) == copyType {
					return true
				}
			}
		}
	}
	return false
}
