package codemap

import (
	"sort"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

// unitTable is all that is kept of a unit.
type unitTable struct {
	unit      *dwarf.Unit
	functions spans   // items are indexes in scopes
	scopes    []scope // each before its children
	ranges    []dwarf.Range
	rows      []dwarf.Row         // in order of address
	overlaps  [][]dwarf.Row       // the sequences that rows has no room for, which are those of twins
	paths     []string            // by the File of a row or a call; only those in use
	sums      []fileSum           // of those among the paths that have one
	twins     map[uint64][]string // the functions that dropTwins left out at an address
	bodiless  []scope             // functions that were discarded, or folded into others
	shared    sharedCode          // only withDiscarded
	assembly  bool
	isLTO     bool  // gcc compiled it at link time, so other units define its functions
	err       error // why the rest is incomplete
}

// scope is a function, or a call that was inlined.
type scope struct {
	name         string
	entry        dwarf.Offset
	first, count uint32 // its run of ranges
	end          uint32 // index of the scope after its last descendant
	call         source // where it was inlined; of a function, just the line that declares it
	isFunction   bool
	isMangled    bool // name is a linkage name
}

type source struct{ file, line, column, discriminator uint32 }

func (t *unitTable) rangesOf(s *scope) []dwarf.Range { return t.ranges[s.first : s.first+s.count] }

func (t *unitTable) path(file uint32) string {
	if uint64(file) >= uint64(len(t.paths)) {
		return ""
	}
	return t.paths[file]
}

func (t *unitTable) frame(name string, at source) Frame {
	return Frame{Name: name, File: t.path(at.file), Line: at.line, Column: at.column, Discriminator: at.discriminator}
}

// rowIndex returns the last row at or below an address, or -1.
func (t *unitTable) rowIndex(address uint64) int {
	return sort.Search(len(t.rows), func(i int) bool { return t.rows[i].Address > address }) - 1
}

// sourceAt gives the file EndOfSequence where there is no row.
func (t *unitTable) sourceAt(address uint64) source {
	if i := t.rowIndex(address); i >= 0 && t.rows[i].File != dwarf.EndOfSequence {
		row := &t.rows[i]
		return source{row.File, row.Line, row.Column, row.Discriminator}
	}
	return source{file: dwarf.EndOfSequence}
}

func (t *unitTable) sequences() (all []dwarf.Range) {
	start := 0
	for i, row := range t.rows {
		if row.File == dwarf.EndOfSequence {
			all = append(all, dwarf.Range{Low: t.rows[start].Address, High: row.Address})
			start = i + 1
		}
	}
	return all
}

func (t *unitTable) appendFrames(frames []Frame, address uint64, owner *Map) []Frame {
	at := t.sourceAt(address)
	function := t.functions.first(address)
	if function == nil {
		if at.file == dwarf.EndOfSequence {
			return frames
		}
		// A compiler's rows run on through the padding between functions.
		if s, ok := owner.SymbolAt(address); ok || t.assembly {
			frames = append(frames, t.frame(s.Name, at))
		}
		return frames
	}
	var buffer [32]*scope
	chain := t.appendChain(buffer[:0], uint32(function.item), address)
	for i := len(chain) - 1; i > 0; i-- {
		frames = append(frames, t.frame(chain[i].name, at))
		at = chain[i].call
	}
	return append(frames, t.frame(chain[0].name, at))
}

// appendChain appends a function, and the calls in it that hold an address, outermost first.
func (t *unitTable) appendChain(chain []*scope, function uint32, address uint64) []*scope {
	chain = append(chain, &t.scopes[function])
	for i, end := function+1, t.scopes[function].end; i < end; {
		s, holds := &t.scopes[i], false
		for _, r := range t.rangesOf(s) {
			holds = holds || (r.Low <= address && address < r.High)
		}
		if holds && !s.isFunction {
			chain = append(chain, s)
			i++
			end = s.end
		} else {
			i = s.end
		}
	}
	return chain
}
