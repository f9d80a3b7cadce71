package codemap

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

// lineOwner is a unit, by where its lines are in .debug_line.
type lineOwner struct {
	offset uint64
	unit   int
}

// findStarts lists where the sequences of all units start, in order of address.
func (d *dwarfSource) findStarts() (starts []dwarf.LineStart) {
	section, err := d.debug.Lines()
	if err != nil || len(d.units) == 0 || d.owner.File.Type == elf.ET_REL {
		return nil
	}
	for s := range d.debug.Data.Units[0].LineStarts(section) {
		s.Address = d.owner.File.CodeAddress(s.Address)
		if s.Address != 0 && d.inCode(dwarf.Range{Low: s.Address, High: s.Address + 1}) {
			starts = append(starts, s)
		}
	}
	slices.SortFunc(starts, func(a, b dwarf.LineStart) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Offset, b.Offset))
	})
	return starts
}

// sharedStarts returns the starts of the sequences that hold an address, or nil unless there are several.
func (d *dwarfSource) sharedStarts(address uint64) []dwarf.LineStart {
	all := d.starts()
	end := sort.Search(len(all), func(i int) bool { return all[i].Address > address })
	if end < 2 || all[end-2].Address != all[end-1].Address {
		return nil
	}
	return all[sort.Search(end, func(i int) bool { return all[i].Address >= all[end-1].Address }):end]
}

// findLineOwners reads only the first entry of each unit.
func (d *dwarfSource) findLineOwners() (owners []lineOwner) {
	c := newCursor()
	for _, u := range d.debug.Data.Units {
		if !d.mayHaveCode(u) {
			continue
		}
		c.Start(u)
		if c.Next() && c.Tag != dwarf.TagPartialUnit {
			c.Decode()
			if offset, hasLines := c.SectionOffset(fieldStmtList); hasLines {
				owners = append(owners, lineOwner{offset, u.Index})
			}
		}
	}
	slices.SortStableFunc(owners, func(a, b lineOwner) int { return cmp.Compare(a.offset, b.offset) })
	return owners
}

// unitsOf returns the units that have some sequences.
func (d *dwarfSource) unitsOf(starts []dwarf.LineStart) (units []int) {
	owners := d.lineOwners()
	for _, s := range starts {
		if i := sort.Search(len(owners), func(i int) bool { return owners[i].offset > s.Offset }) - 1; i >= 0 {
			units = append(units, owners[i].unit)
		}
	}
	return slices.Compact(units)
}

// sequence is the lines of a section that the linker may have folded.
type sequence struct {
	rows    []dwarf.Row
	opening dwarf.Row // the first, which rows lacks if an inlined call starts at the same address
}

// sharedCode is a unit's part of the code at which several sequences start. gold points every unit's copy
// of an inline function at the one that it kept, so in C++ that is most of the code.
type sharedCode struct {
	sequences []sequence
	places    spans               // items are indexes in sequences
	scopes    map[uint64][]*scope // by where each of their ranges starts
}

// keepShared copies the sequences, of those just read, that start where another does.
func (d *decoder) keepShared(t *unitTable, compDir string) {
	start, count := 0, 0
	for i, row := range d.rows {
		if row.File != dwarf.EndOfSequence {
			continue
		}
		rows, opening := d.rows[start:i+1], d.program.Openings[count]
		start, count = i+1, count+1
		if shared := d.sharedStarts(rows[0].Address); shared != nil && shared[0].Address == rows[0].Address {
			t.shared.places.add(rows[0].Address, row.Address, len(t.shared.sequences))
			t.shared.sequences = append(t.shared.sequences, sequence{slices.Clone(rows), opening})
			if uint64(opening.File) < uint64(len(t.paths)) {
				t.paths[opening.File] = d.program.Path(opening.File, compDir)
			}
		}
	}
	t.shared.places.sort()
	t.shared.scopes = map[uint64][]*scope{}
	for i := range t.scopes {
		for _, r := range t.rangesOf(&t.scopes[i]) {
			t.shared.scopes[r.Low] = append(t.shared.scopes[r.Low], &t.scopes[i])
		}
	}
}
