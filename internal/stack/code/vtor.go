package code

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// addOtherHandlers adds the handlers of the tables that the program points VTOR (the vector table offset register) at,
// and those that it is seen to install. If it may install others, the reset handler gets the assumption that it does not.
func (b *builder) addOtherHandlers() {
	tables, caveat := b.tablesInUse()
	tables = append(tables, b.remappedTables()...)
	for _, t := range tables[1:] {
		b.addHandlers(t, resetVector+1)
	}
	for _, t := range tables {
		if !b.isConstant(t.start) || !b.isConstant(t.end-1) || len(b.stored.Overlapping(t.start, t.end)) > 0 {
			caveat = cmp.Or(caveat, "the vector table can be written to")
		}
	}
	if caveat == "" {
		return
	}
	for _, r := range b.routines {
		for _, s := range r.result.Stores {
			if r.id >= 0 && s.IsKnown && b.isHandler(s.Value) {
				b.addInstalled(r, s, tables)
			}
		}
	}
	b.assume(b.graph.Vectors.Vectors[0].Handler, graph.Reason{Kind: graph.FixedVectors, Detail: caveat})
	b.note(caveat + ": a handler that is installed at run time counts in the main stack only if its address is stored straight into the table")
}

// addInstalled adds the handler that a store puts into a table, by its address or by what VTOR holds.
func (b *builder) addInstalled(r *routine, s frame.Store, tables []vectorTable) {
	if s.IsAtForeign && r.readsVTOR() {
		b.addHandler(max(s.Start/4%maxVectors, resetVector+1), s.Value)
	}
	for _, t := range tables {
		if !s.IsAtForeign && t.holds(s.Start) {
			b.addHandler(max((s.Start-t.start)/4, resetVector+1), s.Value)
		}
	}
}

func (r *routine) readsVTOR() bool {
	_, reads := slices.BinarySearch(r.result.Reads, vtor)
	return reads
}

// tablesInUse returns the file's table and those whose address is written to VTOR, and says why there may be more.
func (b *builder) tablesInUse() (tables []vectorTable, caveat string) {
	tables = []vectorTable{*b.vectors}
	for _, r := range b.routines {
		if r.id < 0 {
			continue
		}
		name := b.graph.Functions[r.id].Name
		if len(r.result.PassedOn) > 0 {
			caveat = cmp.Or(caveat, name+" passes on the address of VTOR")
		}
		for _, s := range r.result.Stores {
			switch {
			case s.IsAtForeign && r.readsVTOR():
				caveat = cmp.Or(caveat, name+" may write to the table that VTOR points at")
			case !mayWriteVTOR(s):
			case s.Start != vtor || s.End != vtor+4 || !s.IsKnown:
				caveat = cmp.Or(caveat, name+" writes VTOR")
			case !slices.ContainsFunc(tables, func(t vectorTable) bool { return t.start == s.Value }):
				tables = append(tables, b.otherTable(s.Value))
				if !b.isConstant(s.Value) {
					caveat = cmp.Or(caveat, name+" writes VTOR")
				}
			}
		}
	}
	if b.dataPointsAtVTOR() {
		caveat = cmp.Or(caveat, "data holds the address of VTOR")
	}
	return tables, caveat
}

// remappedTables returns the RAM that may serve as the table with no write to VTOR: at address 0, or at the start of
// the SRAM, which parts with no VTOR can map there. It counts if the program copies its table, or stores a function there.
func (b *builder) remappedTables() (tables []vectorTable) {
	starts := []uint64{0}
	if b.isBaseline() {
		starts = append(starts, sram)
	}
	first, _ := slices.BinarySearch(b.referenced, b.vectors.start)
	mayCopyTable := b.vectors.start != 0 && first < len(b.referenced) && b.referenced[first] < b.vectors.ownEnd
	for _, start := range starts {
		t, object := b.otherTable(start), b.objects.Around(start)
		isSetAside := object == nil && start == sram && !b.Allocated.Holds(start) // by a linker script
		isArray := object != nil && object.Address == start && object.Size >= 4*systemVectors
		if start == b.vectors.start || b.isConstant(start) || (!isSetAside && !isArray) {
			continue
		}
		installs := func(s frame.Store) bool {
			return !s.IsAtForeign && t.holds(s.Start) && s.IsKnown && b.isHandler(s.Value)
		}
		if mayCopyTable || slices.ContainsFunc(b.routines, func(r *routine) bool { return slices.ContainsFunc(r.result.Stores, installs) }) {
			tables = append(tables, t)
		}
	}
	return tables
}

// mayWriteVTOR reports whether a store can reach VTOR. An indexed store that starts elsewhere than at the SCS
// or in the first words of the SCB is taken to stay inside an array of registers.
func mayWriteVTOR(s frame.Store) bool {
	isFromStart := s.Start == controlSpace || (s.Start >= controlBlock && s.Start < vtor+4)
	return !s.IsAtForeign && isFromStart && (s.End == 0 || s.End > vtor)
}

// otherTable returns the extent of a second vector table.
func (b *builder) otherTable(start uint64) vectorTable {
	t := vectorTable{start: start, end: start + b.vectors.end - b.vectors.start}
	if b.isConstant(start) {
		return b.tableAt(start)
	}
	if object := b.objects.Around(start); object != nil {
		t.end = min(object.End(), start+4*maxVectors)
	}
	return t
}

// dataPointsAtVTOR leaves out the literals, since the walks saw what was done with those.
func (b *builder) dataPointsAtVTOR() (found bool) {
	isLiteral := func(at uint64) bool {
		return slices.ContainsFunc(b.routines, func(r *routine) bool {
			_, reads := slices.BinarySearch(r.result.Reads, at)
			return reads && at >= r.entry && at < r.end && !slices.Contains(r.result.References, at)
		})
	}
	b.eachDataRange(func(s *program.Section, start, end uint64) {
		for at := (start + 3) &^ 3; at+4 <= end && !found; at += 4 {
			word := uint64(b.order.Uint32(s.Data[at-s.Start:]))
			found = word >= privateBus && slices.Contains(b.convention.Watched, word) && (!s.IsCode || !isLiteral(at))
		}
	})
	return found
}
