package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// A pointer to a member function is an address or the offset of a slot, and the code chooses between the two:
//
//	(object->*method)();      is      (method.isVirtual ? object->vtable[method.word] : method.word)(object);
//
// Debug information does not say which of those a word holds, so the call is known by that shape. It reaches the virtual
// functions of the object's class, and the members of related classes whose address is taken.

// findMethodLoads fills methodLoads: for both the word and the load from the vtable, the classes that the object may have.
func (b *body) findMethodLoads() {
	if b.vtables.methods == nil {
		return
	}
	var called []lift.Var
	for _, c := range b.Code.Calls {
		if c.Kind == lift.Indirect {
			b.eachLeaf(c.Pointer, func(t lift.Term) { called = append(called, t.From) })
		}
	}
	slices.Sort(called)
	called = slices.Compact(called)
	b.methodLoads = map[lift.Var][]ctype.ID{}
	var classless []lift.Var
	for _, v := range called {
		switch word, classes := b.methodLoad(v, called); {
		case word == 0:
		case classes == nil:
			classless = append(classless, v, word)
		default:
			b.methodLoads[v] = classes
			b.methodLoads[word] = append(b.methodLoads[word], classes...)
		}
	}
	// The wrappers of std::function keep the object where no variable describes it. Their names have the pointer's type.
	if len(classless) == 2 && len(b.methodLoads) == 0 {
		if classes := b.classesInName(); classes != nil {
			b.methodLoads[classless[0]], b.methodLoads[classless[1]] = classes, classes
		}
	}
}

// methodLoad returns the word, if a Var is loaded from a vtable at an offset that is also called itself.
func (b *body) methodLoad(v lift.Var, called []lift.Var) (word lift.Var, classes []ctype.ID) {
	if !b.isOfKind(lift.Term{From: v}, lift.Load) {
		return 0, nil
	}
	b.eachLeaf(b.Code.Vars[v].Address, func(slot lift.Term) {
		switch {
		case slot.Flags&lift.Summand == 0 || slot.From < lift.FirstVar:
		case b.calledAs(slot.From, called) != 0:
			word = b.calledAs(slot.From, called)
		case b.isOfKind(slot, lift.Load):
			b.eachLeaf(b.Code.Vars[slot.From].Address, func(object lift.Term) {
				if object.Flags&lift.Mangled == 0 {
					classes = b.appendClasses(classes, object)
				}
			})
		}
	})
	return word, classes
}

// calledAs returns the one of some Vars that is a Var, or is loaded from where that is. It returns 0 if there is none.
func (b *body) calledAs(v lift.Var, called []lift.Var) lift.Var {
	d := &b.Code.Vars[v]
	for _, other := range called {
		if other == v || (d.Kind == lift.Load && b.isOfKind(lift.Term{From: other}, lift.Load) && b.Code.Vars[other].Address == d.Address) {
			return other
		}
	}
	return 0
}

// classesInName returns those that come before "::*" in the function's name, or nil if one of them has no type.
func (b *body) classesInName() (classes []ctype.ID) {
	parts := strings.Split(symname.Demangle(b.Names[0]), "::*)")
	for _, before := range parts[:len(parts)-1] {
		named := b.index.Named(afterOpenParenthesis(before))
		if named == nil {
			return nil
		}
		classes = append(classes, named...)
	}
	return classes
}

// afterOpenParenthesis returns what follows the last parenthesis that is not closed.
func afterOpenParenthesis(text string) string {
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth < 0 {
				return text[i+1:]
			}
		}
	}
	return ""
}

func (b *body) isMethodCall(pointer lift.Term) bool {
	return len(b.methodLoads) > 0 && b.anyLeaf(pointer, func(t lift.Term) bool { return b.methodLoads[t.From] != nil })
}

// callMethods gives a node the targets of a call, if that is through a pointer to a member function.
func (b *body) callMethods(pointer lift.Term, to *node) bool {
	var classes []ctype.ID
	var others []lift.Term
	b.eachLeaf(pointer, func(t lift.Term) {
		classes = append(classes, b.methodLoads[t.From]...)
		if b.methodLoads[t.From] == nil {
			others = append(others, t)
		}
	})
	if classes == nil {
		return false
	}
	for _, t := range others {
		if t.From == lift.Constant || b.isOfKind(t, lift.Load) {
			b.flowInto(t, to)
		}
	}
	take := func(ids []graph.ID) {
		for _, id := range ids {
			b.take(id, origin{kind: graph.Method, node: to})
		}
	}
	slices.Sort(classes)
	for _, class := range slices.Compact(classes) {
		take(b.methodsOf(class))
		b.ifNoClass = append(b.ifNoClass, func() { take(b.recastMethods(class)) })
	}
	return true
}

func (t *typedSolver) methodsOf(class ctype.ID) (targets []graph.ID) {
	for _, point := range t.pointsOf(base{class, anyBase}) {
		targets = t.appendSlots(targets, point, lift.Term{Stride: 1})
	}
	isRelated := func(own ctype.ID) bool { return t.areRelated(own, class) }
	for _, id := range t.vtables.methods {
		if t.mayTakeClass(&t.flow.functions[id], isRelated) {
			targets = append(targets, id)
		}
	}
	return targets
}

// appendClasses appends the structs that start where a term would point, if nothing were added to it.
func (b *body) appendClasses(classes []ctype.ID, object lift.Term) []ctype.ID {
	object.Stride = 0
	b.placesOf(object, func(p members.Place, _ bool) { classes = b.index.AppendStructs(classes, p) })
	return classes
}

// mayTakeClass reports whether a function may be a member of a class, by what it takes first, or after the place for its result.
func (t *typedSolver) mayTakeClass(f *function, isRelated func(ctype.ID) bool) bool {
	if f.Declared == nil || len(f.Declared.Routines) == 0 {
		return slices.ContainsFunc(f.Names, func(name string) bool { return strings.HasPrefix(name, "_ZN") })
	}
	return slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
		if len(r.Parameters) == 0 {
			return !r.HasPrototype
		}
		class := t.index.Pointee(r.Parameters[0])
		return t.index.IsStruct(class) && isRelated(class)
	})
}
