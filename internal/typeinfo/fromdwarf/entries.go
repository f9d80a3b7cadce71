package fromdwarf

import (
	"errors"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Entry is the entry of a type. A split unit must stay open while it is converted.
type Entry struct {
	Unit   *dwarf.Unit
	Offset dwarf.Offset
}

// askedType is an Entry, and what became of it.
type askedType struct {
	offset dwarf.Offset
	index  int // among the entries
	slot   int
	ref    dedup.Ref // 0 until its unit has been read
}

// ConvertEntries is ConvertWithReferences for only the units that hold some types, and those that they refer to.
// It returns an ID for each entry, which is None if its unit is damaged, or not in C or C++.
func ConvertEntries(f *elffile.File, debug *debugfile.Debug, entries []Entry) (*ctype.Graph, []ctype.ID, error) {
	c := &conversion{file: f, debug: debug, data: debug.Data, detailed: true, withReferences: true, asked: map[unitKey][]askedType{}}
	c.usualPointerSize = arch.Of(f).PointerSize
	c.pointerSize = c.findPointerSize()
	var units []*dwarf.Unit
	for i, e := range entries {
		key := keyOf(e.Unit)
		if c.asked[key] == nil {
			units = append(units, e.Unit)
		}
		c.asked[key] = append(c.asked[key], askedType{offset: e.Offset, index: i})
	}
	// A split unit's index is not its own, so the slots that go by index stay empty.
	first := len(c.data.Units)
	last := first + len(units)
	c.set, c.outcomes = dedup.NewSet(last+1), make([]outcome, last+1)
	_ = parallel.EachWith(len(units), func() *builder { return newBuilder(c) }, func(b *builder, i int) error {
		if err := b.build(first+i, units[i:i+1], false); errors.Is(err, errEntangled) || errors.Is(err, errPartial) {
			c.outcomes[first+i] = outcome{postponed: units[i]}
		}
		return nil
	})
	if rest := remainingUnits(c.outcomes); rest != nil {
		_ = newBuilder(c).build(last, rest, true) // its types then get no ID
	}
	merged := c.set.Merge(c.pointerSize)
	if err := c.checkTypes(merged.Types, status.Log{}); err != nil {
		return nil, nil, f.Errorf("damaged debug information: %w", err)
	}
	ids := make([]ctype.ID, len(entries))
	for _, asked := range c.asked {
		for _, a := range asked {
			ids[a.index] = merged.ID(a.slot, a.ref)
		}
	}
	return merged.Types, ids, nil
}

// collectAsked needs the types in their final form.
func (b *builder) collectAsked() {
	for _, s := range b.sources {
		asked := b.asked[keyOf(s.unit)]
		for i := range asked {
			a := &asked[i]
			if position := a.offset - s.unit.Offset; !s.foreign && position < dwarf.Offset(len(s.unit.Bytes)) {
				a.slot, a.ref = int(b.slot), b.finalTypeAt(pending|dedup.Ref(s.base+uint32(position)))
			}
		}
	}
}
