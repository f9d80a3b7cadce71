package value

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// symbolize names what the pointers in v point at, and marks the objects that may be incomplete.
func (s *scope) symbolize(v *Value) {
	for _, parts := range [][]Value{v.Members, v.Elements} {
		for i := range parts {
			s.symbolize(&parts[i])
		}
	}
	if v.Target != nil {
		s.symbolize(v.Target)
	}
	v.DynamicType = s.dynamicType(v.vtable)
	if m := s.moduleOf(v.class.graph); v.class.graph != nil && v.Cut == "" && m != nil {
		if all, err := subobjectsOf(v.class, asDeclared); err == nil && m.mayHideVirtualBases(all) && hasRoomAtEnd(all) {
			v.Cut = "padding, or virtual bases, which CTF does not hold"
		}
	}
	address := s.target.StripTag(v.target)
	m := s.modules[s.target.ModuleAt(address)]
	if m == nil || address == 0 {
		return
	}
	v.Label = m.nameAt(address - m.Bias)
	if v.String == nil && s.target.Board == nil { // firmware is at the addresses of its file
		v.Label = cmp.Or(v.Label, m.Name+"+"+hex(address-m.Bias))
	}
}

// nameAt returns "name" or "name+8" for a link-time address, or "" if it is in no symbol.
func (m *module) nameAt(address uint64) string {
	table, err := m.addresses()
	if err != nil {
		return ""
	}
	s := table.variableAt(address)
	if s == nil {
		address = table.program.File.CodeAddress(address)
		function, isNamed := table.CodeAt(address)
		if !isNamed {
			m.warnOfRefusedDebugFile(table)
			return ""
		}
		s = &function
	}
	name := strings.Clone(symname.Demangle(symname.Unversioned(s.Name))) // a Value outlives the file
	if address == s.Address {
		return name
	}
	return fmt.Sprintf("%s+%d", name, address-s.Address)
}

// variableAt returns the variable that holds an address, or nil. One of no size has its first
// byte alone, unless it is in code, where a function is the better name.
func (t *symbolTable) variableAt(address uint64) *program.Symbol {
	object := t.Objects().Around(address)
	if object != nil && object.Address == address {
		return object
	}
	if markers := t.Markers().At(address); len(markers) > 0 && !markers[0].InCode {
		return &markers[0]
	}
	return object
}
