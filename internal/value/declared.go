package value

import (
	"cmp"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
)

// After link-time optimization the symbol table no longer says where a static is from, and a number
// in its name may only set it apart from a namesake. DWARF still knows:
//
//	count     ld-temp.o     count in a.c
//	count.1   ld-temp.o     count in b.c, and not a static in a function, as gcc's count.1 would be

// declaration is where the source has a variable.
type declaration struct {
	file         string
	isInFunction bool
}

// declaration returns that of a local symbol whose file is not a source.
func (s *symbol) declaration() (_ declaration, found bool) {
	if !s.isLocal() || (s.File != "" && s.File != "<artificial>" && !strings.HasSuffix(s.File, ".o")) {
		return declaration{}, false
	}
	d, found := s.module.declarations()[s.Address]
	return d, found
}

// The attributes that are read, in the order of newVariableCursor.
const (
	nameField dwarf.Field = iota
	locationField
	originField
)

func newVariableCursor() *dwarf.Cursor {
	return dwarf.NewCursor(dwarf.AttrName, dwarf.AttrLocation, dwarf.AttrAbstractOrigin)
}

// variable is an entry of DWARF. With gcc, that which has the address refers to one in the unit of the source.
type variable struct {
	declaration
	offset, origin dwarf.Offset
	addresses      []uint64
}

// readDeclarations lists the static variables by address, and passes over what cannot be read.
func (m *module) readDeclarations() map[uint64]declaration {
	table, _ := m.symbols() // which came before any symbol
	debug, err := table.program.DWARF()
	if err != nil {
		return nil
	}
	units := make([][]variable, len(debug.Data.Units))
	_ = parallel.EachWith(len(units), newVariableCursor, func(c *dwarf.Cursor, i int) error {
		units[i] = readVariables(c, debug.Data.Units[i])
		return nil
	})
	byOffset, byAddress := map[dwarf.Offset]declaration{}, map[uint64]declaration{}
	for _, unit := range units {
		for _, v := range unit {
			byOffset[v.offset] = v.declaration
		}
	}
	for _, unit := range units {
		for _, v := range unit {
			for _, address := range v.addresses {
				byAddress[address] = cmp.Or(byOffset[v.origin], v.declaration)
			}
		}
	}
	return byAddress
}

func readVariables(c *dwarf.Cursor, u *dwarf.Unit) (found []variable) {
	c.Start(u)
	if !c.Next() {
		return nil
	}
	c.Decode()
	file, functionDepth := c.String(nameField), -1
	for c.Next() {
		if c.Depth <= functionDepth {
			functionDepth = -1
		}
		if c.Tag == dwarf.TagSubprogram && functionDepth < 0 {
			functionDepth = c.Depth
		}
		if c.Tag != dwarf.TagVariable {
			continue
		}
		c.Decode()
		v := variable{declaration: declaration{file, functionDepth >= 0}, offset: c.Offset()}
		v.origin, _ = c.Ref(originField)
		for _, p := range c.StaticPieces(locationField) {
			v.addresses = append(v.addresses, p.Address)
		}
		if v.addresses != nil || (v.origin == 0 && !c.Has(locationField)) {
			found = append(found, v)
		}
	}
	return found
}
