package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// An access is understood if its address is declared as that of a member. Any other may be of each member that the
// address can reach (pointees.go). What it moves goes on as twins, since pointers from many callers meet in such code:
//
//	*p = f;                  p is at {ops+4}                f -> ops.close
//	memmove(p, p + n, m);    p + n is anywhere in ops       every member of ops -> every other
//	struct tree *t = p;      p is at {rb_tree+0}            rb_tree.compare <-> tree.compare, which has its offset
//
// Where a pointer is not followed, each place that is lost may be each that is found, if the two are declared alike.

// isUnderstood reports whether some words are all that an address may be of, and say which member or variable that is.
func isUnderstood(address lift.Term, words []members.Word, isWhole bool) bool {
	return isWhole && (address.From < lift.FirstVar || !slices.ContainsFunc(words, func(w members.Word) bool { return !isMember(w) }))
}

// eachReached tells of the members that may hold a function, among those that the places of a node can reach.
func (t *typedSolver) eachReached(places *node, visit func(members.Word)) {
	t.eachPlace(places, func(p members.Place) {
		for _, w := range t.index.Reach(p) {
			if isMember(w) && isCode(w) && !w.IsNumber {
				visit(w)
			}
		}
	}, nil)
}

// storeAliased is for a store of a word. The value's node may be nil.
func (b *body) storeAliased(s *lift.Store, value *node, words []members.Word, isWhole bool) {
	b.loseStored(s.Value, words, isWhole)
	b.hold(s.Value, words)
	if s.IsDirect || !isWhole || !haveOneTarget(words) { // addCasts has seen the others
		b.castStored(s.Value, words)
	}
	if value == nil || value == b.summed || s.IsDirect || isUnderstood(s.Address, words, isWhole) || (isWhole && !slices.ContainsFunc(words, isCode)) {
		return
	}
	if len(words) > 0 && areNumbers(words) && b.isOfKind(s.Value, lift.Load) && s.Value.IsPlain() && s.Address.Stride != 0 {
		b.copyAliased(s.Address, b.Code.Vars[s.Value.From].Address, b.word) // it is a step of a copy by words
	}
	destinations := b.pointeesOf(s.Address)
	for _, w := range words {
		if !isMember(w) && w.Prototype != nil {
			b.eachPlace(destinations, func(members.Place) {}, func() { b.link(value, b.throughLost(w)) })
		}
	}
	b.eachReached(destinations, func(w members.Word) {
		if b.passDeclared(value, words, w) {
			return
		}
		// Most such words are data, so one that was not followed is not taken for any function, but traced to its load.
		b.passAliased(b.guessesFrom(value, nil), w)
		for _, leaf := range slices.Clone(b.leafFinder.find(b.typing, s.Value)) {
			b.traceAliased(leaf, w, len(words) > 0 && areNumbers(words))
		}
	})
}

// passDeclared is passAliased for a value that is read as some words. It reports false if none of them has a prototype.
func (t *typedSolver) passDeclared(value *node, words []members.Word, to members.Word) bool {
	prototypes := prototypesOf(words)
	for _, p := range prototypes {
		if !t.isInUnion(to) || len(prototypes) == 1 {
			t.passAliased(t.readAs(value, p), to)
		} else { // what was not followed is most likely another of the union's members
			t.passAliased(t.guessesFrom(value, nil), to)
		}
	}
	return prototypes != nil
}

// throughLost returns the node for what is stored in a pointer to a function whose address was not followed.
func (t *typedSolver) throughLost(stored members.Word) *node {
	n := t.pointees.throughLost[stored.Prototype]
	if n == nil {
		n = t.newNode()
		t.pointees.throughLost[stored.Prototype] = n
		t.eachReached(t.pointees.lost, func(w members.Word) {
			if t.haveOnePrototype(stored, w) {
				t.passAliased(n, w)
			}
		})
	}
	return n
}

// haveOnePrototype is for a first word that has a prototype.
func (t *typedSolver) haveOnePrototype(a, b members.Word) bool {
	return t.areDeclaredAlike(a, b) && slices.EqualFunc(a.Prototype.Params, b.Prototype.Params, t.haveOneName)
}

// haveOneName tells integers apart, as prototypes that only fit each other do not.
func (t *typedSolver) haveOneName(a, b ctype.ID) bool {
	_, first := t.index.Bare(a)
	_, second := t.index.Bare(b)
	return first == nil || second == nil || first.Name == second.Name
}

// traceAliased gives a member what a value may be, which is stored there as no pointer to a function.
func (b *body) traceAliased(value lift.Term, to members.Word, asNumber bool) {
	switch {
	case value.From < lift.FirstVar || !value.IsPlain():
	case !b.isOfKind(value, lift.Load) && (asNumber || b.isInUnion(to)):
	case !b.isOfKind(value, lift.Load):
		b.passAliased(b.variable(value.From), to)
	default:
		address := b.Code.Vars[value.From].Address
		if words, _ := b.wordsAt(address); b.passDeclared(b.variable(value.From), words, to) {
			return
		}
		b.eachPlace(b.pointeesOf(address), func(p members.Place) {
			for _, from := range b.index.Reach(p) {
				b.moveAliased(from, to)
			}
		}, func() {
			if !asNumber && !b.isInUnion(to) {
				b.passAliased(b.pointees.inLost, to)
			}
		})
	}
}

// addLostPlaces allows for what is done through the pointers that are not followed.
func (t *typedSolver) addLostPlaces() {
	var lost, found []members.Place
	pair := func(own, others *[]members.Place, p members.Place) {
		p.Stride = 0
		if !t.index.IsStruct(p.Type) || slices.Contains(*own, p) {
			return
		}
		*own = append(*own, p)
		for _, other := range *others {
			t.shareIfAlike(p, other, 0)
		}
	}
	t.eachPlace(t.pointees.lost, func(p members.Place) {
		words := t.index.Words(p)
		for _, w := range t.index.Reach(members.Place{Type: p.Type, Stride: 1}) {
			if isMember(w) && w.Prototype != nil {
				t.link(t.guessesFrom(t.readAs(t.cell(w.Member), w.Prototype), nil), t.pointees.inLost)
			}
		}
		if len(words) == 1 && isMember(words[0]) && words[0].Prototype != nil && !words[0].IsFirst && !t.isInUnion(words[0]) {
			t.passAliased(t.pointees.inLost, words[0])
		}
		if p.Offset == 0 || t.index.AppendStructs(nil, p) != nil || (len(words) == 1 && words[0].Prototype != nil) {
			pair(&lost, &found, p)
		}
	}, nil)
	t.eachPlace(t.pointees.found, func(p members.Place) { pair(&found, &lost, p) }, nil)
}

type sharing [2]ctype.ID

// shareIfAlike joins the members at two places for as long as those are declared alike, word for word.
func (t *typedSolver) shareIfAlike(a, b members.Place, depth int) {
	const deepest = 2
	if key, levels := (sharing{a.Type, b.Type}), deepest-depth+1; a.Offset == 0 && b.Offset == 0 {
		if t.sharedLevels[key] >= levels { // many structs point to the same two
			return
		}
		t.sharedLevels[key] = levels
	}
	size := min(t.index.Overlap(a, b), largestCast*t.word)
	for ; size > 0 && a != b && t.work <= t.budget; size -= t.word {
		t.work++
		ours, theirs := t.index.Words(a), t.index.Words(b)
		isAlike := len(ours) == 0 && len(theirs) == 0
		for _, first := range ours {
			for _, second := range theirs {
				if !t.areDeclaredAlike(first, second) {
					continue
				}
				isAlike = true
				if first.Prototype != nil {
					t.moveAliased(first, second)
					t.moveAliased(second, first)
				} else if depth < deepest && t.areOtherStructs(first.Target, second.Target) {
					t.shareIfAlike(members.Place{Type: first.Target}, members.Place{Type: second.Target}, depth+1)
				}
			}
		}
		if !isAlike {
			return
		}
		a.Offset, b.Offset = a.Offset+t.word, b.Offset+t.word
	}
}

func (t *typedSolver) areDeclaredAlike(a, b members.Word) bool {
	if p, q := a.Prototype, b.Prototype; p != nil && q != nil {
		return t.isInUnion(a) == t.isInUnion(b) && (p == q || (t.index.Fits(p.Ref, p.Params, q) && t.index.Fits(q.Ref, q.Params, p)))
	}
	return a.Prototype == b.Prototype && a.IsNumber == b.IsNumber && (a.Kind == members.Storage) == (b.Kind == members.Storage)
}

// isInUnion tells a member whose type says little, since the word mostly holds one of the others.
func (t *typedSolver) isInUnion(w members.Word) bool {
	return isMember(w) && t.index.Type(w.Owner).Kind == ctype.Union
}

func (t *typedSolver) areOtherStructs(a, b ctype.ID) bool {
	return a != b && t.index.LeadsToCode(a) && t.index.LeadsToCode(b) && t.index.IsStruct(a) && t.index.IsStruct(b)
}

// passAliased gives a member the twins of a node's functions, and the tokens that stand for one that was not followed.
func (t *typedSolver) passAliased(from *node, to members.Word) {
	cell := t.cell(to.Member)
	if key := [2]*node{from, cell}; from != cell && !t.isAliased[key] {
		t.isAliased[key] = true
		if to.Prototype != nil {
			from = t.readAs(from, to.Prototype)
		}
		t.link(t.guessesFrom(from, nil), cell)
		t.watch(from, func(elements set) { t.add(cell, chunk{0, elements.tokens() & (both(outside) | both(encoded))}) })
	}
}

// moveAliased is for a word that may be copied to another, or be read as that.
func (t *typedSolver) moveAliased(from, to members.Word) {
	switch {
	case !isMember(to) || from.Member == to.Member:
	case !isCode(from) || !isCode(to) || from.IsNumber || to.IsNumber:
	case !isMember(from):
		if from.Prototype != nil {
			t.passAliased(t.readAs(t.summed, from.Prototype), to)
		}
	case from.Prototype != nil:
		t.passAliased(t.readAs(t.cell(from.Member), from.Prototype), to)
	default:
		t.passAliased(t.guessesFrom(t.cell(from.Member), nil), to)
	}
}

// overlay says that some bytes at one place may turn up at another.
type overlay struct {
	from, to members.Place
	size     int64
	// needsLikeness says that this is believed only for as long as the two are declared alike.
	needsLikeness bool
}

func (t *typedSolver) addOverlay(o overlay) {
	if (o.from == o.to && o.from.Stride == 0) || t.overlaid[o] {
		return
	}
	t.overlaid[o] = true
	if o.from.Stride != 0 || o.to.Stride != 0 {
		destinations := t.wordsWithin(o.to, o.size)
		for _, from := range t.wordsWithin(o.from, o.size) {
			for _, to := range destinations {
				t.moveAliased(from, to)
			}
		}
		return
	}
	if o.needsLikeness {
		o.size = min(o.size, t.index.Overlap(o.from, o.to))
	}
	// The smaller may be an element of an array.
	o.size = min(o.size, max(t.index.SizeOf(o.from.Type)-o.from.Offset, t.index.SizeOf(o.to.Type)-o.to.Offset))
	t.eachOverlaid(o, t.moveAliased)
}

// eachOverlaid visits the pairs of words that are alike in an overlay, and lays what they point to over each other too.
func (t *typedSolver) eachOverlaid(o overlay, visit func(from, to members.Word)) {
	for from, to, size := o.from, o.to, o.size; size > 0; size -= t.word {
		ours, theirs := t.index.Words(from), t.index.Words(to)
		isAlike := len(ours) == 0 || len(theirs) == 0
		for _, a := range ours {
			for _, b := range theirs {
				if areAlike(a, b) {
					isAlike = true
					visit(a, b)
					t.overlayTargets(a.Target, b.Target)
				}
			}
		}
		switch {
		case !o.needsLikeness:
			from, to = t.nextWord(from), t.nextWord(to)
		case isAlike:
			from.Offset, to.Offset = from.Offset+t.word, to.Offset+t.word
		default:
			return
		}
	}
}

// nextWord goes round to the start of a type, as in an array of it, unless that is open-ended.
func (t *typedSolver) nextWord(p members.Place) members.Place {
	p.Offset += t.word
	if size := t.index.SizeOf(p.Type); size > 0 && p.Offset >= size && !t.index.IsOpenEnded(p.Type) {
		p.Offset %= size
	}
	return p
}

// overlayTargets is for a pointer to one struct that is read as a pointer to another.
func (t *typedSolver) overlayTargets(a, b ctype.ID) {
	if t.areOtherStructs(a, b) {
		t.shareIfAlike(members.Place{Type: a}, members.Place{Type: b}, 0)
	}
}

// retype is for a place that is used as a struct.
func (t *typedSolver) retype(p members.Place, as ctype.ID) {
	p.Stride = 0
	if t.index.IsStruct(p.Type) && t.index.SizeOf(as) > 0 && p.Offset >= 0 && !t.index.Starts(p, as) {
		t.noteRecast(p, as)
		t.addOverlay(overlay{p, members.Place{Type: as}, largestCast * t.word, true})
		t.addOverlay(overlay{members.Place{Type: as}, p, largestCast * t.word, true})
	}
}

// wordsWithin returns those that may hold a function, of the words that some bytes at a place may cover.
func (t *typedSolver) wordsWithin(p members.Place, size int64) (words []members.Word) {
	for end := min(p.Offset+size, t.index.SizeOf(p.Type)); p.Offset < end; p.Offset += t.word {
		for _, w := range t.index.Reach(p) {
			if isCode(w) && !w.IsNumber && !slices.Contains(words, w) {
				words = append(words, w)
			}
		}
	}
	return words
}

// addRetypings lays each struct that a Var is used as over whatever else that may point to.
func (b *body) addRetypings() {
	for v := lift.FirstVar; int(v) < len(b.views); v++ {
		for _, seen := range b.views[v] {
			if !b.index.LeadsToCode(seen.of) || !b.index.IsStruct(seen.of) {
				continue
			}
			find := func() { b.putPlace(b.pointees.found, members.Place{Type: seen.of}) }
			switch {
			case !b.isDeclaredStruct(v):
				b.eachPlace(b.arriving(v), func(p members.Place) {
					p.Offset += seen.offset
					b.retype(p, seen.of)
				}, find)
			case b.Code.Vars[v].Kind == lift.Parameter && b.isCast[b.id]:
				find()
			}
		}
	}
}

// copyAliased is for a copy of some bytes. What goes to memory that is not followed is lost, and may come out of any such.
func (b *body) copyAliased(to, from lift.Term, size int64) {
	sources, destinations := b.pointeesOf(from), b.pointeesOf(to)
	b.eachPlace(destinations, func(destination members.Place) {
		b.eachPlace(sources, func(source members.Place) {
			b.addOverlay(overlay{source, destination, size, false})
		}, nil)
	}, nil)
	if !b.isDeclaredWithCode(to) {
		b.link(sources, b.pointees.lost)
		b.eachPlace(sources, func(p members.Place) {
			for _, w := range b.index.Words(p) {
				if !isMember(w) && w.Prototype != nil && size > b.word { // a table may come out as a struct
					b.link(b.guessesFrom(b.inTables, w.Prototype), b.loose)
				}
			}
		}, nil)
	}
	if !b.isDeclaredWithCode(from) {
		b.link(destinations, b.pointees.found)
	}
}

func (b *body) isDeclaredWithCode(address lift.Term) bool {
	isDeclared := true
	b.eachLeaf(address, func(t lift.Term) {
		has := false
		b.placesOf(t, func(p members.Place, _ bool) {
			_, isOfUse := b.index.Reduce(p)
			has = has || isOfUse
		})
		isDeclared = isDeclared && (has || b.isAside(t))
	})
	return isDeclared
}

// copyPiece is for a store of less than a word. If that was loaded through a pointer, it may be a step of a copy.
func (b *body) copyPiece(s *lift.Store, words []members.Word, isWhole bool) {
	if b.isOfKind(s.Value, lift.Load) && s.Value.IsPlain() && (!isWhole || slices.ContainsFunc(words, isCode)) {
		b.copyAliased(s.Address, b.Code.Vars[s.Value.From].Address, int64(s.Size))
	}
}

// fillEmptyCalls is for a call of a member that nothing is stored in, not even a null pointer. If no variable has its struct,
// and a pointer that was not followed is taken for that, it may stand for another. The call then falls to the next rule.
func (t *typedSolver) fillEmptyCalls() {
	isFound := map[ctype.ID]bool{}
	for e := range t.pointees.found.has.from(firstFunction).all() {
		isFound[t.pointees.places[e-firstFunction].Type] = true
	}
	for _, b := range t.bodies {
		for i := 0; b != nil && i < len(b.callPointers); i++ {
			pointer, c := b.callPointers[i], &b.Code.Calls[i]
			if pointer == nil || len(pointer.has) > 0 || !b.isOfKind(c.Pointer, lift.Load) {
				continue
			}
			if w, isOnly := b.onlyCodeAt(b.Code.Vars[c.Pointer.From].Address); isOnly && isMember(w) && isFound[w.Owner] && !t.isWritten[w.Member] && !t.hasVariable(w.Owner) {
				t.put(pointer, outside)
			}
		}
	}
}

// hasVariable reports whether a variable starts with a struct.
func (t *typedSolver) hasVariable(of ctype.ID) bool {
	starts := func(id ctype.ID) bool { return t.index.Starts(members.Place{Type: id}, of) }
	return slices.ContainsFunc(t.Types.Variables, func(v typeinfo.Variable) bool { return starts(v.Type) }) ||
		slices.ContainsFunc(t.bodies, func(b *body) bool {
			return b != nil && slices.ContainsFunc(b.views[lift.Frame], func(v view) bool { return v.isDeclared && starts(v.of) })
		})
}
