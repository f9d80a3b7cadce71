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

// Symbols returns the code symbols of a name.
func (m *Map) Symbols(name string) program.List { return m.symbols().CodeNamed(name) }

// AllSymbols returns every code symbol.
func (m *Map) AllSymbols() program.List { return m.symbols().Code() }

// Labels returns the code symbols of a name that have no size, such as the _start of musl, which has no type either.
func (m *Map) Labels(name string) program.List {
	return slices.DeleteFunc(slices.Clone(m.sizeless()), func(s program.Symbol) bool { return s.Name != name })
}

// findSizeless lists the code symbols of no size, in order of address.
func (m *Map) findSizeless() program.List {
	symbols := m.symbols()
	all := slices.Concat(symbols.Functions(), symbols.IFUNCs(), symbols.Labels())
	return program.Sorted(slices.DeleteFunc(all, func(s program.Symbol) bool { return !s.InCode || s.Size > 0 }))
}

// Symbol is a named piece of code.
type Symbol = program.Symbol
