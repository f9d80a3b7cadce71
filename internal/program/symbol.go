package program

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Symbol is a name that the program defines.
type Symbol struct {
	Name          string
	File          string // the source file of a static, if the table says
	Address, Size uint64
	Index         uint32 // in its table; 0 if it comes from GSYM
	Section       uint32 // in the file that has the table
	info          uint8
	isSuperseded  bool // its version is only for programs that are linked already
	// IsPlain says that a function is written in the processor's PlainSet: it is A32 code.
	IsPlain bool
	// InCode says that its section holds instructions.
	InCode bool
	// InSection says that it lies in its section, or at the end. A linker script may give a section any number.
	InSection bool
}

// Type returns what the symbol stands for.
func (s *Symbol) Type() elf.SymType { return elf.ST_TYPE(s.info) }

// Bind returns the symbol's binding.
func (s *Symbol) Bind() elf.SymBind { return elf.ST_BIND(s.info) }

// IsGlobalCodeLabel reports whether the symbol is a function that was written in assembly, and given no type.
func (s *Symbol) IsGlobalCodeLabel() bool {
	return s.InCode && s.Type() == elf.STT_NOTYPE && s.Bind() != elf.STB_LOCAL
}

// End returns the address just past the symbol.
func (s *Symbol) End() uint64 { return s.Address + s.Size }

// CompareAliases puts first the name that people know: "puts" before "_IO_puts", "free" before the outdated "cfree",
// and a default handler before its weak aliases. Every command names an address by this order.
func CompareAliases(a, b Symbol) int {
	underscores := func(s *Symbol) int { return len(s.Name) - len(strings.TrimLeft(s.Name, "_")) }
	rank := func(s *Symbol) int {
		n := 2 * slices.Index([]elf.SymBind{elf.STB_GLOBAL, elf.STB_LOCAL, elf.STB_WEAK}, s.Bind())
		if s.isSuperseded || (strings.Contains(s.Name, "@") && !strings.Contains(s.Name, "@@")) {
			n++
		}
		return n
	}
	return cmp.Or(cmp.Compare(underscores(&a), underscores(&b)), cmp.Compare(rank(&a), rank(&b)), strings.Compare(a.Name, b.Name), cmp.Compare(a.Index, b.Index))
}

// List is symbols in order of address, and aliases in the order of CompareAliases. Callers must not change it.
type List []Symbol

// Sorted returns some symbols as a List. It orders small keys, so that each symbol is moved only once.
func Sorted(symbols []Symbol) List {
	type key struct {
		address uint64
		index   int
	}
	keys := make([]key, len(symbols))
	for i := range symbols {
		keys[i] = key{symbols[i].Address, i}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Compare(a.address, b.address) })
	l := make(List, len(symbols))
	for i, k := range keys {
		l[i] = symbols[k.index]
	}
	for aliases := range l.ByAddress() {
		slices.SortFunc(aliases, CompareAliases)
	}
	return l
}

// ByAddress yields the symbols of each address.
func (l List) ByAddress() iter.Seq[List] {
	return func(yield func(List) bool) {
		for start, end := 0, 0; start < len(l); start = end {
			for end < len(l) && l[end].Address == l[start].Address {
				end++
			}
			if !yield(l[start:end]) {
				return
			}
		}
	}
}

// From returns the symbols at an address or after it.
func (l List) From(address uint64) List {
	return l[sort.Search(len(l), func(i int) bool { return l[i].Address >= address }):]
}

// Within returns the symbols that start in a run of addresses, less its end.
func (l List) Within(start, end uint64) List {
	l = l.From(start)
	return l[:len(l)-len(l.From(end))]
}

// At returns the symbols that start at an address.
func (l List) At(address uint64) List {
	l = l.From(address)
	return l[:sort.Search(len(l), func(i int) bool { return l[i].Address > address })]
}

// Largest returns the first of the symbols that have the greatest size, or nil.
func (l List) Largest() (largest *Symbol) {
	for i := range l {
		if largest == nil || l[i].Size > largest.Size {
			largest = &l[i]
		}
	}
	return largest
}

// Around returns the last symbol that starts at an address or before it, if that holds the address.
// Of several that start together it is the largest.
func (l List) Around(address uint64) *Symbol {
	end := sort.Search(len(l), func(i int) bool { return l[i].Address > address })
	start := end
	for start > 0 && l[start-1].Address == l[end-1].Address {
		start--
	}
	if s := l[start:end].Largest(); s != nil && address < s.End() {
		return s
	}
	return nil
}
