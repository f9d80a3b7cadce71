package code

import (
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
)

// pops returns how many bytes of arguments a routine takes off the stack: by its own returns, or else by
// those of the functions that it jumps to. Where that is not known, each caller's code has to show it.
func (r *routine) pops(depth int) (bytes int64, isKnown bool) {
	const maxDepth, maxTailCalls = 3, 4
	if r == nil || depth > maxDepth {
		return 0, false
	}
	if r.result.HasReturn {
		return r.result.Pops, true
	}
	tailCalls := 0
	for i, call := range r.result.Calls {
		if call.Tail && call.Depth == 0 && tailCalls < maxTailCalls {
			tailCalls++
			if bytes, isKnown := r.callees[i].pops(depth + 1); isKnown {
				return bytes, true
			}
		}
	}
	return 0, false
}

// StatedDepths returns the offset of the CFA from the stack pointer before each of some instructions, or 0.
func (a *analysis) StatedDepths(instructions []uint64) []int64 {
	depths := make([]int64, len(instructions))
	var rows cfi.Rows
	var open *cfi.FDE // that rows is going through
	for i, at := range instructions {
		d := a.unwind.Find(at)
		if d == nil || d.Doubtful {
			continue
		}
		hasRow := true
		if d != open || at < rows.Start {
			rows.Reset(d)
			hasRow = rows.Next()
		}
		for hasRow && rows.End <= at {
			hasRow = rows.Next()
		}
		open = nil
		if hasRow {
			open = d
		}
		if hasRow && a.followsSP(&rows.CFA) {
			depths[i] = rows.CFA.Offset
		}
	}
	return depths
}

// isPCThunk reports whether a routine is a part of each of its callers, which it only tells where they are.
func (a *analysis) isPCThunk(r *routine) bool {
	is := a.program.Processor.IsPCThunk
	return is != nil && is(r.entry, a)
}

func (a *analysis) isPoppingHook(r *routine) bool {
	name := a.program.Processor.PoppingHook
	return name != "" && r.isNamed(name)
}

// asPoppingHook adds what the ABI promises of the processor's PoppingHook.
func (a *analysis) asPoppingHook(callee frame.Callee) frame.Callee {
	callee.Pops, callee.KnowsPops, callee.PopsLink = int64(a.word), true, true
	callee.Preserves |= a.convention.ArgumentSet()
	callee.ReturnsTwice, callee.MustInline = false, false
	return callee
}
