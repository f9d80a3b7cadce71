package ci

import (
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// From version 15, GCC writes an alias as a node with the shape of a triangle, and an edge to
// what it names. It writes an IFUNC in the same way, with an edge to the resolver.

// alias is another name for a function of its unit. Both are titles.
type alias struct{ title, target string }

// defineAliases adds a unit's aliases. One that is left out is resolved as though it had no node.
func (l *linker) defineAliases(s *scope) {
	if len(s.aliases) == 0 {
		return
	}
	bodies := make(map[string]*definition, len(s.bodies))
	for i := range s.bodies {
		bodies[s.unit.bodies[i].title] = &s.bodies[i]
	}
	for _, a := range s.aliases {
		body := bodies[a.target]
		if body == nil || strings.HasSuffix(body.name, ".resolver") {
			continue
		}
		name, prefixed := s.linkName(a.title)
		d := &definition{name: name, body: body, optional: s.optional(), id: graph.NoFunction}
		if prefixed {
			d.binding = l.bindingOf(s, name)
		}
		symbol := s.symbolOf(d, s.symbols())
		if symbol == nil {
			symbol = s.symbolOf(d, l.program)
		}
		if symbol != nil && symbol.resolver {
			continue
		}
		if base, _ := baseVariant(name); symbol == nil && base != body.name {
			body.mayResolve = true
		}
		if prefixed {
			s.own[name] = d
		}
		bodies[a.title] = body
		l.defineAlias(d)
	}
}
