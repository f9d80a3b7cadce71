package value

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// A class's type has only what its objects store. But a static member, a method, a type or an enumerator hides
// a base's member of its name all the same:
//
//	struct Base { int limit; };
//	struct Derived : Base { static int limit; } d;     d.limit is Derived::limit
//
// Those are looked for among the symbols and, since a constant needs none, in DWARF.

// declaresStatic reports whether a class has a member that is not stored in its objects.
func (s *scope) declaresStatic(class cType, name string) bool {
	m, own := s.moduleOf(class.graph), class.resolved().Name
	if m == nil || own == "" || !m.hasCPlusPlus() {
		return false
	}
	isDeclaring := func(class string) bool { return m.lookUp(name).declaring[class] }
	return s.staticSymbols(class, name) != nil || slices.ContainsFunc(namesInDWARF(class), isDeclaring)
}

// usedClass returns the class whose member a using-declaration brings into another, or "".
func (s *scope) usedClass(class cType, name string) string {
	m := s.moduleOf(class.graph)
	if m == nil || class.resolved().Name == "" || !m.hasCPlusPlus() {
		return ""
	}
	names, using := namesInDWARF(class), m.lookUp(name).using
	return cmp.Or(using[names[0]], using[names[1]])
}

// namesInDWARF returns a class's name, and what -gsimple-template-names leaves of it.
func namesInDWARF(class cType) []string {
	own := class.resolved().Name
	template, _, _ := strings.Cut(own, "<")
	return []string{own, template}
}

// staticSymbols returns those of the first module that defines a static member.
func (s *scope) staticSymbols(class cType, name string) []*symbol {
	return s.symbolsNamed(class.resolved().Name, name, s.moduleOf(class.graph))
}

// symbolsNamed returns those of a member of a class or namespace, from the program or else from another module.
func (s *scope) symbolsNamed(owner, name string, other *module) (found []*symbol) {
	whole := squeeze(owner + "::" + name)
	for _, m := range append(slices.Clip(s.program), other) {
		table, err := m.symbols()
		if err != nil || found != nil {
			continue
		}
		for _, symbols := range [][]symbol{table.all, table.threadLocals} {
			for i := range symbols {
				if link := symbols[i].Name; strings.Contains(link, name) && squeeze(symname.Source(symname.Unversioned(link), false)) == whole {
					found = append(found, &symbols[i])
				}
			}
		}
	}
	return found
}

func (b *binder) staticMember(class cType, name string) (operand, error) {
	r, found := reference{name: class.resolved().Name + "::" + name}, b.staticSymbols(class, name)
	if found == nil {
		return operand{}, fmt.Errorf("%s is not stored in the object, and is no variable that can be read", r.name)
	}
	variable, err := b.only(r, found)
	if err != nil {
		return operand{}, err
	}
	if variable.Type() == elf.STT_TLS {
		return b.threadLocal(variable, r, false)
	}
	t, err := b.typeOf(variable)
	if err != nil {
		return operand{}, err
	}
	return stored(b.defined(t), constant(variable.address())), nil
}
