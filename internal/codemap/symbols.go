package codemap

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// Symbol is a named piece of code. One of no Size holds its first byte alone.
type Symbol struct {
	Name, File    string // File is that of a static, as the symbol table has it
	Address, Size uint64
}

func (s *Symbol) end() uint64 { return s.Address + max(s.Size, 1) }

// Symbols returns the code symbols of a name.
func (m *Map) Symbols(name string) (found []Symbol) {
	s, all := &m.symbols, m.AllSymbols()
	s.named.Do(func() {
		s.byName = map[string][]int{}
		for i := range all {
			s.byName[all[i].Name] = append(s.byName[all[i].Name], i)
		}
	})
	for _, i := range s.byName[name] {
		found = append(found, all[i])
	}
	return found
}

// Labels returns the code symbols of a name that have no size, such as the _start of musl, which has no type either.
func (m *Map) Labels(name string) []Symbol {
	m.AllSymbols()
	return slices.DeleteFunc(slices.Clone(m.symbols.labels), func(s Symbol) bool { return s.Name != name })
}

// SymbolAt returns the symbol whose code holds an address.
func (m *Map) SymbolAt(address uint64) (Symbol, bool) {
	address = m.File.CodeAddress(address)
	if s, ok := m.symbols.at(address); ok {
		return s, true
	}
	restored := m.AllSymbols()[len(m.symbols.all):]
	if i := sort.Search(len(restored), func(i int) bool { return restored[i].end() > address }); i < len(restored) && restored[i].Address <= address {
		return restored[i], true
	}
	return Symbol{}, false
}

// AllSymbols returns every code symbol, and then, in order of address, the
// functions that only GSYM still names. The caller must not change them.
func (m *Map) AllSymbols() []Symbol {
	s := &m.symbols
	s.restored.Do(func() {
		s.withGSYM = slices.Clip(s.list())
		g := m.gsym()
		for i := 0; g != nil && i < g.Len(); i++ {
			code, name, err := g.Function(i)
			if err != nil {
				m.log.Warn(m.File.Errorf("%w", err))
				return
			}
			if name != nameless && s.index().first(code.Low) == nil {
				s.withGSYM = append(s.withGSYM, Symbol{Name: name, Address: code.Low, Size: code.High - code.Low})
			}
		}
	})
	return s.withGSYM
}

type symbolSource struct {
	owner *Map

	loaded, sorted, named, restored sync.Once
	all                             []Symbol // among aliases, the better name first
	labels                          []Symbol // those of no size, in order of address
	withGSYM                        []Symbol
	byAddress                       spans
	byName                          map[string][]int
	lookups                         atomic.Int32
}

// scansPerSort is how many look-ups by scanning cost as much as sorting the symbols.
const scansPerSort = 8

func (s *symbolSource) at(address uint64) (Symbol, bool) {
	all, best := s.list(), -1
	if s.lookups.Load() < scansPerSort {
		s.lookups.Add(1)
		for i := range all {
			if all[i].Address <= address && address < all[i].end() && (best < 0 || all[i].Address > all[best].Address) {
				best = i
			}
		}
	} else if found := s.index().first(address); found != nil {
		best = found.item
	}
	if best < 0 {
		return Symbol{}, false
	}
	return all[best], true
}

func (s *symbolSource) index() *spans {
	s.sorted.Do(func() {
		all := s.list()
		s.byAddress.all = make([]span, 0, len(all))
		for i := range all {
			s.byAddress.add(all[i].Address, all[i].end(), i)
		}
		s.byAddress.sort()
	})
	return &s.byAddress
}

func (s *symbolSource) list() []Symbol {
	s.loaded.Do(func() {
		if err := s.load(); err != nil {
			s.owner.log.Warn(err)
		}
		slices.SortStableFunc(s.labels, func(a, b Symbol) int { return cmp.Compare(a.Address, b.Address) })
	})
	return s.all
}

func (s *symbolSource) load() error {
	m := s.owner
	files := []*elffile.File{m.File}
	if m.dwarf != nil { // the file itself may have lost its statics to strip -x
		files = []*elffile.File{m.dwarf.debug.File, m.File}
	}
	for _, f := range files {
		if f.SectionOfType(elf.SHT_SYMTAB) != nil {
			return s.add(f, elf.SHT_SYMTAB)
		}
	}
	// MiniDebugInfo has just the functions that .dynsym lacks.
	mini, miniErr := miniDebugInfo(m.File)
	if mini != nil {
		miniErr = s.add(mini, elf.SHT_SYMTAB)
	}
	return cmp.Or(s.add(m.File, elf.SHT_DYNSYM), miniErr)
}

// aliasRank puts a sized symbol before a label, a function before any other, and
// then a global before a weak one before a static.
func aliasRank(s *elffile.Symbol) (rank int) {
	for _, worse := range [...]bool{s.Size == 0, s.Type() == elf.STT_NOTYPE, s.Bind() == elf.STB_LOCAL, s.Bind() == elf.STB_WEAK} {
		rank <<= 1
		if worse {
			rank++
		}
	}
	return rank
}

func (s *symbolSource) add(f *elffile.File, kind elf.SectionType) error {
	section := f.SectionOfType(kind)
	if section == nil {
		return nil
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	var byRank [16][]Symbol
	var source string
	for i := range table.Len() {
		symbol, err := table.At(i)
		switch {
		case err != nil:
			return err
		case symbol.Type() == elf.STT_FILE:
			source = symbol.Name
		case isCode(f, &symbol):
			code := Symbol{Name: symbol.Name, Size: symbol.Size}
			code.Address, _ = f.Address(&symbol)
			if symbol.Bind() == elf.STB_LOCAL {
				code.File = source
			}
			code.Address = f.CodeAddress(code.Address)
			if code.Size == 0 {
				s.labels = append(s.labels, code)
			}
			// A mere label may as well mark the end of something, or a literal pool.
			if code.Size > 0 || symbol.Type() != elf.STT_NOTYPE {
				byRank[aliasRank(&symbol)] = append(byRank[aliasRank(&symbol)], code)
			}
		}
	}
	for _, equals := range byRank {
		slices.Reverse(equals) // as LLVM chooses
	}
	s.all = append(s.all, slices.Concat(byRank[:]...)...)
	return nil
}

func isCode(f *elffile.File, s *elffile.Symbol) bool {
	if !s.InSection() || f.Sections[s.Section].Flags&elf.SHF_EXECINSTR == 0 || s.Name == "" {
		return false
	}
	isMarker := strings.HasPrefix(s.Name, "$") || strings.HasPrefix(s.Name, ".L")
	return s.Type() == elf.STT_FUNC || s.Type() == elf.STT_GNU_IFUNC || (s.Type() == elf.STT_NOTYPE && !isMarker)
}

// miniDebugInfo returns the xz-compressed ELF file that some distributions leave in a stripped one.
func miniDebugInfo(f *elffile.File) (*elffile.File, error) {
	section := f.Section(".gnu_debugdata")
	if section == nil {
		return nil, nil
	}
	data, err := inflate.XZ(f.Raw(section))
	if err != nil {
		return nil, f.Errorf("%s: %w", section.Name, err)
	}
	return elffile.Parse(f.Name+"("+section.Name+")", data)
}
