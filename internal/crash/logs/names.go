package logs

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/symname"
)

// akin returns the symbols that a tool may have meant by name.
func (m *module) akin(name string) []codemap.Symbol {
	if m.stems == nil {
		m.stems = map[string][]codemap.Symbol{}
		for _, s := range m.AllSymbols() {
			if key := symname.Shortest(s.Name); key != s.Name {
				m.stems[key] = append(m.stems[key], s)
			}
		}
	}
	key := symname.Shortest(name)
	return slices.Concat(m.Symbols(name), m.Symbols(key), m.stems[key])
}

// named returns the symbols of exactly that name, mangled or not.
func (m *module) named(name string) []codemap.Symbol {
	if symbols := m.Symbols(name); len(symbols) > 0 {
		return symbols
	}
	if labels := m.Labels(name); len(labels) > 0 {
		return labels
	}
	// Demanglers differ in their spaces.
	squeezed := strings.ReplaceAll(name, " ", "")
	return slices.DeleteFunc(m.akin(name), func(s codemap.Symbol) bool {
		plain := symname.Unversioned(s.Name)
		return strings.ReplaceAll(symname.Demangle(plain), " ", "") != squeezed
	})
}
