package logs

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// candidatesFor returns the symbols that a tool may have meant by name.
func (m *module) candidatesFor(name string) []program.Symbol {
	if m.stems == nil {
		m.stems = map[string][]program.Symbol{}
		for _, s := range m.Symbols().Code() {
			if key := symname.Shortest(s.Name); key != s.Name {
				m.stems[key] = append(m.stems[key], s)
			}
		}
	}
	key := symname.Shortest(name)
	return slices.Concat(m.Symbols().CodeNamed(name), m.Symbols().CodeNamed(key), m.stems[key])
}

// named returns the symbols of exactly that name, mangled or not.
func (m *module) named(name string) []program.Symbol {
	if symbols := m.Symbols().CodeNamed(name); len(symbols) > 0 {
		return symbols
	}
	if labels := m.Symbols().CodeLabelsNamed(name); len(labels) > 0 {
		return labels
	}
	// Demanglers differ in their spaces.
	squeezed := strings.ReplaceAll(name, " ", "")
	return slices.DeleteFunc(m.candidatesFor(name), func(s program.Symbol) bool {
		plain := symname.Unversioned(s.Name)
		return strings.ReplaceAll(symname.Demangle(plain), " ", "") != squeezed
	})
}
