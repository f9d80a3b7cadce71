package logs

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
)

// kallsymsStarts returns, in order, where Linux sees a function start. Any label
// counts, and the size that it gives a symbol is the distance to the next.
func kallsymsStarts(symbols *program.Symbols) (starts []uint64) {
	for _, list := range []program.List{symbols.Functions(), symbols.IFUNCs(), symbols.CodeLabels()} {
		for i := range list {
			if list[i].InCode {
				starts = append(starts, list[i].Address)
			}
		}
	}
	slices.Sort(starts)
	return starts
}

// addressInKernel tells namesakes apart by their size.
func (m *module) addressInKernel(f *frame) (uint64, error) {
	if m.kallsyms == nil {
		m.kallsyms = kallsymsStarts(m.Symbols())
	}
	symbols := slices.Concat(m.Symbols().CodeNamed(f.symbol), m.Symbols().CodeLabelsNamed(f.symbol))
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

func (m *module) hasKernelSize(s program.Symbol, size uint64) bool {
	if size == s.Size {
		return true
	}
	starts := m.kallsyms
	if next, _ := slices.BinarySearch(starts, s.Address+1); next < len(starts) {
		if size == starts[next]-s.Address {
			return true
		}
		if m.Program.CodeSectionAt(starts[next]) == m.Program.CodeSectionAt(s.Address) {
			return false
		}
	}
	// What follows the last function of a section is up to the module loader.
	return size > s.Size && size-s.Size <= pageSize
}
