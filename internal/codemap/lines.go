package codemap

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

type fileSum struct {
	file uint32
	sum  dwarf.Checksum
}

// Checksum returns what the compiler recorded for the File of one of an address's frames, if it did.
func (m *Map) Checksum(address uint64, path string) (sum dwarf.Checksum, isKnown bool) {
	if m.dwarf == nil {
		return sum, false
	}
	for t := range m.dwarf.tablesAt(m.File.CodeAddress(address), withScopes) {
		if i := slices.IndexFunc(t.sums, func(s fileSum) bool { return t.path(s.file) == path }); i >= 0 {
			return t.sums[i].sum, true
		}
	}
	return sum, false
}

// IsFileOfUnit reports whether the File of one of an address's frames has some index in the line table of their unit.
func (m *Map) IsFileOfUnit(address uint64, path string, index uint32) bool {
	if m.dwarf == nil {
		return false
	}
	for t := range m.dwarf.tablesAt(m.File.CodeAddress(address), withScopes) {
		if t.path(index) == path {
			return true
		}
	}
	return false
}

func (d *decoder) readLines(t *unitTable, u *dwarf.Unit, offset uint64, compDir string) error {
	section, err := d.debug.Lines()
	if err != nil {
		return err
	}
	if err := d.program.Load(section, offset, u); err != nil {
		return err
	}
	d.rows, err = d.program.AppendRows(d.rows[:0])
	if err != nil {
		return err
	}
	sequences := d.liveSequences(t)
	count := 0
	for _, sequence := range sequences {
		count += len(sequence)
	}
	t.rows = make([]dwarf.Row, 0, count)
	for _, sequence := range sequences {
		// Of overlapping sequences, which folding identical code leaves, the first stands.
		if n := len(t.rows); n == 0 || t.rows[n-1].Address <= sequence[0].Address {
			t.rows = append(t.rows, sequence...)
		} else {
			t.overlaps = append(t.overlaps, slices.Clone(sequence))
		}
	}
	t.paths = make([]string, d.program.Files())
	use := func(file uint32) {
		if uint64(file) < uint64(len(t.paths)) && t.paths[file] == "" {
			t.paths[file] = d.program.Path(file, compDir)
			if sum := d.program.Checksum(file); sum != (dwarf.Checksum{}) {
				t.sums = append(t.sums, fileSum{file, sum})
			}
		}
	}
	for _, sequence := range sequences {
		for i := range sequence {
			use(sequence[i].File)
		}
	}
	for i := range t.scopes {
		if !t.scopes[i].isFunction {
			use(t.scopes[i].call.file)
		}
	}
	if d.wanted == withDiscarded {
		d.keepShared(t, compDir)
	}
	return nil
}

// liveSequences returns those that are not of discarded code, in order of address.
func (d *decoder) liveSequences(t *unitTable) (sequences [][]dwarf.Row) {
	start := 0
	for i := range d.rows {
		if d.rows[i].File != dwarf.EndOfSequence {
			continue
		}
		rows := d.rows[start : i+1]
		start = i + 1
		code := dwarf.Range{Low: d.owner.File.CodeAddress(rows[0].Address), High: d.rows[i].Address}
		if !d.inCode(code) || (code.Low == 0 && !d.isLiveAtZero(t, code.High)) {
			continue
		}
		for j := range rows[:len(rows)-1] {
			rows[j].Address = d.owner.File.CodeAddress(rows[j].Address)
		}
		sequences = append(sequences, rows)
	}
	slices.SortStableFunc(sequences, func(a, b []dwarf.Row) int { return cmp.Compare(a[0].Address, b[0].Address) })
	// If discarded code is just as long as the real code at zero, nothing says which lines are whose.
	if len(sequences) > 1 && sequences[1][0].Address == 0 {
		sequences = slices.DeleteFunc(sequences, func(rows []dwarf.Row) bool { return rows[0].Address == 0 })
	}
	return sequences
}

// isLiveAtZero accepts a sequence that begins with one of the unit's live
// functions and ends with one. In assembly, symbols stand for the functions.
func (d *decoder) isLiveAtZero(t *unitTable, end uint64) bool {
	if t.assembly {
		_, starts := d.owner.symbols().CodeAt(0)
		last, ends := d.owner.symbols().CodeAt(end - 1)
		return starts && ends && last.Address+max(last.Size, 1) == end
	}
	last := t.functions.first(end - 1)
	return t.functions.first(0) != nil && last != nil && last.high == end
}
