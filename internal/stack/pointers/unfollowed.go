package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// A member keeps the token of a value that was not followed, and so may hold any function. A store with no type has no
// member to put that in. So the functions that the value may be are passed on, as far as its origin tells them:
//
//	((struct a *)p)->f = table[i];                those that fit the table's prototype are loose
//	((struct a *)p)->f = OWNER(link)->g;          so are those at the offset of g in the structs that have a link
//	((struct a *)p)->f = ((struct b *)q)->g;      any struct's member at the offset of g -> those like it at the offset of f

// loosenUnfollowed is for a store of a word.
func (b *body) loosenUnfollowed(s *lift.Store, words []members.Word) {
	isKept := func(w members.Word) bool { return isCode(w) && (isMember(w) || w.Prototype != nil) }
	if s.IsDirect || !b.hasTypes() || slices.ContainsFunc(words, isKept) || b.strayFrom(b.Names[0]) != b.loose || b.isInFirstFrame(s) {
		return
	}
	if a := b.variableAt(s.Address); a != nil && b.isPrivate(a) {
		return
	}
	for _, leaf := range slices.Clone(b.leafFinder.find(b.typing, s.Value)) {
		if leaf.From < lift.FirstVar || !leaf.IsPlain() {
			continue
		}
		value, prototypes := b.variable(leaf.From), b.prototypesOfVar(leaf.From)
		for _, p := range prototypes {
			if !p.Variadic { // as the slots of vtables are declared
				b.link(b.guessesFrom(b.readAs(value, p), nil), b.loose)
			}
		}
		if prototypes != nil || !b.isOfKind(leaf, lift.Load) || b.isInBlockCopy(s, leaf.From) {
			continue
		}
		address := b.Code.Vars[leaf.From].Address
		if _, isTyped := b.wordsAt(address); !isTyped {
			b.watch(value, func(elements set) {
				if elements.tokens()&both(outside) != 0 {
					b.moveUntyped(address, s.Address)
				}
			})
		}
	}
}

// prototypesOfVar returns those that a parameter, a result or a word that is loaded is declared with, if that is no member.
func (b *body) prototypesOfVar(v lift.Var) []*ctype.Type {
	var words []members.Word
	switch d := &b.Code.Vars[v]; {
	case d.Kind == lift.Load:
		words, _ = b.wordsAt(d.Address)
	case d.Kind == lift.Result && d.Place == 0 && b.callees[d.Index] != nil && b.callees[d.Index].hasTypes():
		words = b.index.Words(members.Place{Type: b.callees[d.Index].Declared.Routines[0].Result})
	default:
		return b.prototypes[v]
	}
	return prototypesOf(slices.DeleteFunc(slices.Clone(words), isMember))
}

// isInBlockCopy reports whether the word beside one that is loaded and stored is moved just as far, as in the copy of a struct.
func (b *body) isInBlockCopy(s *lift.Store, loaded lift.Var) bool {
	from := b.Code.Vars[loaded].Address
	return (from.Stride != 0 && s.Address.Stride != 0) || slices.ContainsFunc(b.Code.Stores, func(other lift.Store) bool {
		distance := other.Address.Offset - s.Address.Offset
		if other.Address.From != s.Address.From || max(distance, -distance) != b.word || !b.isOfKind(other.Value, lift.Load) {
			return false
		}
		source := b.Code.Vars[other.Value.From].Address
		return source.From == from.From && source.Offset-from.Offset == distance
	})
}

// eachCandidate visits the members that an address with no type may be of. isGuess says that only its offset tells of one.
func (b *body) eachCandidate(address lift.Term, visit func(w members.Word, isGuess bool)) {
	b.eachLeaf(address, func(t lift.Term) { b.eachAround(t, func(w members.Word) { visit(w, false) }) })
	b.eachPlace(b.pointeesOf(address), func(p members.Place) {
		for _, w := range b.index.Words(p) {
			if isMember(w) && w.Prototype != nil {
				visit(w, false)
			}
		}
	}, func() {
		if address.Offset > 0 && address.Stride == 0 { // any other is most likely in a buffer
			for _, w := range b.index.Around(members.Place{Offset: address.Offset}) {
				visit(w, true)
			}
		}
	})
}

// moveUntyped is for a word that is loaded with no type, and stored in no member.
func (b *body) moveUntyped(from, to lift.Term) {
	isThreadLocal := b.anyLeaf(to, func(t lift.Term) bool { return t.From == lift.Hardware })
	b.eachCandidate(from, func(source members.Word, isGuess bool) {
		if !isGuess || isThreadLocal {
			b.link(b.guessesFrom(b.readAs(b.cell(source.Member), source.Prototype), nil), b.loose)
			return
		}
		b.eachCandidate(to, func(destination members.Word, _ bool) {
			if b.haveOnePrototype(source, destination) {
				b.moveAliased(source, destination)
			}
		})
	})
}
