package codemap

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
)

// piece is a run of code that becomes one GSYM function.
type piece struct {
	dwarf.Range
	name  string
	table *unitTable // nil if it has no lines
	scope *scope     // nil if it is not a function of that table
	index uint32     // of scope
}

// GSYM returns a GSYM file that gives the frames that the DWARF and the symbols
// give, less their columns. It fails if any unit cannot be read whole.
func (m *Map) GSYM() ([]byte, error) {
	if m.incomplete != nil {
		return nil, m.incomplete
	}
	d := m.dwarf
	if d == nil {
		return nil, m.File.Errorf("%w", dwarf.ErrNoDebugInfo)
	}
	tables := make([]*unitTable, len(d.units))
	err := parallel.Each(len(tables), func(i int) error {
		m.log.Progress("reading lines", i, len(tables))
		if d.mayHaveCode(d.debug.Data.Units[i]) {
			tables[i] = d.table(i, withScopes)
			return tables[i].err
		}
		return nil
	})
	if err != nil {
		return nil, m.File.Errorf("%w", err)
	}
	tables = slices.DeleteFunc(tables, func(t *unitTable) bool { return t == nil })
	pieces := overlay(nil, functionPieces(tables))
	pieces = overlay(pieces, m.symbolPieces())
	pieces = overlay(pieces, assemblyPieces(tables))

	w := gsym.NewWriter(m.File.Order)
	var f gsym.Function
	for _, p := range pieces {
		f = gsym.Function{Range: gsym.Range(p.Range), Name: cmp.Or(p.name, program.NamelessInGSYM), Lines: f.Lines[:0], Inlines: f.Inlines[:0]}
		if p.table != nil {
			f.Lines = p.appendLines(f.Lines)
		}
		if p.scope != nil {
			f.Inlines = p.appendInlines(f.Inlines)
		}
		for _, twin := range m.DroppedTwins(p.Low) {
			f.Merged = append(f.Merged, twin.Link)
		}
		w.Add(&f)
	}
	data, err := w.Bytes(debugfile.BuildID(m.File))
	if err != nil {
		return nil, m.File.Errorf("%w", err)
	}
	return data, nil
}

func functionPieces(tables []*unitTable) (pieces []piece) {
	for _, t := range tables {
		for _, s := range slices.Backward(t.functions.all) { // the order in which look-ups prefer them
			function := &t.scopes[s.item]
			pieces = append(pieces, piece{dwarf.Range{Low: s.low, High: s.high}, function.name, t, function, uint32(s.item)})
		}
	}
	return pieces
}

// symbolPieces gives each symbol the lines of the unit that a look-up would find.
func (m *Map) symbolPieces() (pieces []piece) {
	for _, s := range m.symbols().Code() {
		if s.Size == 0 {
			s, _ = m.SymbolAt(s.Address) // which has the size of any alias
		}
		p := piece{Range: dwarf.Range{Low: s.Address, High: s.Address + max(s.Size, 1)}, name: s.Name}
		for t := range m.dwarf.tablesAt(s.Address, withScopes) {
			if t.sourceAt(s.Address).file != dwarf.EndOfSequence {
				p.table = t
				break
			}
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func assemblyPieces(tables []*unitTable) (pieces []piece) {
	for _, t := range tables {
		if t.assembly {
			for _, r := range t.sequences() {
				pieces = append(pieces, piece{Range: r, table: t})
			}
		}
	}
	return pieces
}

// overlay fills the gaps in upper, which is in order and has no overlaps, with
// parts of lower. Among those, as in a look-up, the one that starts nearest
// wins, and then the first.
func overlay(upper, lower []piece) []piece {
	var index spans
	edges := make([]uint64, 0, 2*(len(upper)+len(lower)))
	for i, p := range lower {
		index.add(p.Low, p.High, i)
		edges = append(edges, p.Low, p.High)
	}
	for _, p := range upper {
		edges = append(edges, p.Low, p.High)
	}
	index.sort()
	slices.Sort(edges)
	edges = slices.Compact(edges)
	var result []piece
	var previous *piece
	for i := 0; i+1 < len(edges); i++ {
		for len(upper) > 0 && upper[0].High <= edges[i] {
			upper = upper[1:]
		}
		var owner *piece
		if len(upper) > 0 && upper[0].Low <= edges[i] {
			owner = &upper[0]
		} else if s := index.first(edges[i]); s != nil {
			owner = &lower[s.item]
		}
		if owner != nil && owner != previous {
			result = append(result, *owner)
			result[len(result)-1].Low = edges[i]
		}
		previous = owner
		if owner != nil {
			result[len(result)-1].High = edges[i+1]
		}
	}
	return result
}

func (p *piece) appendLines(lines []gsym.Line) []gsym.Line {
	t := p.table
	first := t.rowIndex(p.Low)
	if first < 0 {
		lines = append(lines, gsym.Line{Address: p.Low})
		first = 0
	}
	for i := first; i < len(t.rows) && t.rows[i].Address < p.High; i++ {
		line := gsym.Line{Address: max(t.rows[i].Address, p.Low)}
		if t.rows[i].File != dwarf.EndOfSequence {
			line.Path, line.Line = t.path(t.rows[i].File), t.rows[i].Line
		}
		switch last := len(lines) - 1; {
		case last >= 0 && lines[last].Address >= line.Address:
			lines[last].Path, lines[last].Line = line.Path, line.Line
		case last < 0 || lines[last].Line != line.Line || lines[last].Path != line.Path:
			lines = append(lines, line)
		}
	}
	return lines
}

// appendInlines cuts each call down to what lies in its caller, as GSYM requires.
func (p *piece) appendInlines(inlines []gsym.Inline) []gsym.Inline {
	type caller struct {
		end    uint32
		ranges []gsym.Range
	}
	t := p.table
	callers := []caller{{p.scope.end, []gsym.Range{gsym.Range(p.Range)}}}
	for i := p.index + 1; i < p.scope.end; {
		for i >= callers[len(callers)-1].end {
			callers = callers[:len(callers)-1]
		}
		s := &t.scopes[i]
		ranges := intersect(t.rangesOf(s), callers[len(callers)-1].ranges)
		if s.isFunction || len(ranges) == 0 {
			i = s.end
			continue
		}
		inlines = append(inlines, gsym.Inline{
			Depth: len(callers), Ranges: ranges, Name: cmp.Or(s.name, program.NamelessInGSYM), CallPath: t.path(s.call.file), CallLine: s.call.line,
		})
		callers = append(callers, caller{s.end, ranges})
		i++
	}
	return inlines
}

// intersect returns ranges in order, none touching the next. So must outer be.
func intersect(inner []dwarf.Range, outer []gsym.Range) []gsym.Range {
	var common []gsym.Range
	for _, r := range inner {
		i, _ := slices.BinarySearchFunc(outer, r.Low, func(o gsym.Range, low uint64) int { return cmp.Compare(o.High-1, low) })
		for ; i < len(outer) && outer[i].Low < r.High; i++ {
			common = append(common, gsym.Range{Low: max(r.Low, outer[i].Low), High: min(r.High, outer[i].High)})
		}
	}
	slices.SortFunc(common, func(a, b gsym.Range) int { return cmp.Compare(a.Low, b.Low) })
	joined := common[:0]
	for _, r := range common {
		if last := len(joined) - 1; last >= 0 && r.Low <= joined[last].High {
			joined[last].High = max(joined[last].High, r.High)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}
