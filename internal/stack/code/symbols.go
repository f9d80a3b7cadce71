package code

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
)

// symbols is a symbol table, sorted by kind and then by address.
type symbols struct {
	functions []symbol
	indirect  []symbol // IFUNCs, at the addresses of their resolvers
	objects   []symbol
	labels    []symbol // of no type
	absolute  []symbol
	// edges are the addresses of the labels and the empty objects, which mark the ends of the lists that a linker gathers.
	edges []uint64
	// notCode are the runs of data, and of A32 code, that mapping symbols mark.
	notCode     []frame.Range
	a32         []frame.Range
	whole       bool // from a full table, not only the exported names
	lacksLocals bool // so a function may have no symbol
	hasMappings bool
}

type symbol struct {
	name, unit    string
	address, size uint64
	binding       elf.SymBind
	a32           bool
	isFunction    bool
}

func (s *symbol) end() uint64 { return s.address + s.size }

// mapping is a symbol such as $d, which says what lies from there to the next.
type mapping struct {
	address, limit uint64
	kind           byte
}

func readSymbols(f *elffile.File, debugDirs []string, sources *codemap.Map) (*symbols, error) {
	all := new(symbols)
	owner, section := f, f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		if debug, err := debugfile.Open(f, debugDirs); err == nil {
			owner, section = debug.File, debug.File.SectionOfType(elf.SHT_SYMTAB)
		}
	}
	all.whole = section != nil
	if !all.whole {
		owner, section = f, f.SectionOfType(elf.SHT_DYNSYM)
	}
	if section != nil {
		if err := all.read(owner, section); err != nil {
			return nil, err
		}
	}
	if !all.whole {
		all.addCompactNames(sources)
	}
	for _, list := range [][]symbol{all.functions, all.indirect, all.objects, all.labels, all.absolute} {
		sortSymbols(list)
	}
	slices.Sort(all.edges)
	all.lacksLocals = !all.whole || !slices.ContainsFunc(all.functions, func(s symbol) bool { return s.binding == elf.STB_LOCAL })
	return all, nil
}

func sortSymbols(list []symbol) {
	sortByAddress(list, func(s *symbol) uint64 { return s.address })
	for aliases := range byAddress(list) {
		slices.SortFunc(aliases, byName)
	}
}

// byAddress yields the symbols of each address of a sorted list.
func byAddress(list []symbol) iter.Seq[[]symbol] {
	return func(yield func([]symbol) bool) {
		for start, end := 0, 0; start < len(list); start = end {
			for end < len(list) && list[end].address == list[start].address {
				end++
			}
			if !yield(list[start:end]) {
				return
			}
		}
	}
}

func (all *symbols) read(f *elffile.File, section *elffile.Section) error {
	table, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	all.functions, all.objects = make([]symbol, 0, table.Count(elf.STT_FUNC)), make([]symbol, 0, table.Count(elf.STT_OBJECT))
	var unit string
	var mappings []mapping
	for i := 1; i < table.Len(); i++ {
		raw, err := table.At(i)
		if err != nil {
			return err
		}
		s := symbol{name: raw.Name, address: raw.Value, size: raw.Size, binding: raw.Bind(), isFunction: raw.Type() == elf.STT_FUNC}
		if s.binding == elf.STB_LOCAL {
			s.unit = unit
		}
		switch {
		case raw.Type() == elf.STT_FILE:
			unit = raw.Name
		case raw.Section == elffile.SectionAbsolute:
			all.absolute = append(all.absolute, s)
		case !raw.InSection() || int(raw.Section) >= len(f.Sections) || !f.Sections[raw.Section].Loaded() || s.name == "":
		case s.name[0] == '$' && raw.Type() == elf.STT_NOTYPE && len(s.name) > 1 && f.Machine != elf.EM_X86_64:
			in := &f.Sections[raw.Section]
			mappings = append(mappings, mapping{s.address, in.Address + in.Size, s.name[1]})
		default:
			all.add(f, s, raw.Type())
		}
	}
	all.hasMappings = len(mappings) > 0
	all.readMappings(mappings)
	return nil
}

func (all *symbols) add(f *elffile.File, s symbol, kind elf.SymType) {
	switch kind {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		s.a32 = f.Machine == elf.EM_ARM && s.address&1 == 0
		s.address = f.CodeAddress(s.address)
		if kind == elf.STT_FUNC {
			all.functions = append(all.functions, s)
		} else {
			all.indirect = append(all.indirect, s)
		}
	case elf.STT_OBJECT:
		if s.size > 0 {
			all.objects = append(all.objects, s)
		} else {
			all.edges = append(all.edges, s.address)
		}
	case elf.STT_NOTYPE:
		if !strings.HasPrefix(s.name, ".L") {
			all.labels, all.edges = append(all.labels, s), append(all.edges, s.address)
		}
	}
}

// addCompactNames takes the functions of MiniDebugInfo or GSYM.
func (all *symbols) addCompactNames(sources *codemap.Map) {
	known := map[uint64]bool{}
	for _, s := range slices.Concat(all.functions, all.indirect, all.labels) {
		known[s.address] = true
	}
	for _, s := range sources.Symbols().Code() {
		if !known[s.Address] && s.Size > 0 {
			all.functions = append(all.functions, symbol{name: s.Name, unit: s.File, address: s.Address, size: s.Size})
		}
	}
}

func (all *symbols) readMappings(mappings []mapping) {
	// Of several at one address, those of data belong to empty sections.
	slices.SortFunc(mappings, func(a, b mapping) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.kind, b.kind)) })
	for i, m := range mappings {
		r := frame.Range{Start: m.address, End: m.limit}
		if i+1 < len(mappings) {
			r.End = min(r.End, mappings[i+1].address)
		}
		if r.Start < r.End && (m.kind == 'd' || m.kind == 'a') {
			all.notCode = append(all.notCode, r)
			if m.kind == 'a' {
				all.a32 = append(all.a32, r)
			}
		}
	}
}

// byName puts first the name that people know: "puts" before "_IO_puts", and a default handler before its weak aliases.
func byName(a, b symbol) int {
	underscores := func(s symbol) int { return len(s.name) - len(strings.TrimLeft(s.name, "_")) }
	rank := func(s symbol) int {
		return slices.Index([]elf.SymBind{elf.STB_GLOBAL, elf.STB_LOCAL, elf.STB_WEAK}, s.binding)
	}
	return cmp.Or(cmp.Compare(underscores(a), underscores(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.name, b.name))
}

// firstFrom returns the index of the first symbol at or after an address.
func firstFrom(list []symbol, address uint64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].address >= address })
}

func symbolsAt(list []symbol, address uint64) []symbol {
	list = list[firstFrom(list, address):]
	return list[:sort.Search(len(list), func(i int) bool { return list[i].address > address })]
}

// objectAt returns the object that holds an address, or nil. Of several that start together it is the largest.
func (all *symbols) objectAt(address uint64) *symbol {
	after := firstFrom(all.objects, address+1)
	if after == 0 {
		return nil
	}
	largest := &all.objects[after-1]
	for i := after - 2; i >= 0 && all.objects[i].address == largest.address; i-- {
		if all.objects[i].size >= largest.size {
			largest = &all.objects[i]
		}
	}
	if address < largest.end() {
		return largest
	}
	return nil
}

func (all *symbols) isEdge(address uint64) bool {
	_, found := slices.BinarySearch(all.edges, address)
	return found
}

func (all *symbols) valueOf(name string) (uint64, bool) {
	for _, list := range [][]symbol{all.absolute, all.labels, all.objects, all.functions} {
		if i := slices.IndexFunc(list, func(s symbol) bool { return s.name == name }); i >= 0 {
			return list[i].address, true
		}
	}
	return 0, false
}

// overlapping returns those of a sorted list of ranges that have an address from start to end.
func overlapping(list []frame.Range, start, end uint64) []frame.Range {
	list = list[sort.Search(len(list), func(i int) bool { return list[i].End > start }):]
	return list[:sort.Search(len(list), func(i int) bool { return list[i].Start >= end })]
}
