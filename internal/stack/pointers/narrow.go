package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
)

// followedIn returns the functions of a set that are there as more than twins.
func (t *typedSolver) followedIn(elements set) []graph.ID {
	return sortedSet(t.flow.plainFunctionsIn(nil, elements))
}

// narrow takes out of an answer the targets that types rule out. It keeps those that were seen to reach
// the call exactly and have its prototype, since a struct may have been cast by way of a void pointer.
func (t *typedSolver) narrow(c *call, a answer) answer {
	b := t.bodies[c.caller.id]
	pointer := b.callPointers[c.index]
	isVirtual := false
	var prototype *ctype.Type
	if b.isOfKind(c.Pointer, lift.Load) {
		address := b.Code.Vars[c.Pointer.From].Address
		isVirtual = b.isVirtual(address) || b.isByClasses[c.Pointer.From]
		if w, isOnly := b.onlyCodeAt(address); isOnly && w.Member != nil {
			a.member, prototype = w.Name, w.Prototype
			a.others = b.otherTargets(c.Pointer.From)
		}
	}
	if pointer.has.tokens() != 0 || b.Code.IsPartial || (isVirtual && b.hasFoldedTwin()) {
		if a.rule.IsGuess() && b.hasTypes() {
			a.likely = t.followedIn(pointer.has)
		}
		return a
	}
	seen := c.exact
	if !a.rule.IsGuess() {
		seen = c.pointer.has
	}
	exact := slices.DeleteFunc(t.flow.functionsIn(nil, seen), func(id graph.ID) bool { return isVirtual || !t.fits(id, prototype) })
	targets := sortedSet(t.flow.functionsIn(exact, pointer.has))
	if a.rule != graph.Unresolved {
		targets = slices.DeleteFunc(targets, func(id graph.ID) bool {
			_, isFound := slices.BinarySearch(a.targets, id)
			return !isFound
		})
	}
	isForeign := c.exact.tokens()&both(device) != 0 && t.followedIn(pointer.has) == nil && (len(targets) == 0 || prototype == nil)
	if isForeign && a.rule.IsGuess() && prototype != nil {
		a.likely = nil // nothing is stored in the member, whatever the blurred memory around it holds
	}
	// Types tell nothing of the functions and classes of other files.
	mayLeave := t.isOpen && a.rule.IsGuess()
	// In code that has no types, a pointer that was lost looks the same as one that is never set.
	mayBeLost := len(targets) == 0 && (isVirtual || mayLeave || !b.hasTypes())
	if (!a.rule.IsGuess() && len(targets) == len(a.targets)) || isForeign || mayBeLost {
		return a
	}
	a.rule, a.targets, a.likely, a.mayLeave = graph.ByType, targets, targets, mayLeave
	if isVirtual {
		a.rule = graph.ByVTable
	}
	return a
}

// onlyCodeAt returns what a word that is called is declared as, if that is one thing. Beside a pointer to a function,
// members that cannot hold one do not count: they are the rest of a union, or of a type that the register has elsewhere.
func (b *body) onlyCodeAt(address lift.Term) (w members.Word, isOnly bool) {
	words, isWhole := b.wordsAt(address)
	if prototypesOf(words) != nil {
		words = slices.DeleteFunc(slices.Clone(words), func(w members.Word) bool { return w.Kind == members.Data })
	}
	if !isWhole || len(words) != 1 {
		return w, false
	}
	return words[0], true
}

// variants gives one name to those of a constructor or destructor.
var variants = strings.NewReplacer("C2E", "C1E", "C2I", "C1I", "D2E", "D1E")

// hasFoldedTwin reports whether the code is that of several C++ functions, whose classes may have nothing in common.
func (b *body) hasFoldedTwin() bool {
	plain := func(name string) string {
		name, _, _ = strings.Cut(name, ".")
		return variants.Replace(name)
	}
	return slices.ContainsFunc(b.Names, func(name string) bool { return plain(name) != plain(b.Names[0]) })
}

// isFoldedMethod is hasFoldedTwin less the aliases that C gives to one function.
func (b *body) isFoldedMethod() bool {
	return len(b.Names) > 1 && slices.ContainsFunc(b.Names, func(name string) bool { return strings.HasPrefix(name, "_Z") }) && b.hasFoldedTwin()
}
