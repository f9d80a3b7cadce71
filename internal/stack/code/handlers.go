package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// What a Cortex-M pushes when it takes an exception.
const (
	basicFrame    = 8 * 4
	floatingFrame = 18 * 4 // s0 to s15, FPSCR and a reserved word
	alignmentWord = 4
	// Secure code that a non-secure handler interrupts also has its other registers pushed.
	secureFrame         = 10 * 4
	secureFloatingFrame = 16 * 4
)

// The most preemption priorities that software can give to exceptions.
const (
	baselineLevels = 4
	mainlineLevels = 128
)

// addVectors describes the exceptions of a Cortex-M.
func (b *builder) addVectors() {
	if b.vectors == nil {
		return
	}
	isSecure := b.isSecure()
	table := &graph.VectorTable{InitialSP: b.convention.InitialSP, PriorityLevels: mainlineLevels, IsBaseline: b.isBaseline()}
	table.ExceptionFrame = exceptionFrame(isSecure, b.usesFPU(table.IsBaseline))
	if table.IsBaseline {
		table.PriorityLevels = baselineLevels
	}
	b.graph.Vectors = table
	b.addHandlers(*b.vectors, resetVector)
	b.addOtherHandlers()
	b.addRedirects()
	slices.SortFunc(table.Vectors, func(a, b graph.Vector) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Handler, b.Handler))
	})
	table.Vectors = slices.Compact(table.Vectors)
	b.findSpinning()
	if isSecure {
		b.addNonSecureSide()
	}
}

// isBaseline reports whether the file is for ARMv6-M or ARMv8-M Baseline. Some linkers keep the
// attributes of the first object alone, so the code must agree.
func (a *analysis) isBaseline() bool {
	isMainline := func(r *routine) bool { return (r.result.Mainline || r.result.FPU) && !r.isSpeculative }
	return a.program.Processor.IsBaselineCortexM && !slices.ContainsFunc(a.routines, isMainline)
}

// addRedirects adds each function that a handler sends the interrupted code to. It runs on top of that code, as a handler does.
func (b *builder) addRedirects() {
	var handlers []graph.ID
	for _, vector := range b.graph.Vectors.Vectors[1:] { // all but reset
		handlers = append(handlers, vector.Handler)
	}
	inHandler := b.reachedFrom(handlers)
	for _, r := range b.routines {
		for _, target := range r.result.Redirects {
			if r.id >= 0 && inHandler[r.id] {
				b.addHandler(supervisorCall, target)
			}
		}
	}
}

// addHandlers adds the vectors of a table, from some number on.
func (b *builder) addHandlers(t vectorTable, first uint64) {
	for at := t.start + 4*first; at < t.end; at += 4 {
		vector, _ := b.vectorAt(at)
		b.addHandler((at-t.start)/4, vector)
	}
}

func (b *builder) addHandler(number, vector uint64) {
	// The code may be in ROM, or be put into memory that the file has no bytes for.
	isElsewhere := b.mayBeOutsideCode(vector) || (vector&1 != 0 && b.SectionAt(vector) == nil && !b.isOutside(vector))
	if b.isHandler(vector) || (isElsewhere && !isReserved(number)) {
		b.graph.Vectors.Vectors = append(b.graph.Vectors.Vectors, graph.Vector{Number: int(number), Handler: b.idOf(vector &^ 1)})
	}
}

// findSpinning lists the default handlers that never return. A default handler is one that several interrupts share.
func (b *builder) findSpinning() {
	table, interrupts := b.graph.Vectors, map[graph.ID]int{}
	for _, vector := range table.Vectors {
		if vector.Number >= systemVectors {
			interrupts[vector.Handler]++
		}
	}
	for _, r := range b.routines {
		if r.id >= 0 && interrupts[r.id] > 1 && !r.returns {
			table.Spinning = append(table.Spinning, r.id)
		}
	}
}

// usesFPU reports whether any floating-point instruction may run, and marks the functions that have one.
func (b *builder) usesFPU(isBaseline bool) (uses bool) {
	for _, r := range b.routines {
		// What only a pointer leads to may be a string that happens to decode.
		isReal := !r.isSpeculative || (!isBaseline && !r.isFalsePointer())
		if r.result.FPU && r.id >= 0 {
			b.graph.Functions[r.id].UsesFPU = !r.unwindsFPU()
		}
		uses = uses || (r.result.FPU && isReal && !r.unwindsFPU())
	}
	return uses
}

// unwindsFPU knows the routines by which libgcc's unwinder moves floating-point registers. They are in its builds
// for processors with no FPU too, and run only to unwind a frame that has saved such registers.
func (r *routine) unwindsFPU() bool {
	name := r.name()
	return strings.HasPrefix(name, "__gnu_Unwind_Save_VFP") || strings.HasPrefix(name, "__gnu_Unwind_Restore_VFP")
}

func exceptionFrame(isSecure, usesFPU bool) int64 {
	size := int64(basicFrame + alignmentWord)
	if usesFPU {
		size += floatingFrame
	}
	if isSecure {
		size += secureFrame
	}
	if isSecure && usesFPU {
		size += secureFloatingFrame
	}
	return size
}
