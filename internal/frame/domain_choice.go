package frame

import "slices"

// maxChoices is enough for the candidates of any of glibc's IFUNCs.
const maxChoices = 24

// choiceLists interns the lists of tables that choices stand for, so that equal choices are equal values.
type choiceLists struct {
	lists [][]Table // 0 is the empty list
	index map[choiceStep]uint32
}

// choiceStep is a list of tables, as the list before it and its last member.
type choiceStep struct {
	before uint32
	last   Table
}

func (c *choiceLists) reset() {
	c.lists = append(c.lists[:0], nil)
	c.index = Emptied(c.index)
}

// tablesOf returns the members of a choice. The caller must not change them.
func (d *domain) tablesOf(v value) []Table { return d.choices.lists[v.lo] }

// chooseAmong returns the value of a list of tables.
func (d *domain) chooseAmong(tables ...Table) value {
	c, list := &d.choices, uint32(0)
	for i, t := range tables {
		step := choiceStep{list, t}
		next, isKnown := c.index[step]
		if !isKnown {
			next = uint32(len(c.lists))
			c.index[step] = next
			c.lists = append(c.lists, slices.Clone(tables[:i+1]))
		}
		list = next
	}
	return value{tag: tagOf(choice, 0), lo: uint64(list)}
}

// mapChoice shifts each member left, and then adds to it.
func (d *domain) mapChoice(v value, shift uint8, add uint64) value {
	var room [maxChoices]Table
	tables := append(room[:0], d.tablesOf(v)...)
	for i := range tables {
		t := &tables[i]
		if !t.isConstant() {
			t.shift += shift
			if t.shift >= 32 || (t.isRelative && shift > 0) {
				return value{}
			}
		}
		t.add = (t.add<<shift + add) & d.mask
	}
	return d.chooseAmong(tables...)
}

// markGuessed marks the tables of a choice as found through a hint.
func (d *domain) markGuessed(v value) value {
	if v.kind() != choice {
		return value{}
	}
	tables := slices.Clone(d.tablesOf(v))
	for i := range tables {
		if tables[i].isConstant() {
			return value{}
		}
		tables[i].isGuessed = true
	}
	return d.chooseAmong(tables...)
}

// addOwnAddress adds to an entry of a table the address that it was read from, if that is what place is.
func (d *domain) addOwnAddress(entry, place value) (value, bool) {
	if entry.kind() != choice || !place.isSequence() || len(d.tablesOf(entry)) != 1 {
		return value{}, false
	}
	t := d.tablesOf(entry)[0]
	if t.isConstant() || t.isRelative || t.Start != place.lo || t.Stride != place.stride {
		return value{}, false
	}
	t.isRelative = true
	return d.chooseAmong(t), true
}

// extendChoice fails if that would change any member in a way that a Table cannot say.
func (d *domain) extendChoice(v value, size uint8, isSigned bool) (value, bool) {
	var room [maxChoices]Table
	tables, most := append(room[:0], d.tablesOf(v)...), ones(size)>>1
	for i := range tables {
		switch t := &tables[i]; {
		case t.isConstant():
			if t.add > most {
				return value{}, false
			}
		case t.size == size && t.shift == 0 && t.add == 0 && !t.isRelative:
			t.isSigned = isSigned
		case t.isRelative || t.size > size || t.isSigned || t.add > manyMembers || ones(t.size)<<t.shift+t.add > most:
			return value{}, false
		}
	}
	return d.chooseAmong(tables...), true
}

// asInterval turns a choice into the interval that holds it, and leaves other values alone.
func (d *domain) asInterval(v value) value {
	if v.kind() != choice {
		return v
	}
	var all value
	for i, t := range d.tablesOf(v) {
		member := constant(t.add, isAddress)
		if !t.isConstant() {
			largest := ones(t.size) << t.shift
			if t.isSigned || t.isRelative || t.isGuessed || t.size > 2 || t.add > d.mask-largest {
				return value{}
			}
			member = between(t.add, t.add+largest, 1<<t.shift, 0)
		}
		if i == 0 {
			all = member
		}
		all = hull(all, member)
	}
	return all
}

// appendMembers adds the members of v that the list lacks. It fails if v has no list of members, or the list is full.
func (d *domain) appendMembers(list []Table, v value) ([]Table, bool) {
	var room [2]Table
	var members []Table
	switch {
	case v.kind() == choice:
		members = d.tablesOf(v)
	case v.kind() == interval && v.count() <= 2:
		members = append(room[:0], Table{add: v.lo}, Table{add: v.hi})
	default:
		return list, false
	}
	for _, t := range members {
		if slices.Contains(list, t) {
			continue
		}
		if len(list) == maxChoices {
			return list, false
		}
		list = append(list, t)
	}
	return list, true
}

// union returns the choice of the members of both values. It is a itself if b adds nothing.
func (d *domain) union(a, b value) (value, bool) {
	var room [maxChoices]Table
	list, ok := d.appendMembers(room[:0], a)
	if ok {
		list, ok = d.appendMembers(list, b)
	}
	switch {
	case ok:
		return d.chooseAmong(list...), true
	case len(list) > 0 && list[0].isConstant() && d.body.isLabel(list[0].add):
		// In a part with no stated size, what seems to be a label may be a later function.
		if d.body.partAt(list[0].add&^d.CodeBit).IsSized || a.has(isInlinedReturn) {
			return someLabel(list[0].add), true
		}
	}
	return value{}, false
}
