package codemap

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// A linker may drop the symbol of a function that it folds: gold does so for statics, and mold with --gc-sections for all.
// mold and lld also wipe its address in .debug_info. But all three point its lines at the code that was kept:
//
//	symbols        .debug_info                      .debug_line
//	16f0 credit    credit  line 2  at 16f0, 12 B    16f0 line 2 ...
//	               debit   line 3  at 0,    12 B    16f0 line 3 ...
//	               unused  line 5  at 0,    12 B       0 line 5 ...
//
// The second sequence at 16f0 shows a twin. Of the wiped functions of that size, debit is declared last before its first line.

// body is a function of the source that has lines at some address.
type body struct {
	name      string // empty if the unit does not describe it
	file      string
	line      uint32
	table     *unitTable
	hasSymbol bool
	rows      [][]dwarf.Row // the sequences that may be its own
}

// sourceAt returns the function's own line at an address, if all its sequences agree and it is not that of an inlined call.
func (b body) sourceAt(address uint64) (at source, found bool) {
	for i, rows := range b.rows {
		next := (&unitTable{rows: rows}).sourceAt(address)
		if i > 0 && (next.file != at.file || next.line != at.line) {
			return source{}, false
		}
		at = next
	}
	return at, b.rows != nil && at.file != dwarf.EndOfSequence && at.line >= b.line && b.table.path(at.file) == b.file
}

// mayHideTwins spares the search where the symbols at an address tell all: lld keeps them, unless it is told to drop every static.
func (m *Map) mayHideTwins(symbols program.List) bool {
	if m.dwarf == nil {
		return false
	}
	for i := 1; i < len(symbols); i++ {
		if slices.ContainsFunc(symbols[:i], func(s program.Symbol) bool { return s.Name == symbols[i].Name }) {
			return true // only lines tell two statics of one name from two copies of one
		}
	}
	return m.dropsSymbols()
}

func (m *Map) findDropsSymbols() bool {
	hasFile := func(s program.Symbol) bool { return s.File != "" }
	return m.Program.HasFoldingLinker() && (!m.Program.IsLinkedByLLD() || !slices.ContainsFunc(m.symbols().Functions(), hasFile))
}

// hiddenBodiesAt is bodiesAt where that may tell of more functions than the symbols do.
func (m *Map) hiddenBodiesAt(symbol program.Symbol) []body {
	if !m.mayHideTwins(m.symbols().Functions().At(symbol.Address)) {
		return nil
	}
	return m.bodiesAt(symbol)
}

// bodiesAt returns the functions whose lines are at a symbol, or nil unless there are several.
func (m *Map) bodiesAt(symbol program.Symbol) []body {
	if known, isKnown := m.bodies.Load(symbol.Address); isKnown {
		return known.([]body)
	}
	bodies := m.findBodies(symbol)
	nameBodies(bodies, m.symbols().Functions().At(symbol.Address))
	m.bodies.Store(symbol.Address, bodies)
	return bodies
}

func (m *Map) findBodies(symbol program.Symbol) (bodies []body) {
	code := dwarf.Range{Low: symbol.Address, High: symbol.Address + symbol.Size}
	if m.dwarf.sharedStarts(code.Low) == nil && m.dwarf.sharedStarts(code.High-1) == nil {
		return nil
	}
	t, inside := m.tableOf(symbol)
	if function := t.functions.first(inside); function != nil {
		code = dwarf.Range{Low: function.low, High: function.high}
	}
	starts := m.dwarf.sharedStarts(code.Low)
	if starts == nil || t.assembly {
		return nil
	}
	for _, unit := range m.dwarf.unitsOf(starts) {
		earlier := bodies
		for _, b := range m.dwarf.table(unit, withDiscarded).bodiesOf(code) {
			if !slices.ContainsFunc(earlier, b.isCopyOf) {
				bodies = append(bodies, b)
			}
		}
	}
	if len(bodies) < 2 {
		return nil
	}
	return bodies
}

// isCopyOf reports whether two units have compiled one function, as they do those of a header.
func (b body) isCopyOf(other body) bool {
	isGlobal := strings.HasPrefix(b.name, "_Z") && !strings.HasPrefix(b.name, "_ZL") && !strings.Contains(b.name, "_GLOBAL__N")
	if isGlobal && isRespelling(b.name, other.name) {
		return true
	}
	return b.line == other.line && path.Base(b.file) == path.Base(other.file) && (b.name == other.name || b.name == "" || other.name == "")
}

// bodiesOf returns a function for each of the unit's sequences over some code, or several if they cannot be told apart.
func (t *unitTable) bodiesOf(code dwarf.Range) (bodies []body) {
	var all []body
	for found := range t.shared.places.holding(code.Low) {
		s := t.shared.sequences[found.item]
		b := body{file: t.path(s.opening.File), line: s.opening.Line, table: t, rows: [][]dwarf.Row{s.rows}}
		if s.rows[0].Address < code.Low { // the section has several functions
			at := (&unitTable{rows: s.rows}).sourceAt(code.Low)
			b.file, b.line = t.path(at.file), at.line
		}
		all = append(all, b)
	}
	var wiped []*scope
	live := t.shared.scopes[code.Low]
	if len(all) > len(live) {
		wiped = t.wipedLike(code)
	}
	taken := map[*scope]bool{}
	for _, b := range all {
		alike := slices.DeleteFunc(slices.Clone(all), func(other body) bool { return other.line != b.line })
		functions := declaredLast(live, b.line)
		if others := declaredLast(slices.Concat(live, wiped), b.line); len(functions) < len(alike) || others[0].call.line > functions[0].call.line {
			functions = others
		}
		b.rows = nil
		for _, other := range alike {
			b.rows = append(b.rows, other.rows...)
		}
		if len(functions) == 0 {
			bodies = append(bodies, b)
		}
		for _, f := range functions {
			b.name = f.name
			if !taken[f] {
				taken[f], bodies = true, append(bodies, b)
			}
		}
	}
	for _, f := range live {
		if !taken[f] && len(all) > 0 {
			bodies = append(bodies, body{name: f.name, file: all[0].file, line: f.call.line, table: t})
		}
	}
	return bodies
}

// wipedLike returns the functions that are nowhere, and have the size of some code or none.
func (t *unitTable) wipedLike(code dwarf.Range) (wiped []*scope) {
	for i := range t.scopes {
		if s := &t.scopes[i]; s.count == 0 || slices.Contains(t.rangesOf(s), dwarf.Range{High: code.High - code.Low}) {
			wiped = append(wiped, s)
		}
	}
	return wiped
}

// declaredLast returns the functions that are declared nearest before a line, and then those whose lines are not known.
func declaredLast(functions []*scope, line uint32) (found []*scope) {
	var nearest uint32
	for _, f := range functions {
		if f.call.line <= line {
			nearest = max(nearest, f.call.line)
		}
	}
	for _, f := range functions {
		if f.call.line == nearest || f.call.line == 0 {
			found = append(found, f)
		}
	}
	slices.SortStableFunc(found, func(a, b *scope) int { return cmp.Compare(b.call.line, a.call.line) })
	return found
}

// nameBodies gives each symbol to one body, the surest matches first. A body that is left with no name gets its place for one.
func nameBodies(bodies []body, symbols program.List) {
	symbols = slices.Clone(symbols)
	for _, matches := range [...]func(name, link string) bool{
		func(name, link string) bool { return isRespelling(symname.Stem(name), symname.Stem(link)) },
		IsNameOf,
		func(name, link string) bool {
			return strings.HasPrefix(link, "_Z") && !strings.HasPrefix(name, "_Z") && mayBeMangledAs(name, link)
		},
		func(name, _ string) bool { return name == "" },
	} {
		for i := range bodies {
			j := slices.IndexFunc(symbols, func(s program.Symbol) bool { return !bodies[i].hasSymbol && matches(bodies[i].name, s.Name) })
			if j >= 0 {
				bodies[i].name, bodies[i].hasSymbol = symbols[j].Name, true
				symbols = slices.Delete(symbols, j, j+1)
			}
		}
	}
	for i, b := range bodies {
		if b.name == "" {
			bodies[i].name = fmt.Sprintf("the function at %s:%d", path.Base(b.file), b.line)
		}
	}
}

// readDefinition is readScope for withDiscarded. It takes only functions, and puts the ranges of a discarded one at zero.
func (d *decoder) readDefinition() {
	c := d.cursor
	if c.Tag != dwarf.TagSubprogram || (!c.Has(fieldLowPC) && !c.Has(fieldRanges)) {
		return
	}
	c.Decode()
	s := scope{first: uint32(len(d.ranges)), isFunction: true}
	for _, r := range c.AppendRanges(nil) {
		r.Low = d.owner.File.CodeAddress(r.Low)
		if d.inCode(r) {
			d.ranges = append(d.ranges, r)
		} else if r.Low < r.High {
			d.ranges = append(d.ranges, dwarf.Range{High: r.High - r.Low})
		}
	}
	s.count = uint32(len(d.ranges)) - s.first
	if origin, more := d.readName(&s); more {
		d.unnamed = append(d.unnamed, unnamedScope{origin, uint32(len(d.scopes))})
	}
	d.scopes = append(d.scopes, s)
}

// readDefinitions is readScopes for withDiscarded.
func (d *decoder) readDefinitions(t *unitTable) {
	for d.cursor.Next() {
		d.readDefinition()
	}
	t.err = cmp.Or(d.cursor.Err(), d.nameScopes())
	if t.err == nil {
		t.scopes, t.ranges = slices.Clone(d.scopes), slices.Clone(d.ranges)
	}
}
