package codemap

import (
	"cmp"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

// FunctionEntry is where DWARF describes a function.
type FunctionEntry struct {
	Unit   *dwarf.Unit  // which may be a skeleton
	Offset dwarf.Offset // in Unit, or in the split unit that it stands for
	// Start is the function's entry point, and Body where its second row of the line table starts, which ends the prologue.
	Start, Body uint64
}

// FunctionEntry returns the entry of the outermost frame at an address. If there is none, it fails with dwarf.ErrNoDebugInfo.
func (m *Map) FunctionEntry(address uint64) (FunctionEntry, error) {
	if _, err := m.Program.DWARF(); err != nil {
		return FunctionEntry{}, err
	}
	address = m.File.CodeAddress(address)
	var problem error
	for t := range m.dwarf.tablesAt(address, withScopes) {
		problem = cmp.Or(problem, t.err)
		if function := t.functions.first(address); function != nil && t.err == nil {
			s := &t.scopes[function.item]
			if s.count == 0 { // it was made up from a symbol
				continue
			}
			code := t.rangesOf(s)[0]
			return FunctionEntry{t.unit, s.entry, code.Low, t.secondRow(code)}, nil
		}
	}
	return FunctionEntry{}, cmp.Or(problem, dwarf.ErrNoDebugInfo)
}

// secondRow passes over rows that have no line. For code with a single row it gives the start.
func (t *unitTable) secondRow(code dwarf.Range) uint64 {
	for _, row := range t.rows[t.rowIndex(code.Low)+1:] {
		if row.Address >= code.High {
			break
		}
		if row.Line != 0 {
			return row.Address
		}
	}
	return code.Low
}
