package ci

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

// A build without -fcallgraph-info leaves the old .ci beside the new object. Dates do not survive
// a copy or a cache, so the graphs are held against the call frame information, on any processor.

// readDepths returns, by entry, how far the call frame information follows each function's stack pointer down.
// Information that cannot be read gives none.
func readDepths(p *program.Program) map[uint64]int64 {
	table, err := p.CallFrames()
	if err != nil {
		return nil
	}
	depths := make(map[uint64]int64, len(table.FDEs))
	var rows cfi.Rows
	for i := range table.FDEs {
		d := &table.FDEs[i]
		rows.Reset(d)
		if d.Doubtful || !rows.Next() {
			continue
		}
		atEntry := rows.CFA
		for rows.Next() {
			if rows.CFA.Expression == nil && rows.CFA.Register == atEntry.Register {
				depths[d.Start] = max(depths[d.Start], rows.CFA.Offset-atEntry.Offset)
			}
		}
	}
	return depths
}

// markStale gives a gap to each function of a unit whose graph is not of the code that is at hand.
func (l *linker) markStale(s *scope, log status.Log) {
	isStale := s.isStale
	for i := range s.bodies {
		d, n := &s.bodies[i], &s.unit.bodies[i]
		if d.id == graph.NoFunction || !n.sized || s.written() {
			continue
		}
		depth := s.symbols().depthOf(s.symbolOf(d, s.symbols()))
		if d.binding == local || (d.binding == strong && l.globals[d.name] == d && d.namesake == nil) {
			depth = max(depth, l.program.depthOf(s.symbolOf(d, l.program)))
		}
		if depth <= n.frame+graph.UnrecordedBytes {
			continue
		}
		if !isStale {
			log.Warnf(s.fileName, "%s has %d bytes here and at least %d in its code (is the file left from an earlier build?)", d.name, n.frame, depth)
		}
		l.graph.Functions[d.id].RaiseFrame(depth)
		isStale = true
	}
	for i := range s.bodies {
		if id := s.bodies[i].id; isStale && id != graph.NoFunction {
			f := &l.graph.Functions[id]
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.StaleRecord, Detail: s.fileName})
		}
	}
}

func (t *Symbols) depthOf(s *symbol) int64 {
	if s == nil {
		return 0
	}
	return t.depths[s.address]
}

// markWeak says of the weak bodies that are left that code with no graph may override them. A linked program settles that.
func (l *linker) markWeak(files []*File) {
	if l.program != nil {
		return
	}
	lost := slices.IndexFunc(files, func(f *File) bool { return f.IsEmpty() && f.Symbols == nil })
	for _, s := range l.scopes {
		for i := range s.bodies {
			d := &s.bodies[i]
			if d.id == graph.NoFunction || d.isOverridden || isMangled(d.name) { // any copy of a C++ inline function is as good
				continue
			}
			f := &l.graph.Functions[d.id]
			if lost >= 0 && (d.binding == weak || d.binding == localOrWeak) {
				f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.AmbiguousName, Detail: "it may be weak, and overridden in the empty " + files[lost].Name})
			} else if d.binding == weak {
				f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.WeakKept})
			}
		}
	}
}
