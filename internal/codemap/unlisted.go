package codemap

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
)

// claim is what a unit's own entry says about its code.
type claim struct {
	ranges []dwarf.Range
	// beyond is what follows the end of its list of ranges. Arm's linker writes two zeros for a discarded
	// function, which also end a list. So in [a, b) [0, 0) [c, d) [0, 0), the second range may be the unit's.
	beyond []dwarf.Range
	// isPartial says that the unit may have other code, so that it must be decoded.
	isPartial bool
	err       error
}

func readClaim(c *dwarf.Cursor, u *dwarf.Unit) (found claim) {
	c.Start(u)
	if c.Next() {
		c.Decode()
		found.ranges, found.beyond = c.AppendRanges(nil), c.RangesPastEnd()
		// In strict DWARF 2 a unit has one range at most, however many sections it has.
		found.isPartial = c.Tag == dwarf.TagCompileUnit && u.Version < 3
	}
	found.err = c.Err()
	return found
}

// readUnlisted finds the code of the units that .debug_aranges leaves out.
func (d *dwarfSource) readUnlisted() *spans {
	listed := d.listed()
	var units []*dwarf.Unit
	for _, u := range d.debug.Data.Units {
		if !d.units[u.Index].listed && d.mayHaveCode(u) {
			units = append(units, u)
		}
	}
	claims := make([]claim, len(units))
	_ = parallel.EachWith(len(units), func() *dwarf.Cursor { return dwarf.NewCursor() }, func(c *dwarf.Cursor, i int) error {
		claims[i] = readClaim(c, units[i])
		return nil
	})
	found := &spans{}
	add := func(u *dwarf.Unit, r dwarf.Range) {
		r.Low = d.owner.File.CodeAddress(r.Low)
		if d.inCode(r) {
			found.add(r.Low, r.High, u.Index)
		}
	}
	for i, u := range units {
		for _, r := range claims[i].ranges {
			add(u, r)
		}
		if d.unreadable == nil {
			d.unreadable = claims[i].err
		}
	}
	found.sort()

	isUnclaimed := func(r dwarf.Range) bool {
		last := r.High - 1
		return d.inCode(r) && found.first(last) == nil && listed.first(last) == nil
	}
	decoded := make([]*unitTable, len(units))
	_ = parallel.Each(len(units), func(i int) error {
		if claims[i].isPartial || slices.ContainsFunc(claims[i].beyond, isUnclaimed) {
			decoded[i] = d.table(units[i].Index, withScopes)
		}
		return nil
	})
	for i, t := range decoded {
		if t == nil {
			continue
		}
		for _, s := range t.functions.all {
			add(units[i], dwarf.Range{Low: s.low, High: s.high})
		}
		if d.unreadable == nil {
			d.unreadable = t.err
		}
	}
	found.sort()
	return found
}
