package family

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// The units of the set in which the new types meet the base.
const (
	baseUnit = iota
	newUnit
	units
)

// Rebase returns the same types and symbols, with the ID that the base has for
// every type that it has, and new IDs for the rest.
//
// It deduplicates the base and the new types together. A class of equal types takes the ID of
// its first member in the base, and the other classes are numbered after the base's last:
//
//	parent          new types        result
//	1 int           1 struct job     the child's first ID
//	2 int *         2 int *          2
//	                3 int            1
func (b *Base) Rebase(info *typeinfo.Info) (*typeinfo.Info, error) {
	if b.parent == nil && b.previous == nil {
		return info, nil
	}
	set := dedup.NewSet(units)
	var unit [units]dedup.Unit
	var refOf [units]func(ctype.ID) dedup.Ref
	parent := b.usableParent()
	_ = parallel.Each(units, func(i int) error {
		unit[i].Reset()
		if i == baseUnit {
			refOf[i] = unit[i].AddFamily(set, parent, b.previous)
		} else {
			refOf[i] = unit[i].AddFamily(set, nil, info.Types)
		}
		set.NewShaper().Add(i, &unit[i])
		return nil
	})
	merged := set.Merge(info.Types.PointerSize())

	finalID := make([]ctype.ID, merged.Types.Len()+1) // by merged ID
	incomplete := incompleteNodes(&unit[baseUnit], merged)
	pin := func(g *ctype.Graph, last ctype.ID) {
		for id := range g.All() {
			ref := refOf[baseUnit](id)
			if class := merged.ID(baseUnit, ref); id <= last && !incomplete[ref] && finalID[class] == ctype.None {
				finalID[class] = id
			}
		}
	}
	result := ctype.New(info.Types.PointerSize())
	if parent != nil {
		pin(parent, b.last)
		result = ctype.NewChild(info.Types.PointerSize())
	}
	if b.previous != nil {
		pin(b.previous, b.previous.Last())
		for _, t := range b.previous.All() {
			result.Add(*t)
		}
	}

	var added []ctype.ID // merged IDs, in the order in which they get final ones
	next := ctype.ID(result.Len())
	if result.IsChild() {
		next += ctype.ChildBase
	}
	place := func(class ctype.ID) ctype.ID {
		if class != ctype.None && finalID[class] == ctype.None {
			next++
			finalID[class] = next
			added = append(added, class)
		}
		return finalID[class]
	}
	newID := func(id ctype.ID) ctype.ID { return place(merged.ID(newUnit, refOf[newUnit](id))) }
	for id := range info.Types.All() {
		newID(id)
	}
	for i := 0; i < len(added); i++ { // place may add more
		result.Add(typeinfo.Relinked(*merged.Types.Type(added[i]), place))
	}
	if parent != nil {
		if err := result.SetParent(b.parent); err != nil {
			return nil, err
		}
	}
	return info.Renumbered(result, newID), nil
}

// usableParent leaves out the types after the label, if nothing before it needs
// them. They could only make a name ambiguous that was not when the label was set.
func (b *Base) usableParent() *ctype.Graph {
	if b.parent == nil || b.last == b.parent.Last() {
		return b.parent
	}
	labelled := ctype.New(b.parent.PointerSize())
	for id := range b.last {
		labelled.Add(*b.parent.Type(id + 1))
	}
	closed := labelled.Check() == nil
	if b.previous != nil {
		for _, t := range b.previous.All() {
			t.Refs(func(id *ctype.ID) { closed = closed && (*id <= b.last || *id > ctype.ChildBase) })
		}
	}
	if closed {
		return labelled
	}
	return b.parent
}

// incompleteNodes marks the base's forwards that now have a definition, and the
// pointers, typedefs and so on that lead to them. Those are the same types as
// their complete twins, but a variable that used them would lose its layout.
// It stops at structs, or one definition would copy most of a kernel into a module.
func incompleteNodes(base *dedup.Unit, merged *dedup.Result) []bool {
	incomplete := make([]bool, len(base.Nodes))
	var queue []dedup.Ref
	for i, n := range base.Nodes {
		if n.Kind == ctype.Forward && merged.Types.Type(merged.ID(baseUnit, dedup.Ref(i))).Kind != ctype.Forward {
			incomplete[i] = true
			queue = append(queue, dedup.Ref(i))
		}
	}
	if queue == nil {
		return incomplete
	}
	users := make([][]dedup.Ref, len(base.Nodes))
	for i := range base.Nodes {
		if n := &base.Nodes[i]; !n.Kind.IsTagged() {
			users[n.Ref] = append(users[n.Ref], dedup.Ref(i))
			for _, param := range base.FieldsOf(n) {
				users[param.Type] = append(users[param.Type], dedup.Ref(i))
			}
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, user := range users[queue[i]] {
			if !incomplete[user] {
				incomplete[user] = true
				queue = append(queue, user)
			}
		}
	}
	return incomplete
}
