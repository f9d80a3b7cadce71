package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Debug information records no casts, so the struct that a pointer is declared with may not be the one that it is used as:
//
//	int run(struct reader *r, int k) { return k ? ((struct writer *)r)->write() : r->read(); }
//	run((struct reader *)&w, 1);        r gets {writer+0}, so both calls may be of reader.read or of writer.write
//
// An access of a member therefore also counts for the member at that offset in each object that gets to the pointer.
// Objects are places, as in pointees.go, but go on through pointers that are declared with a struct. All the words in
// memory that point to one struct share a node. A void pointer from memory has the token outside, for any lost struct.

// objects is the state of that. A node is made only when something asks for it.
type objects struct {
	held     map[ctype.ID]*heldObjects
	lostAt   map[members.Place]*node // by offset and stride
	isLoaded map[ctype.ID]bool       // has the structs that a pointer to a function is declared to be loaded from
}

// heldObjects is what is stored, or passed in indirect calls, as a pointer to one struct.
type heldObjects struct {
	node    *node
	waiting []heldTerm // for the node
}

type heldTerm struct {
	*body
	lift.Term
}

func (t *typedSolver) heldAs(id ctype.ID) *heldObjects {
	id, _ = t.index.Bare(id)
	if t.objects.held[id] == nil {
		t.objects.held[id] = &heldObjects{}
	}
	return t.objects.held[id]
}

func (t *typedSolver) isStructWithCode(id ctype.ID) bool {
	return id != ctype.None && t.index.IsStruct(id) && t.index.LeadsToCode(id)
}

// hold is for a pointer that is put in some words. castStored sees to those with several types.
func (b *body) hold(value lift.Term, words []members.Word) {
	if !haveOneTarget(words) || !b.isStructWithCode(words[0].Target) || !b.mayPoint(value) {
		return
	}
	if h := b.heldAs(words[0].Target); h.node == nil {
		h.waiting = append(h.waiting, heldTerm{b, value})
	} else {
		b.objectsInto(value, h.node)
	}
}

func (t *typedSolver) heldInto(id ctype.ID, to *node) {
	h := t.heldAs(id)
	if h.node == nil {
		h.node = t.newNode()
		t.later(func() {
			for _, held := range h.waiting {
				held.objectsInto(held.Term, h.node)
			}
			h.waiting = nil
		})
	}
	t.link(h.node, to)
}

// putObject leaves out a place at which no struct starts.
func (t *typedSolver) putObject(n *node, p members.Place) {
	if p.Stride < uint32(t.word) && p.Stride != 0 {
		return
	}
	p.Stride = 0
	if t.startsStruct(p) {
		t.putPlace(n, p)
	}
}

func (t *typedSolver) startsStruct(p members.Place) bool {
	isFirst := func(w members.Word) bool { return isMember(w) && w.IsFirst }
	return t.index.IsStruct(p.Type) && (p.Offset == 0 || slices.ContainsFunc(t.index.Words(p), isFirst))
}

func movedBy(p members.Place, t lift.Term) members.Place {
	return members.Place{Type: p.Type, Offset: p.Offset + t.Offset, Stride: frame.GCD(p.Stride, t.Stride)}
}

func (b *body) objectsInto(t lift.Term, to *node) {
	if !b.mayPoint(t) || (t.Flags&lift.Summand != 0 && b.isNumberParameter(t)) {
		return
	}
	b.placesOf(t, func(p members.Place, isDeclared bool) {
		if isDeclared || !b.isByChance(t, p) {
			b.putObject(to, p)
		}
	})
	switch {
	case t.From < lift.FirstVar:
	case t.Offset == 0 && t.Stride == 0:
		b.link(b.objectsOf(t.From), to)
	default:
		b.eachPlace(b.objectsOf(t.From), func(p members.Place) { b.putObject(to, movedBy(p, t)) }, nil)
	}
}

// objectsOf returns a node with the objects that the definition of a Var gives it.
func (b *body) objectsOf(v lift.Var) *node {
	if b.objectNodes == nil {
		b.objectNodes = make([]*node, len(b.Code.Vars))
	}
	if b.objectNodes[v] == nil {
		b.objectNodes[v] = b.newNode()
		b.later(func() { b.defineObjects(v, b.objectNodes[v]) })
	}
	return b.objectNodes[v]
}

func (b *body) defineObjects(v lift.Var, n *node) {
	switch d := &b.Code.Vars[v]; {
	case d.Kind == lift.Union:
		for _, t := range d.Terms {
			if !b.isPadding(t, d.Terms) {
				b.objectsInto(t, n)
			}
		}
	case d.Kind == lift.Parameter:
		for _, c := range b.callers {
			if a := c.Argument(d.Place); a != nil && !a.IsNull {
				b.bodies[c.caller].objectsInto(a.Term, n)
			} else if a == nil && d.Place >= lift.OnStack {
				b.link(b.arrivingAt(d.Place), n)
			}
		}
		if b.IsTaken || b.IsExported {
			words, _ := b.parameterWords(b.function, d.Place)
			b.loadObjects(words, n)
		}
	case d.Kind == lift.Result:
		f := b.callees[d.Index]
		if f == nil || f.model != nil || b.bodies[f.id] == nil {
			b.returnInto(int(d.Index), int(d.Place), n)
		} else if int(d.Place) < len(f.Code.Results) && b.bodies[f.id].mayReturnPlace(int(d.Place)) {
			b.bodies[f.id].objectsInto(f.Code.Results[d.Place], n)
		}
	case int64(d.Size) == b.word && (d.Kind == lift.Load || b.mayBeVariable(d.Address.Offset, false)):
		words, _ := b.wordsAt(d.Address)
		b.loadObjects(words, n)
		b.eachOtherWord(d.Address, words, func(w members.Word, isLost bool) {
			switch {
			case !b.isStructWithCode(w.Target):
			case !isLost || (b.isUnvouched(d.Address, d.At) && b.isUsedTwice(v)):
				b.putObject(n, members.Place{Type: w.Target})
			default:
				if b.hasFunctionMember(w.Target) {
					b.ifUnexplained(v, w.Target, func() { b.putObject(n, members.Place{Type: w.Target}) })
				}
				for _, own := range words {
					b.overlayTargets(own.Target, w.Target)
				}
			}
		})
	}
}

// loadObjects gives a node what may be in some words.
func (t *typedSolver) loadObjects(words []members.Word, to *node) {
	if len(words) == 0 || slices.ContainsFunc(words, func(w members.Word) bool { return w.Target == ctype.None && w.Prototype == nil }) {
		t.put(to, outside)
	}
	for _, w := range words {
		if t.isStructWithCode(w.Target) {
			t.heldInto(w.Target, to)
		}
	}
}

// eachOtherWord tells of the members that an address may be of, besides those that it is declared as. It may tell of one twice.
func (b *body) eachOtherWord(address lift.Term, declared []members.Word, visit func(w members.Word, isLost bool)) {
	if address.From < lift.FirstVar || !b.mayPoint(address) || !slices.ContainsFunc(declared, isMember) {
		return
	}
	at := func(p members.Place, isLost bool) {
		for _, w := range b.index.Words(p) {
			if isMember(w) && !slices.ContainsFunc(declared, func(own members.Word) bool { return own.Member == w.Member }) {
				visit(w, isLost)
			}
		}
	}
	b.eachLeaf(address, func(t lift.Term) {
		if t.From < lift.FirstVar || b.isAside(t) {
			return
		}
		b.eachPlace(b.objectsOf(t.From), func(p members.Place) { at(movedBy(p, t), false) }, func() {
			b.eachPlace(b.lostAt(t), func(p members.Place) { at(p, true) }, nil)
		})
	})
}

// lostAt returns a node with the places that lead to code, among those of the lost structs as a term moves them.
func (t *typedSolver) lostAt(by lift.Term) *node {
	key := members.Place{Offset: by.Offset, Stride: by.Stride}
	n := t.objects.lostAt[key]
	if n == nil {
		n = t.newNode()
		t.objects.lostAt[key] = n
		leads := func(w members.Word) bool { return w.Prototype != nil || t.isStructWithCode(w.Target) }
		t.eachPlace(t.pointees.lost, func(p members.Place) {
			p.Stride = 0
			if t.startsStruct(p) && slices.ContainsFunc(t.index.Words(movedBy(p, by)), leads) {
				t.putPlace(n, movedBy(p, by))
			}
		}, nil)
	}
	return n
}

// isUnvouched reports whether an address has its struct only from elsewhere in the function. It is a parameter that
// is declared with none, or is in a variable that is, and no pointer to a struct holds it at an instruction.
func (b *body) isUnvouched(address lift.Term, at uint64) bool {
	return b.Declared != nil && !b.anyLeaf(address, func(t lift.Term) bool {
		if b.isAside(t) {
			return false
		}
		if t.From < lift.FirstVar || b.isDeclaredStruct(t.From) {
			return true
		}
		holders := b.holdersOf(t.From, at)
		isTyped := func(local *typeinfo.Local) bool { return b.index.IsStruct(b.index.Pointee(local.Type)) }
		return (!b.isOfKind(address, lift.Parameter) && len(holders) == 0) || slices.ContainsFunc(holders, isTyped)
	})
}

// holdersOf returns the variables that are seen to hold a Var, and are in scope at an instruction.
func (b *body) holdersOf(v lift.Var, at uint64) (holders []*typeinfo.Local) {
	for _, seen := range b.Code.Sightings {
		switch {
		case seen.From != v:
		case seen.Probe != lift.InSlot:
			holders = append(holders, b.Declared.locals[seen.Probe])
		default:
			for _, local := range b.Declared.inMemory {
				if offset, isInFrame := b.frameOffset(local); isInFrame && offset == seen.Slot {
					holders = append(holders, local)
				}
			}
		}
	}
	return slices.DeleteFunc(holders, func(local *typeinfo.Local) bool { return at < local.Start || at >= local.End })
}

// sharesPrototype is for a word that has one.
func (t *typedSolver) sharesPrototype(w members.Word, words []members.Word) bool {
	return slices.ContainsFunc(words, func(own members.Word) bool { return own.Prototype != nil && t.haveOnePrototype(w, own) })
}

// loadOthers is for a load of some words that have a prototype. Too many structs are lost for all to count. A member
// of one does if it has such a prototype, if nothing vouches for the words, or if nothing else explains it.
func (b *body) loadOthers(v lift.Var, words []members.Word, to *node) {
	d, isSeen := &b.Code.Vars[v], map[*members.Member]bool{}
	add := func(w members.Word) {
		if isSeen[w.Member] {
			return
		}
		isSeen[w.Member] = true
		n := b.newNode()
		b.loadMembers([]members.Word{w}, n)
		b.link(b.guessesFrom(n, nil), to)
		if b.others == nil {
			b.others = map[lift.Var][]*node{}
		}
		b.others[v] = append(b.others[v], n)
	}
	for _, w := range words {
		if isMember(w) {
			b.objects.isLoaded[w.Owner] = true
		}
	}
	b.eachOtherWord(d.Address, words, func(w members.Word, isLost bool) {
		switch {
		case w.Prototype == nil:
		case !isLost || b.sharesPrototype(w, words) || b.isUnvouched(d.Address, d.At):
			add(w)
		default:
			b.ifUnexplained(v, w.Owner, func() { add(w) })
		}
	})
}

// isUsedTwice reports whether a word may be read as one thing on one branch, and as another on the next: it is loaded
// twice, or it is called twice, or what is loaded through it is.
func (b *body) isUsedTwice(v lift.Var) bool {
	d, calls := &b.Code.Vars[v], 0
	for i := range b.Code.Calls {
		if p := b.Code.Calls[i].Pointer; p.From == v || (b.isOfKind(p, lift.Load) && b.Code.Vars[p.From].Address.From == v) {
			calls++
		}
	}
	return calls > 1 || slices.ContainsFunc(b.Code.Vars[lift.FirstVar:], func(other lift.Definition) bool {
		return other.Kind == lift.Load && other.Address == d.Address && other.At != d.At
	})
}

// ifUnexplained runs a function later if a Var is used twice, and no pointer to a function is loaded from a struct under its own type.
func (b *body) ifUnexplained(v lift.Var, of ctype.ID, do func()) {
	b.ifNoClass = append(b.ifNoClass, func() {
		if !b.objects.isLoaded[of] && b.isUsedTwice(v) {
			do()
		}
	})
}

// storeOthers is for a store in some words that have a prototype. A function with another is loose: see storeMisfits.
func (b *body) storeOthers(address lift.Term, words []members.Word, value *node) {
	b.eachOtherWord(address, words, func(w members.Word, isLost bool) {
		if w.Prototype != nil && (!isLost || b.sharesPrototype(w, words)) {
			b.passAliased(value, w)
		}
	})
}

// otherTargets returns the functions that a Var may get from members which it is not declared as.
func (b *body) otherTargets(v lift.Var) (ids []graph.ID) {
	for _, n := range b.others[v] {
		ids = b.flow.functionsIn(ids, n.has)
	}
	return sortedSet(ids)
}
