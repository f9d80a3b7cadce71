package program

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
)

// Build is what a linked program tells of how its source functions became code.
type Build struct {
	// LinkerMayFold is clear only where GCC and GNU ld, which folds nothing, are known to have made it all.
	LinkerMayFold bool
	// Definitions are the functions that the debug information defines, by link name.
	Definitions map[string]Definition
}

// Definition is a function of the source.
type Definition struct {
	// IsBodiless says that it was neither compiled nor inlined, as when GCC folds it into another.
	IsBodiless bool
	// Lookalikes are the bodiless functions of its unit that have the same prototype, and variables of the same types.
	Lookalikes []string
}

// Build returns what the program says of its making. Debug information that
// cannot be read is passed over, which leaves more names counted as twins.
func (p *Program) Build() *Build { return p.build() }

func (p *Program) readBuild() *Build {
	b := &Build{LinkerMayFold: !p.IsAllGNU(), Definitions: map[string]Definition{}}
	debug, err := p.DWARF()
	if err != nil {
		return b
	}
	units := make([][]subprogram, len(debug.Data.Units))
	_ = parallel.EachWith(len(units), newCursor, func(c *dwarf.Cursor, i int) error {
		units[i] = readSubprograms(c, debug.Data.Units[i])
		return nil
	})
	for _, unit := range units {
		define(b.Definitions, unit)
	}
	return b
}

// subprogram is a function that a unit defines.
type subprogram struct {
	name                 string
	prototype, variables []dwarf.Offset // their types
	isBodiless           bool
}

func define(definitions map[string]Definition, unit []subprogram) {
	shapes := shapesOf(unit)
	bodiless := map[string][]string{} // by shape
	for i, s := range unit {
		if s.isBodiless {
			bodiless[shapes[i]] = append(bodiless[shapes[i]], s.name)
		}
	}
	for i, s := range unit {
		d := definitions[s.name]
		if s.isBodiless {
			d.IsBodiless = true
		} else {
			d.Lookalikes = append(d.Lookalikes, bodiless[shapes[i]]...)
		}
		definitions[s.name] = d
	}
}

// shapesOf returns a text for each function, which twins are likely to share. The types
// that only one variable has count as alike, since each array of variable length has its own.
func shapesOf(unit []subprogram) []string {
	shapes := make([]string, len(unit))
	uses := map[dwarf.Offset]int{}
	for _, s := range unit {
		for _, t := range s.variables {
			uses[t]++
		}
	}
	for i, s := range unit {
		shape := fmt.Append(nil, s.prototype)
		for _, t := range s.variables {
			if uses[t] == 1 {
				t = 0
			}
			shape = fmt.Append(shape, " ", t)
		}
		shapes[i] = string(shape)
	}
	return shapes
}

// The attributes that are read, in the order of newCursor.
const (
	nameField dwarf.Field = iota
	linkageField
	specificationField
	originField
	declarationField
	inlineField
	lowPCField
	rangesField
	typeField
	languageField
)

func newCursor() *dwarf.Cursor {
	return dwarf.NewCursor(dwarf.AttrName, dwarf.AttrLinkageName, dwarf.AttrSpecification, dwarf.AttrAbstractOrigin,
		dwarf.AttrDeclaration, dwarf.AttrInline, dwarf.AttrLowPC, dwarf.AttrRanges, dwarf.AttrType, dwarf.AttrLanguage)
}

func hasCode(c *dwarf.Cursor) bool { return c.Has(lowPCField) || c.Has(rangesField) }

func readSubprograms(c *dwarf.Cursor, u *dwarf.Unit) (found []subprogram) {
	c.Start(u)
	if !c.Next() {
		return nil
	}
	c.Decode()
	language, _ := c.Const(languageField)
	if dwarf.Language(language).IsAssembly() { // an assembler describes aliases like any other symbol
		return nil
	}
	// With LTO, the units that have the names have no code at all.
	unitHasCode := hasCode(c)
	declared := map[dwarf.Offset]string{}
	depth := -1 // of the last of found, while the cursor is inside it
	for c.Next() {
		if c.Depth <= depth {
			depth = -1
		}
		switch {
		case c.Tag == dwarf.TagSubprogram && !c.Has(originField):
			c.Decode()
			specification, _ := c.Ref(specificationField)
			name := cmp.Or(c.String(linkageField), declared[specification], c.String(nameField))
			if c.Flag(declarationField) {
				declared[c.Offset()] = name
			} else if name != "" {
				isBodiless := unitHasCode && !hasCode(c) && !c.Has(inlineField)
				found = append(found, subprogram{name: strings.Clone(name), prototype: []dwarf.Offset{typeOf(c)}, isBodiless: isBodiless})
				depth = c.Depth
			}
		case depth < 0 || c.Has(originField):
		case c.Tag == dwarf.TagFormalParameter && c.Depth == depth+1:
			c.Decode()
			last := &found[len(found)-1]
			last.prototype = append(last.prototype, typeOf(c))
		case c.Tag == dwarf.TagVariable && c.Has(nameField):
			c.Decode()
			last := &found[len(found)-1]
			last.variables = append(last.variables, typeOf(c))
		}
	}
	return found
}

func typeOf(c *dwarf.Cursor) dwarf.Offset {
	offset, _ := c.Ref(typeField)
	return offset
}
