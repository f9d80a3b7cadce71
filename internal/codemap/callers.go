package codemap

import (
	"path"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/symname"
)

// Folding is what is known of which function was called, where several were folded into one.
// Both names are as in the source. If both are empty, it was the one that the frames name.
type Folding struct {
	Called string // the twin that was called in its place
	Rival  string // a twin that may have been
}

// Remark words a Rival, or returns "".
func (f Folding) Remark() string {
	if f.Rival == "" {
		return ""
	}
	return "this is also the code of " + f.Rival
}

// Caller is a call instruction. The zero Caller is an unknown one.
type Caller struct {
	Map     *Map
	Address uint64 // the last of the instruction
	// IsSettled says that its function is known to be the one that its frames name.
	IsSettled bool
}

// FoldingAt says whether an address, whose outermost frame is given, may be in a twin of that function.
// The debug information of an optimized caller names the function that its source calls.
func (m *Map) FoldingAt(address uint64, found Frame, from Caller) Folding {
	twins := m.Twins(address)
	source := func(link string) string { return symname.Source(symname.Origin(link), found.Ada) }
	if thunk := m.thunkInto(address, found); thunk != "" && source(thunk) != source(found.Name) {
		return Folding{Rival: source(thunk)}
	}
	if twins == nil {
		return Folding{}
	}
	if from.Map != nil && from.IsSettled {
		twins = meantBy(twins, from.Map.callSites().CalleeBefore(from.Address+1))
	}
	own := source(found.Name)
	isOwn := func(t Twin) bool { return source(t.Link) == own || IsNameOf(found.Name, t.Link) }
	rival := slices.IndexFunc(twins, func(t Twin) bool { return !isOwn(t) })
	switch {
	case rival >= 0 && len(twins) == 1:
		return Folding{Called: source(twins[rival].Link)}
	case rival >= 0:
		return Folding{Rival: source(twins[rival].Link)}
	}
	for _, t := range twins { // statics of one name
		if len(twins) > 1 && t.HasLines && path.Base(t.File) != path.Base(found.File) {
			if t.File == "" {
				return Folding{Rival: "another " + source(t.Link)}
			}
			return Folding{Rival: path.Base(t.File) + ":" + source(t.Link)}
		}
	}
	return Folding{}
}

// meantBy returns the twins that a call of a name in DWARF may mean, which is all of them if none has that name.
func meantBy(twins []Twin, callee string) []Twin {
	meant := slices.DeleteFunc(slices.Clone(twins), func(t Twin) bool { return !IsNameOf(callee, t.Link) })
	if len(meant) == 0 {
		return twins
	}
	return meant
}

// FramesOfTwin returns the frames that an address has in the twin that was Called, or nil if its lines are lost.
func (m *Map) FramesOfTwin(address uint64, f Folding, found []Frame) []Frame {
	symbol, isNamed := m.SymbolAt(address)
	if m.dwarf == nil || !isNamed || f.Called == "" {
		return nil
	}
	for t := range m.dwarf.tablesAt(address, withScopes) {
		functions := t.functionsFrom(symbol.Address)
		i := slices.IndexFunc(functions, func(s twinScope) bool { return symname.Source(symname.Origin(s.name), found[0].Ada) == f.Called })
		if i < 0 || (functions[i].index < 0 && len(found) > 1) { // nothing says what was inlined into it
			continue
		}
		own := unitTable{scopes: t.scopes, ranges: t.ranges, paths: t.paths, rows: t.rowsOf(functions, i, symbol.Address)}
		at := own.sourceAt(address)
		switch {
		case at.file == dwarf.EndOfSequence:
		case functions[i].index < 0:
			return []Frame{t.frame(functions[i].name, at)}
		default:
			own.functions.add(address, address+1, functions[i].index)
			own.functions.sort()
			return own.appendFrames(nil, address, m)
		}
	}
	for _, b := range m.bodiesAt(symbol) {
		at, isKnown := b.sourceAt(address)
		if isKnown && len(found) == 1 && symname.Source(symname.Origin(b.name), found[0].Ada) == f.Called {
			return []Frame{b.table.frame(b.name, at)}
		}
	}
	return nil
}

// twinScope is a function that may start at some address.
type twinScope struct {
	scope
	index int // in scopes, or -1 if the linker has wiped its address, as lld does
}

func (t *unitTable) functionsFrom(start uint64) (found []twinScope) {
	for i, s := range t.scopes {
		if s.isFunction && s.count > 0 && t.ranges[s.first].Low == start {
			found = append(found, twinScope{s, i})
		}
	}
	for _, s := range t.bodiless {
		found = append(found, twinScope{s, -1})
	}
	return found
}

// rowsOf returns the only sequence at an address whose first line follows one function's declaration more closely than any other's.
func (t *unitTable) rowsOf(functions []twinScope, wanted int, start uint64) (found []dwarf.Row) {
	for _, rows := range append([][]dwarf.Row{t.rows}, t.overlaps...) {
		line, declared := (&unitTable{rows: rows}).firstLineAt(start), functions[wanted].call.line
		isNearer := func(s twinScope) bool { return s.call.line > declared && s.call.line <= line }
		if declared == 0 || line < declared || slices.ContainsFunc(functions, isNearer) {
			continue
		}
		if found != nil {
			return nil
		}
		found = rows
	}
	return found
}
