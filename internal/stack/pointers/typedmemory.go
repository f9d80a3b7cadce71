package pointers

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

func (t *typedSolver) cell(m *members.Member) *node {
	if t.cells[m] == nil {
		t.cells[m] = t.newNode()
	}
	return t.cells[m]
}

func (t *typedSolver) global(a *area) *node {
	if t.globals[a] == nil {
		t.globals[a] = t.newNode()
	}
	return t.globals[a]
}

// addData stores the functions that the file's variables start with.
func (t *typedSolver) addData() {
	everywhere := &body{typing: &typing{typedSolver: t, views: make([][]view, lift.FirstVar)}}
	for _, at := range t.pointers {
		a := t.areaAt(at)
		if a == nil || a.section == nil || a.isCode || a.section.IsGOT() || a.section.IsFunctionArray() || t.vtables.holds(a) || t.IsVector(at) {
			continue
		}
		n, _, isKnown := t.wordAt(a.section, at)
		id, isFunction := t.FunctionAt(n)
		if !isFunction && isKnown {
			continue
		}
		value := t.newNode()
		if isFunction {
			t.take(id, origin{data: at, node: value})
		} else {
			t.put(value, outside)
		}
		address := lift.Term{Offset: int64(at), Flags: lift.IsAddress}
		switch {
		case a.isGap:
			t.filterInto(value, t.loose, plainFunctions)
		case t.isDeclared(a):
			everywhere.store(address, value, t.newNode())
		default:
			t.link(value, t.global(a))
			t.filterInto(value, t.foreign, plainFunctions)
		}
	}
}

func (t *typedSolver) isDeclared(a *area) bool {
	_, isFound := slices.BinarySearchFunc(t.Types.Variables, a.Start, func(v typeinfo.Variable, start uint64) int { return cmp.Compare(v.Address, start) })
	return isFound
}

// mayBeVariable tells a slot that a pointer may reach from one that only holds a register for a while.
func (b *body) mayBeVariable(offset int64, isPushed bool) bool {
	const largest = 256 // of a struct that has no name
	if words, _ := b.wordsAt(lift.Term{From: lift.Frame, Offset: offset}); len(words) > 0 {
		return slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil }) || slices.Contains(b.Code.Exposed, offset)
	}
	i, isExposed := slices.BinarySearch(b.Code.Exposed, offset)
	if isExposed || isPushed || i == 0 {
		return isExposed && !isPushed
	}
	start, isTyped := b.Code.Exposed[i-1], false
	b.placesOf(lift.Term{From: lift.Frame, Offset: start}, func(members.Place, bool) { isTyped = true })
	return !isTyped && offset-start < largest
}

// store puts a value in the members at an address. If the address has no type, its functions go to the node untyped.
func (b *body) store(address lift.Term, value, untyped *node) {
	words, isWhole := b.wordsAt(address)
	fits := false
	for _, w := range words {
		if w.Member != nil && w.Kind != members.Data {
			b.link(value, b.cell(w.Member))
		}
		fits = fits || (w.Member != nil && w.Kind != members.Data) || w.IsNumber
	}
	if a := b.variableAt(address); a != nil && !slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil }) {
		b.link(value, b.global(a))
		// One function that is kept alone may be copied anywhere, but a table is read where it is.
		fits, isWhole = b.isPrivate(a) || (len(words) > 0 && a.End-a.Start > uint64(b.word)), true
		if fits {
			return
		}
	}
	if !fits || !isWhole {
		b.filterInto(value, untyped, plainFunctions)
	}
}

// storePiece is for a part of a pointer that may be stored in a member.
func (b *body) storePiece(address lift.Term) {
	words, _ := b.wordsAt(address)
	for _, w := range words {
		if w.Member != nil && w.Kind == members.Code {
			b.put(b.cell(w.Member), outside)
		}
	}
}

func (b *body) load(v lift.Var, to *node) {
	d := &b.Code.Vars[v]
	if int64(d.Size) < b.word {
		b.put(to, notCode)
		return
	}
	if targets, isVirtual := b.overrides(d.Address); isVirtual {
		for _, id := range targets {
			b.take(id, origin{kind: graph.Overrides, node: to})
		}
		return
	}
	words, isWhole := b.wordsAt(d.Address)
	if len(words) == 0 && b.loadByClasses(v, to) {
		return
	}
	if a := b.variableAt(d.Address); a != nil && b.isPrivate(a) && (len(words) > 0 || a.End-a.Start == uint64(b.word)) {
		b.link(b.global(a), to)
		isWhole = !slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil })
		if isWhole {
			return
		}
	}
	for _, w := range words {
		isWhole = isWhole && w.Member != nil
	}
	if !isWhole || !slices.ContainsFunc(words, isCode) {
		if isWhole { // it is declared as a pointer to data
			b.put(to, notCode)
		} else {
			b.loadAsFlow(v, to, len(words) > 0)
		}
		return
	}
	for _, w := range words {
		if w.Kind != members.Code {
			continue
		}
		b.link(b.contents(w), to)
		b.link(b.thoseThatFit(b.loose, w.Prototype), to)
		if b.isShared[w.Owner] {
			b.link(b.thoseThatFit(b.foreign, w.Prototype), to)
		}
	}
}

func isCode(w members.Word) bool { return w.Kind == members.Code }
