package program

import (
	"debug/elf"
	"iter"
	"slices"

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

// CodeLabelsNamed returns the Labels of a name that lie in code. Many have no size, such as the _start of musl.
func (s *Symbols) CodeLabelsNamed(name string) (found List) {
	for _, symbol := range s.Named(name) {
		if symbol.InCode && symbol.Type() == elf.STT_NOTYPE {
			found = append(found, *symbol)
		}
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
