package logs

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

func sourceName(f codemap.Frame) string {
	if f.Ada {
		return symname.DemangleAda(f.Name)
	}
	return symname.Demangle(f.Name)
}

// stem reduces a function's name to what all tools agree on. It drops the return
// type, template arguments, parameters, and the suffix of a clone or a version.
func stem(name string) string {
	name, _, _ = strings.Cut(name, "@")
	name = strings.ReplaceAll(symname.Demangle(name), "(anonymous namespace)", "")
	var kept []byte
	depth := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<' || c == '[':
			depth++
		case c == '>' || c == ']':
			depth = max(depth-1, 0)
		case depth > 0:
		case c == '(' || (c == '.' && len(kept) > 0):
			return lastWord(strings.TrimSpace(string(kept)))
		default:
			kept = append(kept, c)
		}
	}
	return lastWord(strings.TrimSpace(string(kept)))
}

// candidatesFor returns the symbols that a tool may have meant by name.
func (m *module) candidatesFor(name string) []program.Symbol {
	if m.stems == nil {
		m.stems = map[string][]program.Symbol{}
		for _, s := range m.Symbols().Code() {
			if key := stem(s.Name); key != s.Name {
				m.stems[key] = append(m.stems[key], s)
			}
		}
	}
	key := stem(name)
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
		plain, _, _ := strings.Cut(s.Name, "@")
		return strings.ReplaceAll(symname.Demangle(plain), " ", "") != squeezed
	})
}
