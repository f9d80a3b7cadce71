package body

// C++ looks for a name from a function outwards:
//
//	namespace app { struct K : Base { void g() { [this] { count; }(); } }; }
//
// Here that is in the lambda, g, K, Base and app. A function's code is often described apart from its declaration,
// and only the declaration is inside those scopes.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

// Declaration is an entry that has a name, or holds some.
type Declaration struct {
	Tag      dwarf.Tag
	LinkName string

	entry    Entry
	name     string
	parent   *Declaration
	children []*Declaration
	// earlier is what it completes or stands for, and target what it imports or inherits from.
	earlier, target Entry
	isOpen          bool // its members are also those of the scope around it
	isOnlyDeclared  bool
}

// declarations reads the unit's, once.
func (u *Unit) declarations() map[dwarf.Offset]*Declaration {
	const attrEnumClass, attrExportSymbols dwarf.Attr = 0x6d, 0x89
	const name, link, origin, specification, signature, imported, typed, enumClass, exports, declared = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	if u.declared != nil {
		return u.declared
	}
	u.declared = map[dwarf.Offset]*Declaration{}
	c := dwarf.NewCursor(dwarf.AttrName, dwarf.AttrLinkageName, dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrSignature,
		dwarf.AttrImport, dwarf.AttrType, attrEnumClass, attrExportSymbols, dwarf.AttrDeclaration)
	first := func(fields ...dwarf.Field) Entry {
		for _, f := range fields {
			if offset, ok := c.Ref(f); ok {
				return u.At(offset)
			}
		}
		return Entry{}
	}
	var open []*Declaration
	for c.Start(u.Unit); c.Next() && c.Depth <= len(open); {
		c.Decode()
		d := &Declaration{
			Tag: c.Tag, LinkName: c.String(link), entry: Entry{u, c.Offset()}, name: c.String(name),
			earlier: first(origin, specification, signature), target: first(imported, typed), isOnlyDeclared: c.Flag(declared),
		}
		d.isOpen = (d.Tag == dwarf.TagEnumerationType && !c.Flag(enumClass)) || (d.Tag == dwarf.TagNamespace && (d.name == "" || c.Flag(exports)))
		if c.Depth > 0 {
			d.parent = open[c.Depth-1]
			d.parent.children = append(d.parent.children, d)
		}
		u.declared[c.Offset()], open = d, append(open[:c.Depth], d)
	}
	return u.declared
}

func (e Entry) declaration() *Declaration {
	if e.Unit == nil {
		return nil
	}
	return e.Unit.declarations()[e.Offset]
}

// chain returns d and what it completes, which ends with the first declaration.
func (d *Declaration) chain() (all []*Declaration) {
	for ; d != nil && len(all) < mostSteps; d = d.earlier.declaration() {
		all = append(all, d)
	}
	return all
}

func (d *Declaration) first() *Declaration {
	all := d.chain()
	return all[len(all)-1]
}

// outwards returns d and the scopes around it, but for the global one.
func (d *Declaration) outwards() (scopes []*Declaration) {
	for ; d != nil && d.parent != nil && len(scopes) < mostSteps; d = d.first().parent {
		scopes = append(scopes, d)
	}
	return scopes
}

// FullName has the names of the scopes around it, as in "app::K::count".
func (d *Declaration) FullName() string {
	var names []string
	for _, s := range slices.Backward(d.outwards()) {
		if name := s.first().name; s.Tag == dwarf.TagNamespace {
			names = append(names, cmp.Or(name, "(anonymous namespace)"))
		} else if name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, "::")
}

// IsIncomplete reports whether it is a class whose members and bases the unit leaves out.
func (d *Declaration) IsIncomplete() bool {
	return (d.Tag == dwarf.TagClassType || d.Tag == dwarf.TagStructureType) && d.first().isOnlyDeclared && d.isOnlyDeclared
}

// Constant returns an enumerator, or a variable whose value DWARF gives. It returns nil for anything else.
func (d *Declaration) Constant() *Variable {
	v, err := d.entry.Variable()
	if err != nil || v.Constant == nil {
		return nil
	}
	if d.Tag == dwarf.TagEnumerator {
		v.Type = d.parent.entry
	}
	return v
}

// Member returns what the scope itself declares or imports by a name, or nil.
func (d *Declaration) Member(name string) *Declaration {
	return d.member(name, map[*Declaration]bool{})
}

func (d *Declaration) member(name string, met map[*Declaration]bool) *Declaration {
	if d == nil || met[d] {
		return nil
	}
	met[d] = true
	var further []*Declaration
	for _, part := range d.chain() {
		for _, child := range part.children {
			target := child
			if child.Tag == dwarf.TagImportedDeclaration && child.target.declaration() != nil {
				target = child.target.declaration().first()
			}
			switch {
			case target.name == name:
				return target
			case child.isOpen:
				further = append(further, child)
			case child.Tag == dwarf.TagImportedModule:
				further = append(further, child.target.declaration())
			}
		}
	}
	for _, scope := range further {
		if found := scope.member(name, met); found != nil {
			return found
		}
	}
	return nil
}

// appendWithBases puts each class before its bases.
func (d *Declaration) appendWithBases(scopes []*Declaration) []*Declaration {
	for steps := 0; d != nil && d.Tag == dwarf.TagTypedef && steps < mostSteps; steps++ {
		d = d.target.declaration()
	}
	if d == nil || len(scopes) > mostDepth {
		return scopes
	}
	scopes = append(slices.DeleteFunc(scopes, func(s *Declaration) bool { return s == d }), d)
	for _, part := range d.chain() {
		for _, child := range part.children {
			if child.Tag == dwarf.TagInheritance && !d.isOpen {
				d.isOpen = true // against a cycle in damaged DWARF
				scopes = child.target.declaration().appendWithBases(scopes)
				d.isOpen = false
			}
		}
	}
	return scopes
}

// ScopesAt returns where a name is looked for before the global scope, in order. The level is as in VariablesAt.
func (f *Function) ScopesAt(address uint64, level int) (scopes []*Declaration) {
	calls := []Entry{f.entry}
	for _, call := f.root.descend(address); call != nil; _, call = call.descend(address) {
		calls = append(calls, call.origin)
	}
	if level >= len(calls) {
		return nil
	}
	for _, d := range calls[len(calls)-1-level].declaration().outwards() {
		scopes = d.appendWithBases(scopes)
	}
	return scopes
}
