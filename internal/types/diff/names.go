package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/innards-dev/innards/ctype"
)

// compareNamesakes pairs the definitions that no symbol led to. The names with
// one definition go first, since they may lead to the right pairs of the others.
func (c *comparer) compareNamesakes() {
	a, b := c.sides[0], c.sides[1]
	var several []name
	for _, n := range slices.SortedFunc(maps.Keys(a.definitions), compareNames) {
		if x, y := a.definitions[n], b.definitions[n]; len(x) == 1 && len(y) == 1 {
			c.enqueueNamesakes(pair{x[0], y[0]})
		} else if len(y) > 0 {
			several = append(several, n)
		}
	}
	c.drain()
	for _, n := range several {
		pairs, _ := c.match([2][]*ctype.Type{c.leftOver(0, n), c.leftOver(1, n)})
		for _, p := range pairs {
			c.enqueueNamesakes(p)
		}
		c.drain()
	}
}

// enqueueNamesakes leaves out the types of two different functions, which share only their name.
func (c *comparer) enqueueNamesakes(p pair) {
	if a, b := p[0].Function, p[1].Function; a == "" || b == "" || a == b {
		c.enqueue(p, "", "")
	}
}

// isOtherTypedef reports whether two typedefs of one name differ, and each is also on the other side. Then it is their
// user that changed. gcc gives one name to all the instances of an alias template.
func (c *comparer) isOtherTypedef(p pair) bool {
	n, _ := nameOf(p[0])
	if p[0].Kind != ctype.Typedef || len(c.sides[0].definitions[n]) < 2 || len(c.sides[1].definitions[n]) < 2 {
		return false
	}
	f := c.fingerprints()
	isKept := func(side int) bool {
		return slices.ContainsFunc(c.sides[1-side].definitions[n], func(t *ctype.Type) bool { return f.lookAlike(p[side], t) })
	}
	return !f.lookAlike(p[0], p[1]) && isKept(0) && isKept(1)
}

// leftOver returns the definitions of a name that still need a partner. One that the other side has unchanged needs none,
// even if that copy is taken. After an additive merge both sides have the old and the new struct: the symbols pair
// old with new, and the two that remain are no change from new to old.
func (c *comparer) leftOver(side int, n name) []*ctype.Type {
	s, other, f := c.sides[side], c.sides[1-side], c.fingerprints()
	isTaken := map[uint64]bool{} // by deepest hash: whether all such definitions of the other side are paired
	for _, t := range other.definitions[n] {
		hash := f.of[t].now
		taken, isKnown := isTaken[hash]
		isTaken[hash] = other.paired[t] && (taken || !isKnown)
	}
	return slices.DeleteFunc(slices.Clone(s.definitions[n]), func(t *ctype.Type) bool { return s.paired[t] || isTaken[f.of[t].now] })
}

// constants returns the values of the enumerators of anonymous enums: all of
// them, and those whose enum nothing refers to.
func (s *side) constants() (all, free map[string][]string) {
	used := map[ctype.ID]bool{}
	use := func(id *ctype.ID) {
		if t := s.Types.Type(*id); t != nil && t.Kind == ctype.Enum {
			used[*id] = true
		}
	}
	for _, t := range s.Types.All() {
		t.Refs(use)
	}
	all, free = map[string][]string{}, map[string][]string{}
	for id, t := range s.Types.All() {
		if t.Kind != ctype.Enum || t.Name != "" {
			continue
		}
		for _, e := range t.Enumerators {
			all[e.Name] = append(all[e.Name], t.Constant(e))
			if !used[id] && !s.paired[t] {
				free[e.Name] = append(free[e.Name], t.Constant(e))
			}
		}
	}
	return all, free
}

// compareConstants takes the enums that have neither a name nor a user one enumerator at a time.
func (c *comparer) compareConstants(oneSided bool) {
	const subject = "enum {...}"
	oldAll, oldFree := c.sides[0].constants()
	newAll, newFree := c.sides[1].constants()
	lacking := func(values, others []string) []string {
		return slices.DeleteFunc(slices.Sorted(slices.Values(values)), func(v string) bool { return slices.Contains(others, v) })
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(oldFree)), maps.Keys(newFree))
	slices.Sort(names)
	for _, n := range slices.Compact(names) {
		if len(oldAll[n]) > 0 && len(newAll[n]) > 0 {
			c.types++
		}
		gone, come := lacking(oldFree[n], newAll[n]), lacking(newFree[n], oldAll[n])
		switch {
		case len(gone) > 0 && len(come) > 0:
			c.enumeratorChanged(subject, n, gone[0], come[0])
		case len(gone) > 0 && oneSided:
			c.enumeratorRemoved(subject, n, gone[0])
		case len(come) > 0 && oneSided:
			c.enumeratorAdded(subject, n, come[0])
		}
	}
}

// reportOneSided reports the definitions that are left without a counterpart.
func (c *comparer) reportOneSided(all bool) {
	for i, s := range c.sides {
		other, reached := c.sides[1-i], s.reachedFrom(s.loose)
		var changes []Change
		for n, definitions := range s.definitions {
			for _, t := range definitions {
				if s.paired[t] || (!all && !reached[t]) || (other.declared[n] && len(other.definitions[n]) == 0) {
					continue
				}
				// Two definitions may differ only in whether what they point to is defined.
				if slices.ContainsFunc(other.definitions[n], func(u *ctype.Type) bool { return c.fingerprints().lookAlike(t, u) }) {
					continue
				}
				event := [2]string{"removed", "added"}[i]
				change := Change{Subject: n.String(), Kind: "type-" + event, Message: event}
				if len(other.definitions[n]) > 0 {
					change.Message = "one of several definitions " + event
				}
				changes = append(changes, change)
			}
		}
		slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Subject, b.Subject) })
		c.changes = append(c.changes, changes...)
	}
}

// reachedFrom returns the types that the given ones lead to, short of those that are paired.
func (s *side) reachedFrom(types []*ctype.Type) map[*ctype.Type]bool {
	return s.reached(types, func(t *ctype.Type) bool { return !s.paired[t] || t.Name == "" })
}

// reached returns the types that the given ones lead to, through those that pass a test.
func (s *side) reached(types []*ctype.Type, passes func(*ctype.Type) bool) map[*ctype.Type]bool {
	reached := map[*ctype.Type]bool{}
	for stack := slices.Clone(types); len(stack) > 0; {
		t := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if t != nil && !reached[t] && passes(t) {
			reached[t] = true
			t.Refs(func(id *ctype.ID) { stack = append(stack, s.Types.Type(*id)) })
		}
	}
	return reached
}
