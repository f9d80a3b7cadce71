package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// addUnreached is the last defence against what types do not show. Code takes the address of a function in order to have
// it called. If that was followed to no call that it fits, it was lost on its way, and may be at any such call.
// One that is only in data is left out, since tables of operations have many that no program uses.
func (t *typedSolver) addUnreached() {
	unreached, isReached := t.newNode(), t.reached()
	for i := range t.Functions {
		for _, id := range t.Functions[i].Nested { // a pointer to a trampoline is not followed at all
			t.take(id, origin{kind: graph.Fits, node: unreached})
		}
	}
	for _, b := range t.bodies {
		if b == nil || !b.hasTypes() {
			continue
		}
		b.Code.EachTerm(func(term *lift.Term) {
			id, isFunction := t.functionIn(*term)
			if !isFunction {
				return
			}
			if f := &t.flow.functions[id]; f.IsTaken && !f.IsHandler && !isReached[id] && (!f.isStarted || !f.NeverReturns) {
				isReached[id] = true
				t.take(id, origin{kind: graph.Fits, node: unreached})
			}
		})
	}
	for _, b := range t.bodies {
		for i := 0; b != nil && i < len(b.callPointers); i++ {
			if b.callPointers[i] == nil {
				continue
			}
			if prototype, isOpen := b.prototypeOfCall(&b.Code.Calls[i]); isOpen {
				t.link(t.guessesFrom(unreached, prototype), b.callPointers[i])
			}
		}
	}
}

// reached returns the functions that were followed to a call that they fit, or are in a table whose calls are known.
func (t *typedSolver) reached() map[graph.ID]bool {
	isReached := map[graph.ID]bool{}
	note := func(ids []graph.ID, prototype *ctype.Type) {
		for _, id := range ids {
			isReached[id] = isReached[id] || t.fits(id, prototype)
		}
	}
	for _, id := range t.vtables.methods { // the class of a member tells where it is called
		isReached[id] = t.flow.functions[id].takesThis()
	}
	for _, c := range t.flow.sites {
		if !c.goesOutside && !c.isLost {
			prototype, _ := t.bodies[c.caller.id].prototypeOfCall(c.Call)
			note(t.flow.functionsIn(nil, c.exact), prototype)
		}
	}
	for _, b := range t.bodies {
		for i := 0; b != nil && i < len(b.callPointers); i++ {
			if b.isMethodCall(b.Code.Calls[i].Pointer) {
				continue // other functions are among its targets only for what they take first
			}
			if pointer := b.callPointers[i]; pointer != nil {
				prototype, _ := b.prototypeOfCall(&b.Code.Calls[i])
				note(t.followedIn(pointer.has), prototype)
			} else if c := &b.Code.Calls[i]; c.Kind == lift.Indirect {
				known, _ := t.knownTargets(b.id, c.At)
				note(known, nil)
			}
		}
	}
	return isReached
}

// takesThis reports whether a function is known to be a member that is not static. A name does not tell that.
func (f *function) takesThis() bool {
	return f.hasTypes() && !slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool { return !r.TakesThis })
}

// prototypeOfCall returns nil if it is not known, and false for a virtual call.
func (b *body) prototypeOfCall(c *lift.Call) (prototype *ctype.Type, isOpen bool) {
	if c.Pointer.From < lift.FirstVar {
		return nil, true
	}
	if b.isOfKind(c.Pointer, lift.Load) {
		address := b.Code.Vars[c.Pointer.From].Address
		if b.isVirtual(address) {
			return nil, false
		}
		if w, isOnly := b.onlyCodeAt(address); isOnly {
			return w.Prototype, true
		}
	}
	return nil, true
}
