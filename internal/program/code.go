package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
)

// span is the code that one symbol names.
type span struct {
	start, end uint64
	reach      uint64 // the highest end of this span and those before it
	symbol     *Symbol
}

// indexCode lists, for each address, functions before IFUNCs before labels, and each kind in the order of its aliases.
func (s *Symbols) indexCode() []span {
	spans := make([]span, 0, len(s.Functions()))
	for _, k := range []kind{functionKind, resolverKind, codeLabelKind} {
		for aliases := range s.of(k).ByAddress() {
			largest := aliases.Largest().Size
			for i := range aliases {
				if symbol := &aliases[i]; symbol.isCode() {
					spans = append(spans, span{start: symbol.Address, end: symbol.Address + cmp.Or(symbol.Size, largest, 1), symbol: symbol})
				}
			}
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var reach uint64
	for i := range spans {
		reach = max(reach, spans[i].end)
		spans[i].reach = reach
	}
	return spans
}

// CodeAt returns the best name of the innermost function that holds an address. An alias
// of no size gets that of the others, and with none it holds its first byte alone.
func (s *Symbols) CodeAt(address uint64) (Symbol, bool) {
	spans := s.code()
	var best *span
	for i := sort.Search(len(spans), func(i int) bool { return spans[i].start > address }) - 1; i >= 0 && address < spans[i].reach; i-- {
		if best != nil && spans[i].start < best.start {
			break
		}
		if address < spans[i].end {
			best = &spans[i]
		}
	}
	if best == nil {
		return Symbol{}, false
	}
	found := *best.symbol
	if found.Size == 0 && best.end > best.start+1 {
		found.Size = best.end - best.start
	}
	return found, true
}

// NextCode returns the first address after another at which CodeAt finds the start of a function.
func (s *Symbols) NextCode(after uint64) (uint64, bool) {
	spans := s.code()
	i := sort.Search(len(spans), func(i int) bool { return spans[i].start > after })
	if i == len(spans) {
		return 0, false
	}
	return spans[i].start, true
}

// Code returns every symbol that CodeAt considers, in order of address.
func (s *Symbols) Code() List {
	spans := s.code()
	symbols := make(List, len(spans))
	for i := range spans {
		symbols[i] = *spans[i].symbol
	}
	return symbols
}

// CodeNamed returns those of Code that have a name.
func (s *Symbols) CodeNamed(name string) (found List) {
	for _, symbol := range s.named(name, functionKind, resolverKind, codeLabelKind) {
		if symbol.isCode() {
			found = append(found, *symbol)
		}
	}
	return found
}

// isCode leaves out a label of no size, which may as well mark the end of something, or a literal pool.
func (s *Symbol) isCode() bool {
	kind := s.Type()
	return s.InCode && (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || (kind == elf.STT_NOTYPE && s.Size > 0))
}
