package value

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/symname"
)

// A class's type has only what its objects store. But a static member, a method or an enumerator hides
// a base's member of its name all the same:
//
//	struct Base { int limit; };
//	struct Derived : Base { static int limit; } d;     d.limit is Derived::limit
//
// Those are looked for among the symbols and, since a constant needs none, in DWARF.

const attrEnumClass dwarf.Attr = 0x6d

// declaresStatic reports whether a class has a member that is not stored in its objects.
func (s *scope) declaresStatic(class cType, name string) bool {
	m, own := s.moduleOf(class.graph), class.resolved().Name
	if m == nil || own == "" || !m.hasCPlusPlus() {
		return false
	}
	template, _, _ := strings.Cut(own, "<") // all that -gsimple-template-names gives
	return s.staticSymbols(class, name) != nil || m.classesDeclaring(name)[own] || m.classesDeclaring(name)[template]
}

// staticSymbols returns those of the first module that defines a static member.
func (s *scope) staticSymbols(class cType, name string) (found []*symbol) {
	whole := squeeze(class.resolved().Name + "::" + name)
	for _, m := range append(slices.Clip(s.program), s.moduleOf(class.graph)) {
		table, err := m.symbols()
		if err != nil || found != nil {
			continue
		}
		for i := range table.all {
			if link := table.all[i].Name; strings.Contains(link, name) && squeeze(symname.Source(symname.Unversioned(link), false)) == whole {
				found = append(found, &table.all[i])
			}
		}
	}
	return found
}

func (s *scope) staticMember(class cType, name string) (operand, error) {
	r, found := reference{name: class.resolved().Name + "::" + name}, s.staticSymbols(class, name)
	if found == nil {
		return operand{}, fmt.Errorf("%s is not stored in the object, and is no variable that can be read", r.name)
	}
	variable, err := s.only(r, found)
	if err != nil {
		return operand{}, err
	}
	t, err := s.typeOf(variable)
	if err != nil {
		return operand{}, err
	}
	return stored(s.defined(t), constant(variable.address())), nil
}

// classesDeclaring returns the names of the classes to which DWARF gives such a member.
func (m *module) classesDeclaring(name string) map[string]bool {
	if classes, isKnown := m.unstored[name]; isKnown {
		return classes
	}
	m.unstored[name] = map[string]bool{}
	table, _ := m.symbols() // which came before its types
	debug, err := table.program.DWARF()
	if err != nil {
		return nil
	}
	units := make([]map[string]bool, len(debug.Data.Units))
	newCursor := func() *dwarf.Cursor { return dwarf.NewCursor(dwarf.AttrName, dwarf.AttrDeclaration, attrEnumClass) }
	_ = parallel.EachWith(len(units), newCursor, func(c *dwarf.Cursor, i int) error {
		units[i] = readClassesDeclaring(c, debug.Data.Units[i], name)
		return nil
	})
	for _, classes := range units {
		maps.Copy(m.unstored[name], classes)
	}
	return m.unstored[name]
}

func readClassesDeclaring(c *dwarf.Cursor, u *dwarf.Unit, name string) map[string]bool {
	const declarationField, enumClassField = nameField + 1, nameField + 2
	var names []string // of the namespaces and classes around the cursor
	var depths []int
	classes := map[string]bool{}
	for c.Start(u); c.Next(); {
		for len(depths) > 0 && depths[len(depths)-1] >= c.Depth {
			names, depths = names[:len(names)-1], depths[:len(depths)-1]
		}
		switch c.Tag {
		case dwarf.TagNamespace, dwarf.TagStructureType, dwarf.TagClassType, dwarf.TagUnionType:
			c.Decode()
			own := c.String(nameField)
			if own == "" && c.Tag == dwarf.TagNamespace {
				own = "(anonymous namespace)"
			}
			names, depths = append(names, own), append(depths, c.Depth)
		case dwarf.TagEnumerationType:
			c.Decode()
			if c.Flag(enumClassField) {
				names, depths = append(names, c.String(nameField)), append(depths, c.Depth)
			}
		case dwarf.TagMember, dwarf.TagVariable, dwarf.TagSubprogram, dwarf.TagEnumerator:
			if len(names) == 0 {
				continue
			}
			c.Decode()
			if (c.Flag(declarationField) || c.Tag == dwarf.TagEnumerator) && c.String(nameField) == name {
				classes[strings.Clone(strings.Join(names, "::"))] = true
			}
		}
	}
	return classes
}
