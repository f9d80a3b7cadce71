package program

import (
	"iter"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/symname"
)

// All yields every symbol that the program defines, functions first.
func (s *Symbols) All() iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		for k := range kindCount {
			list := s.of(k)
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Named returns every loaded or absolute symbol of a name, functions first. It builds an index, so for one look-up use Find.
func (s *Symbols) Named(name string) []*Symbol {
	return s.named(name, functionKind, resolverKind, codeLabelKind, dataLabelKind, objectKind, markerKind, threadLocalKind, absoluteKind)
}

// nameIndex chains the symbols of one kind that share a name. It holds positions in their List plus one, so zero ends a chain.
type nameIndex struct {
	once  sync.Once
	first map[string]int32
	next  []int32
}

// named indexes only the kinds that it is asked for, since a kernel has more variables than functions.
func (s *Symbols) named(name string, kinds ...kind) (found []*Symbol) {
	for _, k := range kinds {
		list, index := s.of(k), &s.byName[k]
		index.once.Do(func() { index.fill(list) })
		for i := index.first[name]; i != 0; i = index.next[i-1] {
			found = append(found, &list[i-1])
		}
	}
	return found
}

func (x *nameIndex) fill(list List) {
	x.first, x.next = make(map[string]int32, len(list)), make([]int32, len(list))
	for i := len(list) - 1; i >= 0; i-- {
		x.next[i] = x.first[list[i].Name]
		x.first[list[i].Name] = int32(i + 1)
	}
}

// CodeLabelsNamed returns the CodeLabels of a name. Many have no size, such as the _start of musl.
func (s *Symbols) CodeLabelsNamed(name string) (found List) {
	for _, symbol := range s.named(name, codeLabelKind) {
		found = append(found, *symbol)
	}
	return found
}

// Defines reports whether the program defines any version of a name.
func (s *Symbols) Defines(name string) bool {
	for symbol := range s.All() {
		if symname.Unversioned(symbol.Name) == name {
			return true
		}
	}
	return false
}

// Imports reports whether another file must supply any version of a name.
func (s *Symbols) Imports(name string) bool {
	return slices.ContainsFunc(s.Undefined, func(undefined string) bool { return symname.Unversioned(undefined) == name })
}
