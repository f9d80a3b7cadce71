package logs

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// kallsyms is a file's code as Linux names it: any label counts, and the size
// of a symbol is the distance to the next.
type kallsyms struct {
	labels map[string][]codemap.Symbol // those that are not functions
	starts []uint64                    // of functions and labels, sorted
}

func readKallsyms(m *codemap.Map) *kallsyms {
	k := &kallsyms{labels: map[string][]codemap.Symbol{}}
	for _, s := range m.AllSymbols() {
		k.starts = append(k.starts, s.Address)
	}
	if section := m.File.SectionOfType(elf.SHT_SYMTAB); section != nil {
		// AllSymbols has reported a table that cannot be read.
		if table, err := m.File.SymbolTable(section); err == nil {
			k.addLabels(m.File, table)
		}
	}
	slices.Sort(k.starts)
	return k
}

func (k *kallsyms) addLabels(f *elffile.File, table *elffile.SymbolTable) {
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil || s.Type() != elf.STT_NOTYPE || !s.InSection() || f.Sections[s.Section].Flags&elf.SHF_EXECINSTR == 0 ||
			s.Name == "" || s.Name[0] == '$' || strings.HasPrefix(s.Name, ".L") {
			continue
		}
		address, _ := f.Address(&s)
		k.labels[s.Name] = append(k.labels[s.Name], codemap.Symbol{Name: s.Name, Address: address, Size: s.Size})
		k.starts = append(k.starts, address)
	}
}

// addressInKernel tells namesakes apart by their size.
func (m *module) addressInKernel(f *frame) (uint64, error) {
	if m.kallsyms == nil {
		m.kallsyms = readKallsyms(m.Map)
	}
	symbols := slices.Concat(m.Symbols(f.symbol), m.kallsyms.labels[f.symbol])
	if len(symbols) == 0 { // no contradiction: it may be code made at run time
		return 0, problemf(m.path, "it has no function %s", f.symbol)
	}
	var fits []uint64
	for _, s := range symbols {
		if m.hasKernelSize(s, f.size) {
			fits = append(fits, s.Address+f.offset)
		}
	}
	fits = distinct(fits)
	switch len(fits) {
	case 0:
		return 0, m.contradicts("the size of %s is not %#x", f.symbol, f.size)
	case 1:
		return fits[0], nil
	}
	return 0, problemf(m.path, "several functions fit %s", f.label)
}

func (m *module) hasKernelSize(s codemap.Symbol, size uint64) bool {
	if size == s.Size {
		return true
	}
	starts := m.kallsyms.starts
	if next, _ := slices.BinarySearch(starts, s.Address+1); next < len(starts) {
		if size == starts[next]-s.Address {
			return true
		}
		if m.codeSection(starts[next]) == m.codeSection(s.Address) {
			return false
		}
	}
	// What follows the last function of a section is up to the module loader.
	return size > s.Size && size-s.Size <= pageSize
}
