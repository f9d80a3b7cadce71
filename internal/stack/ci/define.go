package ci

import "github.com/innards-dev/innards/internal/stack/graph"

// A title "a.c:f" is a static, a weak function or a COMDAT copy, and a call to it from
// a.c may reach that body or another unit's. This file finds each name's definitions and
// decides, as far as the symbol tables tell, which of them the link kept.

// definition is a name that an object defines.
type definition struct {
	name string
	// body has the code: the definition itself, another for an alias, or nil if no graph has it.
	body         *definition
	namesake     *definition // the next that is not local
	binding      binding
	optional     bool // in an archive
	isOverridden bool // by a namesake
	aliased      bool // so the code is used even if the name is overridden
	// mayResolve says that the body has an alias, and no symbol tells that from an IFUNC whose resolver it is.
	mayResolve bool
	id         graph.ID
}

// location is where a symbol table puts some code.
type location struct {
	table   *Symbols
	address uint64
}

func (l *linker) defineBodies(s *scope) {
	for i := range s.unit.bodies {
		title := s.unit.bodies[i].title
		name, prefixed := s.linkName(title)
		d := &s.bodies[i]
		*d = definition{name: name, body: d, optional: s.optional(), id: graph.NoFunction}
		if prefixed {
			d.binding = l.bindingOf(s, name)
			s.own[s.ownKey(title, name)] = d
		}
		for _, object := range s.objects {
			if symbol := s.symbolOf(d, object.Symbols); symbol != nil {
				l.code[location{object.Symbols, symbol.address}] = d
			}
		}
		l.publish(d)
		if extras := s.unit.bodies[i].nodeExtras; extras != nil && !s.written() {
			for _, alias := range extras.aliases {
				l.defineAlias(&definition{name: alias, body: d, binding: d.binding})
			}
		}
	}
}

func (l *linker) publish(d *definition) {
	if d.binding == local {
		return
	}
	d.namesake = l.globals[d.name]
	if d.namesake != nil && d.namesake.namesake == nil {
		l.multiplyDefined = append(l.multiplyDefined, d.name)
	}
	l.globals[d.name] = d
}

func (s *scope) symbolOf(d *definition, table *Symbols) *symbol {
	if d.binding == local {
		symbol, _ := table.local(s.title, d.name)
		return symbol
	}
	return table.global(d.name)
}

// bindingOf tells a static from a weak function.
func (l *linker) bindingOf(s *scope, name string) binding {
	if s.written() {
		return local
	}
	for _, table := range [...]*Symbols{s.symbols(), l.program} {
		_, isLocal := table.local(s.title, name)
		isGlobal := table.global(name) != nil
		switch {
		case isLocal && (!isGlobal || l.sources[baseName(s.title)] == 1):
			return local
		case isGlobal && !isLocal && table.lists(s.title):
			return weak
		}
	}
	return guessBinding(name, s.title)
}

// defineSymbols adds the names that an object defines and its graphs do not: aliases, and assembly.
func (l *linker) defineSymbols(f *File) {
	if f.Symbols == nil {
		return
	}
	for _, symbol := range f.Symbols.list {
		body := l.code[location{f.Symbols, symbol.address}]
		if symbol.resolver {
			body = nil
		}
		if symbol.binding == local || (body != nil && body.name == symbol.name) {
			continue
		}
		l.defineAlias(&definition{name: symbol.name, body: body, binding: symbol.binding, optional: f.InArchive})
	}
}

func (l *linker) defineAlias(d *definition) {
	if d.body != nil {
		d.body.aliased = true
		l.aliases = append(l.aliases, d)
	}
	l.publish(d)
}

// choose marks the definitions of a name that the link cannot have kept.
func (l *linker) choose(name string) {
	strongWon, weakWon := false, false
	if symbol := l.program.global(name); symbol != nil && symbol.binding != local {
		strongWon, weakWon = symbol.binding == strong, symbol.binding == weak
	}
	anyWeak := false
	for d := l.globals[name]; d != nil; d = d.namesake {
		anyWeak = anyWeak || d.binding != strong
		strongWon = strongWon || (d.binding == strong && !d.optional && !weakWon)
	}
	for d := l.globals[name]; d != nil; d = d.namesake {
		if d.binding == strong {
			d.isOverridden = weakWon && anyWeak
		} else {
			d.isOverridden = strongWon
		}
	}
}

// needed reports whether some call may reach the body. One that may be a static always is.
func (d *definition) needed() bool { return !d.isOverridden || d.aliased || d.binding == localOrWeak }
