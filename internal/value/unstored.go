package value

import (
	"cmp"
	"maps"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
)

// unstored is what DWARF says of one name in classes, beyond the members that their types have.
type unstored struct {
	declaring    map[string]bool   // the classes in which it is a static member, a method, a type or an enumerator
	using        map[string]string // by a class with a using-declaration of it, the class whose member that is
	recordsUsing bool              // the compiler is one that writes those
}

// lookUp reads all of a module's DWARF, once for each name.
func (m *module) lookUp(name string) *unstored {
	if found := m.unstored[name]; found != nil {
		return found
	}
	found := &unstored{declaring: map[string]bool{}, using: map[string]string{}}
	m.unstored[name] = found
	table, _ := m.symbols() // which came before its types
	debug, err := table.program.DWARF()
	if err != nil {
		return found
	}
	units := make([]*classScan, len(debug.Data.Units))
	_ = parallel.EachWith(len(units), newClassCursor, func(c *dwarf.Cursor, i int) error {
		units[i] = newClassScan(name)
		units[i].read(c, debug.Data.Units[i])
		return nil
	})
	whole := newClassScan(name)
	for _, u := range units {
		whole.add(u)
	}
	for _, member := range whole.unstored {
		found.declaring[whole.nameOf(member)] = true
	}
	for _, u := range whole.usings {
		if owner, isOfName := whole.owners[cmp.Or(whole.definitions[u.target], u.target)]; isOfName {
			found.using[whole.nameOf(u.class)] = whole.nameOf(owner)
		}
	}
	found.recordsUsing = whole.byGCC && !whole.byOthers
	return found
}

// The attributes that are read after nameField, in the order of newClassCursor.
const (
	declarationField = nameField + 1 + iota
	enumClassField
	importField
	specificationField
	signatureField
	producerField
	languageField
)

func newClassCursor() *dwarf.Cursor {
	const attrEnumClass dwarf.Attr = 0x6d
	return dwarf.NewCursor(dwarf.AttrName, dwarf.AttrDeclaration, attrEnumClass, dwarf.AttrImport,
		dwarf.AttrSpecification, dwarf.AttrSignature, dwarf.AttrProducer, dwarf.AttrLanguage)
}

// enclosing is a namespace or class.
type enclosing struct {
	name    string // with those around it
	isClass bool
	depth   int
	// entry is its own, or that in a type unit for which it stands. GCC puts such a stub outside its namespace.
	entry dwarf.Offset
}

// using is a using-declaration in a class.
type using struct {
	class  enclosing
	target dwarf.Offset
}

// classScan gathers what some units say of one name. References are followed afterwards, since they may cross units.
type classScan struct {
	name            string
	owners          map[dwarf.Offset]enclosing    // by each member of that name
	unstored        []enclosing                   // the owners of those that objects do not store
	usings          []using                       // of any name
	definitions     map[dwarf.Offset]dwarf.Offset // from those of static members to their declarations
	typeUnits       map[dwarf.Offset]string       // the names of the classes that those define
	byGCC, byOthers bool
}

func newClassScan(name string) *classScan {
	return &classScan{
		name: name, owners: map[dwarf.Offset]enclosing{},
		definitions: map[dwarf.Offset]dwarf.Offset{}, typeUnits: map[dwarf.Offset]string{},
	}
}

func (s *classScan) add(other *classScan) {
	maps.Copy(s.owners, other.owners)
	maps.Copy(s.definitions, other.definitions)
	maps.Copy(s.typeUnits, other.typeUnits)
	s.unstored, s.usings = append(s.unstored, other.unstored...), append(s.usings, other.usings...)
	s.byGCC, s.byOthers = s.byGCC || other.byGCC, s.byOthers || other.byOthers
}

func (s *classScan) nameOf(class enclosing) string {
	return strings.Clone(cmp.Or(s.typeUnits[class.entry], class.name))
}

// read passes over what cannot be read.
func (s *classScan) read(c *dwarf.Cursor, u *dwarf.Unit) {
	c.Start(u)
	if !c.Next() {
		return
	}
	c.Decode()
	if code, _ := c.Const(languageField); dwarf.Language(code).IsCPlusPlus() && c.Has(producerField) {
		s.byGCC = strings.HasPrefix(c.String(producerField), "GNU ")
		s.byOthers = !s.byGCC
	}
	around := []enclosing{{depth: -1}}
	declared := map[dwarf.Offset]enclosing{} // the classes that may be defined outside their scope
	for c.Next() {
		for around[len(around)-1].depth >= c.Depth {
			around = around[:len(around)-1]
		}
		outer := around[len(around)-1]
		switch c.Tag {
		case dwarf.TagNamespace, dwarf.TagStructureType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
			c.Decode()
			inner := enclosingAt(c, outer, declared)
			if u.DefinesType() && !c.Has(signatureField) {
				s.typeUnits[inner.entry] = inner.name
			}
			around = append(around, inner)
			s.noteMember(c, outer)
		case dwarf.TagImportedDeclaration:
			c.Decode()
			if target, ok := c.Ref(importField); ok && outer.isClass {
				s.usings = append(s.usings, using{outer, target})
			}
		case dwarf.TagVariable, dwarf.TagMember, dwarf.TagSubprogram, dwarf.TagEnumerator, dwarf.TagTypedef:
			if c.Depth == outer.depth+1 || c.Depth == 1 { // not in a function
				c.Decode()
				s.noteMember(c, outer)
			}
		}
	}
}

// enclosingAt describes the scope of the current entry's children.
func enclosingAt(c *dwarf.Cursor, outer enclosing, declared map[dwarf.Offset]enclosing) enclosing {
	own, isClass := c.String(nameField), c.Tag != dwarf.TagNamespace
	inner := enclosing{name: cmp.Or(own, "(anonymous namespace)"), isClass: isClass, entry: c.Offset()}
	declaration, _ := c.Ref(specificationField)
	earlier, isDeclared := declared[declaration]
	definition, isStub := c.Ref(signatureField)
	switch {
	case isDeclared:
		inner.name, inner.isClass = earlier.name, earlier.isClass
	case c.Tag == dwarf.TagEnumerationType && !c.Flag(enumClassField), isClass && own == "" && !isStub:
		inner = outer // its members are those of the scope around it
	case outer.name != "":
		inner.name = outer.name + "::" + inner.name
	}
	if isStub {
		inner.entry = definition
	}
	inner.depth = c.Depth
	if c.Flag(declarationField) {
		declared[c.Offset()] = inner
	}
	return inner
}

func (s *classScan) noteMember(c *dwarf.Cursor, outer enclosing) {
	if declaration, ok := c.Ref(specificationField); ok {
		if _, isOfName := s.owners[declaration]; isOfName || c.Tag == dwarf.TagVariable {
			s.definitions[c.Offset()] = declaration
		}
		return
	}
	if !outer.isClass || c.String(nameField) != s.name {
		return
	}
	s.owners[c.Offset()] = outer
	if c.Tag != dwarf.TagMember || c.Flag(declarationField) {
		s.unstored = append(s.unstored, outer)
	}
}
