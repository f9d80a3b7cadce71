package frame

import "slices"

// maxChoices is enough for the candidates of any of glibc's IFUNCs.
const maxChoices = 24

// choiceStep is a list of tables, as the list before it and its last member.
type choiceStep struct {
	before uint32
	last   Table
}

// Entry returns the address that entry i gives, with any CodeBit. If it fails, that is the address of what is not constant.
func (t *Table) Entry(p Program, i uint64, wordSize int) (uint64, bool) {
	at := t.Start + i*t.Stride
	n, ok := p.TableEntry(at, int(t.size))
	if ok && t.through && n != 0 {
		at = n + t.field
		n, ok = p.TableEntry(at, wordSize)
	}
	if !ok {
		return at, false
	}
	return t.address(i, n, uint8(wordSize)), true
}

func (t *Table) address(i, entry uint64, wordSize uint8) uint64 {
	if t.signed {
		entry = uint64(signExtend(entry, t.size))
	}
	entry <<= t.shift
	if t.relative {
		entry += t.Start + i*t.Stride
	}
	return (entry + t.add) & ones(wordSize)
}

// IsPlain reports whether each entry is itself the address.
func (t *Table) IsPlain(wordSize int) bool {
	return int(t.size) == wordSize && !t.through && !t.relative && t.shift == 0 && t.add == 0
}

func (t *Table) isConstant() bool { return t.size == 0 }

// chooseAmong returns the value of a list of tables. Equal lists give equal values.
func (w *Walker) chooseAmong(tables []Table) value {
	list := uint32(0)
	for i, t := range tables {
		step := choiceStep{list, t}
		next, known := w.choiceIndex[step]
		if !known {
			next = uint32(len(w.choices))
			w.choiceIndex[step] = next
			w.choices = append(w.choices, slices.Clone(tables[:i+1]))
		}
		list = next
	}
	return value{tag: choice, lo: uint64(list)}
}

// mapChoice shifts each member left, and then adds to it.
func (w *Walker) mapChoice(v value, shift uint8, add uint64) value {
	var room [maxChoices]Table
	tables := append(room[:0], w.choices[v.lo]...)
	for i := range tables {
		t := &tables[i]
		if !t.isConstant() {
			t.shift += shift
			if t.shift >= 32 || (t.relative && shift > 0) {
				return value{}
			}
		}
		t.add = (t.add<<shift + add) & w.mask
	}
	return w.chooseAmong(tables)
}

// doubt marks the tables of a choice as found through a hint.
func (w *Walker) doubt(v value) value {
	if v.kind() != choice {
		return value{}
	}
	tables := slices.Clone(w.choices[v.lo])
	for i := range tables {
		tables[i].doubtful = true
		if tables[i].isConstant() {
			return value{}
		}
	}
	return w.chooseAmong(tables)
}

// addPlace adds to an entry of a table the address that it was read from, if that is what place is.
func (w *Walker) addPlace(entry, place value) (value, bool) {
	if entry.kind() != choice || (place.kind() != number && place.kind() != indexed) || len(w.choices[entry.lo]) != 1 {
		return value{}, false
	}
	t := w.choices[entry.lo][0]
	if t.isConstant() || t.relative || t.Start != place.lo || t.Stride != place.stride {
		return value{}, false
	}
	t.relative = true
	return w.chooseAmong([]Table{t}), true
}

func (w *Walker) extendChoice(v value, size uint8, signed bool) (value, bool) {
	var room [maxChoices]Table
	tables := append(room[:0], w.choices[v.lo]...)
	for i := range tables {
		switch t := &tables[i]; {
		case t.isConstant() && t.add <= ones(size)>>1:
		case t.size == size && t.shift == 0 && t.add == 0 && !t.relative:
			t.signed = signed
		case t.isConstant() || t.relative || t.size > size || t.signed || t.add > wide || ones(t.size)<<t.shift+t.add > ones(size)>>1:
			return value{}, false
		}
	}
	return w.chooseAmong(tables), true
}

// asNumber turns a choice into the range that holds it, and leaves other values alone.
func (w *Walker) asNumber(v value) value {
	if v.kind() != choice {
		return v
	}
	var all value
	for i, t := range w.choices[v.lo] {
		member := constant(t.add, address)
		if !t.isConstant() {
			if t.signed || t.relative || t.doubtful || t.size > 2 || t.add > w.mask-ones(t.size)<<t.shift {
				return value{}
			}
			member = between(t.add, t.add+ones(t.size)<<t.shift, 1<<t.shift, 0)
		}
		if i == 0 {
			all = member
		}
		all = span(all, member)
	}
	return all
}

// appendMembers adds the members of v that the list lacks, and fails if v has no list of members.
func (w *Walker) appendMembers(list []Table, v value) ([]Table, bool) {
	var room [2]Table
	var members []Table
	switch {
	case v.kind() == choice:
		members = w.choices[v.lo]
	case v.kind() == number && v.count() <= 2:
		members = append(room[:0], Table{add: v.lo}, Table{add: v.hi})
	default:
		return list, false
	}
	for _, t := range members {
		if !slices.Contains(list, t) {
			if len(list) == maxChoices {
				return list, false
			}
			list = append(list, t)
		}
	}
	return list, true
}

// either returns the choice of the members of both values. It is a itself if b adds nothing.
func (w *Walker) either(a, b value) (value, bool) {
	var room [maxChoices]Table
	list, ok := w.appendMembers(room[:0], a)
	if ok {
		list, ok = w.appendMembers(list, b)
	}
	if ok {
		return w.chooseAmong(list), true
	}
	if len(list) > 0 && list[0].isConstant() && w.isLabel(list[0].add&^w.CodeBit) {
		return someLabel(list[0].add), true
	}
	return value{}, false
}
