package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// cast says that what is at one place is also used as another type.
type cast struct {
	from members.Place
	to   ctype.ID
}

// largestCast is how many words of two types are compared.
const largestCast = 1 << 10

// addCasts looks at each pointer that the function hands on. It gives the pointer that type too, if it has none.
func (b *body) addCasts() {
	type use struct {
		lift.Term
		as ctype.ID
		at uint64
		// isStray says that it may never get there.
		isStray bool
	}
	var uses []use
	b.eachUse(func(t lift.Term, as ctype.ID, at uint64) {
		b.eachLeaf(t, func(leaf lift.Term) {
			if leaf.Flags&(lift.Mangled|lift.Summand) == 0 {
				uses = append(uses, use{leaf, as, at, leaf.From != t.From && b.Code.IsStray(leaf)})
			}
		})
	})
	for _, u := range uses {
		if u.From != lift.Frame || b.isInScope(u.Offset, u.at) {
			b.castTerm(u.Term, u.as)
		}
	}
	for _, u := range uses {
		if b.index.IsStruct(u.as) && !u.isStray {
			b.addView(u.Term, u.as, false)
		}
	}
	for i, callee := range b.callees {
		switch {
		case callee == nil || callee.model != nil:
		case callee.hasTypes():
			for _, a := range b.Code.Calls[i].Arguments {
				if !a.IsDoubtful {
					b.releasePassed(callee, a)
				}
			}
		default:
			b.shareArguments(i)
			b.shareResult(i)
		}
	}
}

// shareArguments is for the pointers that code with no types is given.
func (b *body) shareArguments(call int) {
	for _, a := range b.Code.Calls[call].Arguments {
		if !a.IsDoubtful && !a.IsNull {
			b.eachLeaf(a.Term, func(t lift.Term) {
				b.placesOf(t, func(p members.Place, _ bool) { b.share(p.Type, 0) })
			})
		}
	}
}

// isInScope reports whether a slot is a variable's at an instruction. Elsewhere a temporary may have it.
func (b *body) isInScope(offset int64, at uint64) bool {
	return slices.ContainsFunc(b.views[lift.Frame], func(v view) bool {
		return at >= v.scope.Start && at < v.scope.End && offset >= v.offset && offset < v.offset+b.index.SizeOf(v.of)
	})
}

// shareResult is for a pointer that code with no types returns.
func (b *body) shareResult(call int) {
	for v, d := range b.Code.Vars {
		if d.Kind == lift.Result && int(d.Index) == call {
			for _, seen := range b.viewsOf(lift.Var(v)) {
				b.share(seen.of, 0)
			}
		}
	}
}

// castTerm joins the type that a pointer was declared with to the one that it is handed on as.
func (b *body) castTerm(t lift.Term, as ctype.ID) {
	var declared []members.Place
	isCast := true // as it is not, if the slot or the union is also declared as that
	b.placesOf(t, func(p members.Place, isDeclared bool) {
		if isDeclared {
			declared, isCast = append(declared, p), isCast && !b.index.Starts(p, as)
		}
	})
	for i := 0; isCast && i < len(declared); i++ {
		b.addCast(declared[i], as)
	}
}

// castStored is for a pointer that a variable starts with, or that is stored in a word with several types, as in a union.
// The code does not show which of those it is stored as. If it is none of them, it may have been cast to each.
func (b *body) castStored(value lift.Term, words []members.Word) {
	var targets []ctype.ID
	for _, w := range words {
		if b.index.IsStruct(w.Target) && b.index.LeadsToCode(w.Target) && !slices.Contains(targets, w.Target) {
			targets = append(targets, w.Target)
		}
	}
	if targets == nil || !b.mayPoint(value) {
		return
	}
	isMeant := func(p members.Place) bool {
		return slices.ContainsFunc(words, func(w members.Word) bool { return b.index.IsStruct(w.Target) && b.index.Starts(p, w.Target) })
	}
	if slices.ContainsFunc(words, b.isInUnion) { // it may be read as another than it was stored as
		for i, first := range targets {
			for _, second := range targets[:i] {
				b.overlayTargets(first, second)
			}
		}
	}
	b.eachLeaf(value, func(leaf lift.Term) {
		if !b.mayPoint(leaf) || leaf.Flags&lift.Summand != 0 {
			return
		}
		isCast := true
		b.placesOf(leaf, func(p members.Place, isDeclared bool) { isCast = isCast && (!isDeclared || !isMeant(p)) })
		if !isCast {
			return
		}
		for _, as := range targets {
			b.castTerm(leaf, as)
			if leaf.From >= lift.FirstVar && !b.isDeclaredStruct(leaf.From) {
				b.eachPlace(b.pointeesOf(leaf), func(p members.Place) {
					if !isMeant(p) {
						b.retype(p, as)
					}
				}, func() { b.putPlace(b.pointees.found, members.Place{Type: as}) })
			}
		}
	})
}

// addCast joins the members that lie at the same distance from a place, and from the start of a type, for as long as the two
// agree. What is unlike from the start is no cast: compilers reuse a pointer that they know to be null as any other.
func (t *typedSolver) addCast(from members.Place, to ctype.ID) {
	if t.casts[cast{from, to}] {
		return
	}
	t.casts[cast{from, to}] = true
	t.noteRecast(from, to)
	size := max(t.index.SizeOf(to), t.index.Overlap(from, members.Place{Type: to}))
	t.eachOverlaid(overlay{from, members.Place{Type: to}, min(size, largestCast*t.word), true}, t.join)
}

// areAlike reports whether two words are both numbers, both pointers to data or both pointers to functions. A void pointer may be either.
func areAlike(a, b members.Word) bool {
	if a.Kind == members.Storage || b.Kind == members.Storage {
		return true
	}
	clash := func(a, b members.Word) bool { return a.Prototype != nil && b.Kind != members.Code }
	return a.IsNumber == b.IsNumber && !clash(a, b) && !clash(b, a)
}

func (t *typedSolver) join(a, b members.Word) {
	switch {
	case a.Kind != members.Code || b.Kind != members.Code || a.Member == b.Member:
	case a.IsNumber && b.IsNumber:
		t.joinNumbers(a, b)
	case a.Member != nil && b.Member != nil:
		t.link(t.cell(a.Member), t.cell(b.Member))
		t.link(t.cell(b.Member), t.cell(a.Member))
	case a.Member != nil: // the address of the member alone is handed on
		t.release(a, b.IsNumber)
	default: // a variable is taken for a struct
		t.release(b, a.IsNumber)
	}
}

// joinNumbers passes on only twins, since integers are joined by many a cast that carries no function.
func (t *typedSolver) joinNumbers(a, b members.Word) {
	first, second := t.numbers, t.numbers
	if a.Member != nil {
		first = t.cell(a.Member)
	}
	if b.Member != nil {
		second = t.cell(b.Member)
	}
	t.link(t.guessesFrom(first, nil), second)
	t.link(t.guessesFrom(second, nil), first)
}

// release is for a member that is also read and written as something that is in no struct.
func (t *typedSolver) release(w members.Word, asNumber bool) {
	cell := t.cell(w.Member)
	t.filterInto(cell, t.loose, plainFunctions)
	if asNumber {
		t.link(t.guessesFrom(t.numbers, nil), cell)
	} else {
		t.put(cell, outside)
	}
}

// releasePassed is for the address of a pointer to a function that is passed as a void pointer. That of a first member may be meant as the struct's.
func (b *body) releasePassed(callee *function, a lift.Argument) {
	declared, isKnown := b.parameterWords(callee, a.Place)
	if !isKnown || len(declared) != 1 || declared[0].IsNumber || declared[0].Target != ctype.None || a.Flags&(lift.Mangled|lift.Summand) != 0 {
		return
	}
	if words, _ := b.wordsAt(a.Term); len(words) == 1 && isMember(words[0]) && words[0].Prototype != nil && !words[0].IsFirst {
		b.release(words[0], false)
	}
}

// share notes a struct that code with no types may write, and those that it leads to.
func (t *typedSolver) share(id ctype.ID, depth int) {
	const deepest = 64
	id, shared := t.index.Bare(id)
	if shared == nil || t.isShared[id] || depth > deepest {
		return
	}
	t.isShared[id] = true
	if shared.Kind == ctype.Pointer || shared.Kind == ctype.Array {
		t.share(shared.Ref, depth+1)
	}
	for _, m := range shared.Members {
		t.share(m.Type, depth+1)
	}
}

// addCopy allows for a copy between different types. One with no type at either end is taken to carry a whole struct.
func (b *body) addCopy(to, from, size lift.Term) {
	bytes := int64(largestCast) * b.word
	if size.From == lift.Constant && size.Stride == 0 {
		bytes = min(bytes, size.Offset)
	}
	b.copyAliased(to, from, bytes)
	var sources, destinations []members.Place
	b.eachLeaf(from, func(t lift.Term) { b.placesOf(t, func(p members.Place, _ bool) { sources = append(sources, p) }) })
	b.eachLeaf(to, func(t lift.Term) {
		b.placesOf(t, func(p members.Place, _ bool) { destinations = append(destinations, p) })
	})
	if len(sources) == 0 || len(destinations) == 0 {
		if bytes == b.word {
			b.copyMember(sources, destinations)
		}
		return
	}
	for _, source := range sources {
		for _, destination := range destinations {
			b.copyWords(source, destination, bytes)
		}
	}
}

// copyMember is for one word that is copied to or from something with no type.
func (t *typedSolver) copyMember(sources, destinations []members.Place) {
	for _, p := range append(sources, destinations...) {
		for _, w := range t.index.Words(p) {
			if w.Member != nil {
				t.join(w, members.Word{Kind: members.Code})
			}
		}
	}
}

type wordCopy struct {
	from, to members.Place
	size     int64
}

func (t *typedSolver) copyWords(from, to members.Place, size int64) {
	if t.copied[wordCopy{from, to, size}] {
		return
	}
	t.copied[wordCopy{from, to, size}] = true
	for offset := int64(0); offset < size && from != to; offset += t.word {
		sources, destinations := t.index.Words(from), t.index.Words(to)
		if len(sources) == 0 || sources[0].Kind == members.Storage {
			if size != t.word {
				return
			}
			sources = []members.Word{{Kind: members.Code}}
		}
		for _, source := range sources {
			for _, destination := range destinations {
				if size == t.word || areAlike(source, destination) {
					t.join(source, destination)
				}
			}
		}
		from.Offset, to.Offset = from.Offset+t.word, to.Offset+t.word
	}
}
