package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// An object may be handed on as a void pointer or an integer, and be called with no variable to tell its class:
//
//	spawn(entry, this);      void entry(void *self) { static_cast<Thread *>(self)->run(); }
//
// So the class that it had goes from node to node as an element. If none arrives, nothing shows that the table is a vtable,
// since device->ops->read(device) gives the same instructions, and the load is one like any other with no type.

// plainTable is the offset of a base that stands for an object whose first word points to a struct, and not to a vtable.
const plainTable = -2

// lostClass stands for an object of which nothing is known, not even that it has a vtable.
var lostClass = base{offset: -3}

// loseClass says that a node, which may be nil, may have objects of other classes than those that arrive.
func (t *typedSolver) loseClass(n *node) {
	if n != nil && len(t.vtables.points) > 0 {
		t.put(n, t.classElement(lostClass))
	}
}

func (t *typedSolver) classOf(e element) base { return t.vtables.passed[(e-t.firstLocation)/2] }

// classElement returns the element of a class. The zero base stands for any.
func (t *typedSolver) classElement(b base) element {
	i := slices.Index(t.vtables.passed, b)
	if i < 0 {
		i, t.vtables.passed = len(t.vtables.passed), append(t.vtables.passed, b)
	}
	return t.firstLocation + 2*element(i)
}

// passClasses gives a node the classes that a term points to.
func (b *body) passClasses(t lift.Term, to *node) {
	if len(b.vtables.points) == 0 || t.From == lift.Hardware || b.isNumber(t) {
		return
	}
	classes, isKnown := b.classes[t]
	if !isKnown {
		classes = b.classesOf(t)
		b.classes[t] = classes
		for e := range classes.all() {
			if b.classOf(e) != lostClass {
				b.recasts.untyped.insert(setOf(e)[0])
			}
		}
	}
	b.pass(classes, edge{to: to})
}

func (b *body) classesOf(t lift.Term) (classes set) {
	add := func(class base) { classes.insert(setOf(b.classElement(class))[0]) }
	b.eachLeafOnce(t, func(leaf lift.Term) {
		isTyped := false
		b.placesOf(leaf, func(p members.Place, _ bool) {
			isTyped = true
			for _, table := range b.tablesAt(p) {
				add(table)
			}
		})
		if !isTyped && b.getsVTable(leaf) {
			add(base{})
		} else if !isTyped && leaf.IsPlain() && b.isOfKind(leaf, lift.Load) && int64(b.Code.Vars[leaf.From].Size) == b.word {
			if words, _ := b.wordsAt(b.Code.Vars[leaf.From].Address); !slices.ContainsFunc(words, isMember) {
				add(lostClass)
			}
		}
	})
	return classes
}

// hasFunctionMember reports whether a type is a struct that may have a pointer to a function in it.
func (t *typedSolver) hasFunctionMember(id ctype.ID) bool {
	const mostSearched = 64 // words
	has, isKnown := t.vtables.hasFunction[id]
	if isKnown || id == ctype.None || !t.index.IsStruct(id) {
		return has
	}
	size := t.index.SizeOf(id)
	has = size > mostSearched*t.word
	for at := int64(0); !has && at < size; at += t.word {
		has = prototypesOf(t.index.Words(members.Place{Type: id, Offset: at})) != nil
	}
	t.vtables.hasFunction[id] = has
	return has
}

// getsVTable reports whether the function itself stores the address of a vtable where a term points.
func (b *body) getsVTable(object lift.Term) bool {
	if object.From == lift.Constant {
		return false
	}
	if b.constructed == nil {
		b.constructed = []lift.Term{}
		for _, s := range b.Code.Stores {
			if s.Value.From == lift.Constant && b.vtables.holds(b.areaAt(b.Unsigned(s.Value.Offset))) {
				b.constructed = append(b.constructed, s.Address)
			}
		}
	}
	return slices.Contains(b.constructed, object)
}

// storeClasses is passClasses for a value that is stored in some words.
func (b *body) storeClasses(address, value lift.Term, words []members.Word) {
	if len(words) == 0 || slices.ContainsFunc(words, func(w members.Word) bool { return isCode(w) && !isMember(w) }) {
		b.passClasses(value, b.vtables.stray)
		if a := b.variableAt(address); a != nil {
			b.passClasses(value, b.global(a))
		}
	}
	for _, w := range words {
		if isCode(w) && isMember(w) && w.Prototype == nil {
			b.passClasses(value, b.cell(w.Member))
		}
	}
}

// loadByClasses reports false for a load that is not by way of the first word of something with no type.
func (b *body) loadByClasses(v lift.Var, to *node) bool {
	slot := b.Code.Vars[v].Address
	if len(b.vtables.points) == 0 || !b.isOfKind(slot, lift.Load) {
		return false
	}
	object := b.Code.Vars[slot.From].Address
	if words, _ := b.wordsAt(object); len(words) > 0 || object.From < lift.FirstVar || object.Stride != 0 {
		return false
	}
	pointer, hasClass := b.variable(object.From), false
	loadSlots := func(elements set) {
		for e := range elements.from(b.firstLocation).all() {
			if class := b.classOf(e); class != lostClass {
				hasClass = hasClass || class.offset != plainTable
				b.loadSlot(class, slot, to)
			}
		}
	}
	if object.IsPlain() {
		b.watch(pointer, loadSlots)
	}
	b.ifNoClass = append(b.ifNoClass, func() {
		b.isByClasses[v] = hasClass && slot.Stride == 0 && b.isCalledOn(v, object) && strings.HasPrefix(b.Names[0], "_Z")
		if !b.isByClasses[v] {
			b.loadAsFlow(v, to, false)
			return
		}
		// The class may have come by way of a void pointer that other objects go through too, and flow may know of those.
		byFlow := b.newNode()
		b.loadAsFlow(v, byFlow, true)
		b.filterInto(byFlow, to, plainFunctions)
		b.link(b.guessesFrom(b.tableSlot(slot.Offset), nil), to)
		b.link(b.guessesFrom(b.loose, nil), to)
		// What a callback is given is always lost. It is taken to be one of the objects that were stored with no type.
		isContext := b.IsTaken && b.isOfKind(object, lift.Parameter)
		b.watch(pointer, func(elements set) {
			if (!isContext && elements.tokens()&^both(notCode) != 0) || (!b.isNumberParameter(object) && elements.holds(b.classElement(lostClass))) {
				b.loadSlot(base{}, slot, to)
			}
			if elements.tokens()&(both(outside)|both(someNumber)) != 0 {
				b.watch(b.vtables.stray, loadSlots)
			}
		})
	})
	return true
}

// isCalledOn reports whether code calls a Var, and passes the object whose first word led to it.
func (b *body) isCalledOn(v lift.Var, object lift.Term) bool {
	return slices.ContainsFunc(b.Code.Calls, func(c lift.Call) bool {
		passesObject := slices.ContainsFunc(c.Arguments, func(a lift.Argument) bool { return a.Term == object })
		return c.Kind == lift.Indirect && c.Pointer == lift.Term{From: v} && passesObject
	})
}

// loadSlot gives a node a slot of the vtables that serve a class, or the members of a plain table there.
func (b *body) loadSlot(class base, slot lift.Term, to *node) {
	if class.offset == plainTable {
		b.loadMembers(b.index.Words(members.Place{Type: class.class, Offset: slot.Offset, Stride: slot.Stride}), to)
	}
	for _, point := range b.pointsOf(class) {
		b.takeOverrides(b.appendSlots(nil, point, slot), to)
	}
}

func (t *typedSolver) takeOverrides(targets []graph.ID, to *node) {
	for _, id := range targets {
		t.take(id, origin{kind: graph.Overrides, node: to})
	}
}
