package codemap

import (
	"slices"

	"github.com/innards-dev/innards/internal/program"
)

// readSymbols goes on with those that could be read.
func (m *Map) readSymbols() *program.Symbols {
	symbols, err := m.Program.Symbols()
	if err != nil {
		m.log.Warn(err)
	}
	return symbols
}

// SymbolAt returns the symbol whose code holds an address, which may have Thumb's bit.
func (m *Map) SymbolAt(address uint64) (program.Symbol, bool) {
	return m.symbols().CodeAt(m.File.CodeAddress(address))
}

// Symbols returns those of the Program that could be read, and warns once of any damage.
func (m *Map) Symbols() *program.Symbols { return m.symbols() }

// findSizeless lists the code symbols of no size, in order of address.
func (m *Map) findSizeless() program.List {
	symbols := m.symbols()
	all := slices.Concat(symbols.Functions(), symbols.IFUNCs(), symbols.CodeLabels())
	return program.Sorted(slices.DeleteFunc(all, func(s program.Symbol) bool { return !s.InCode || s.Size > 0 }))
}
