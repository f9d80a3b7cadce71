package code

import (
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// cfiFrame returns the deepest that the call frame information puts the stack pointer in a routine, or 0.
func (a *analysis) cfiFrame(r *routine, rows *cfi.Rows) (deepest int64) {
	d := a.unwind.Find(r.entry)
	if d == nil || d.Doubtful || d.Start != r.entry || !r.isSized {
		return 0
	}
	for rows.Reset(d); rows.Next() && rows.Start < r.end; {
		if a.followsSP(&rows.CFA) {
			deepest = max(deepest, rows.CFA.Offset)
		}
	}
	return deepest
}

func (a *analysis) followsSP(cfa *cfi.CFA) bool {
	return cfa.Expression == nil && cfa.Register == a.convention.SP.DWARF()
}

// startsInsideFrame reports whether the call frame information says that a frame is already set up at a routine's entry.
func (a *analysis) startsInsideFrame(r *routine) bool {
	d := a.unwind.Find(r.entry)
	if d == nil || d.Doubtful {
		return false
	}
	row, err := d.RowAt(r.entry)
	return err == nil && (!a.followsSP(&row.CFA) || row.CFA.Offset > a.convention.Pushed())
}

// crossCheck holds each frame against the other figures for it, and takes from the compiler what the code cannot tell.
func (b *builder) crossCheck(functions []*routine) {
	compiled := b.matchCompiler(functions)
	if b.CorrectCompiler {
		compiled.correctCompiler()
	}
	for _, r := range functions {
		if theirs := compiled.of(r); theirs != nil {
			compiled.takeClasses(r, theirs)
			// The figure for a dynamic frame is a lower bound, so it says something only if it is the higher.
			isInformative := !theirs.Has(graph.DynamicFrame) || theirs.Frame > r.result.Frame
			if !theirs.Has(graph.MissingFrame) && isInformative {
				b.compare(r, b.CompilerName, theirs.Frame)
			}
		}
		// Call frame information stops counting at a frame pointer, so a lower figure says nothing.
		if r.cfiFrame > b.graph.Functions[r.id].Frame && !b.startsInsideFrame(r) {
			b.compare(r, "CFI", r.cfiFrame)
		}
	}
}

// compare takes a higher figure, and puts every call that much deeper, since it is not known where the rest is used.
func (b *builder) compare(r *routine, source string, theirs int64) {
	f := &b.graph.Functions[r.id]
	d := graph.Difference{Function: r.id, Source: source, Ours: f.Frame, Theirs: theirs, Outcome: "ours kept: the code uses more than the compiler records"}
	if theirs > f.Frame {
		f.RaiseFrame(theirs)
		d.Outcome = "theirs taken"
	}
	if d.Ours != d.Theirs {
		b.graph.Differences = append(b.graph.Differences, d)
	}
}
