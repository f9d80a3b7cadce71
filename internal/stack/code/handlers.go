package code

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/insn/thumb"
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

// addVectors describes the exceptions of a Cortex-M.
func (b *builder) addVectors() {
	if b.vectors == nil {
		return
	}
	isSecure := b.isSecure()
	table := &graph.VectorTable{
		InitialSP: b.convention.InitialSP, ExceptionFrame: b.exceptionFrame(isSecure), PriorityLevels: b.architecture().PriorityLevels(),
	}
	b.graph.Vectors = table
	b.addHandlers(*b.vectors, resetVector)
	b.addOtherHandlers()
	slices.SortFunc(table.Vectors, func(a, b graph.Vector) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Handler, b.Handler))
	})
	table.Vectors = slices.Compact(table.Vectors)
	b.findSpinning()
	if isSecure {
		b.addNonSecureSide()
	}
}

func (p *program) architecture() thumb.Architecture {
	if s := p.file.Section(".ARM.attributes"); s != nil {
		return thumb.ArchitectureOf(p.file.Raw(s))
	}
	return 0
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
	isElsewhere := b.mayBeOutsideCode(vector) || (vector&1 != 0 && b.sectionAt(vector) == nil && !b.isOutside(vector))
	if b.isHandler(vector) || (isElsewhere && !isReserved(number)) {
		b.graph.Vectors.Vectors = append(b.graph.Vectors.Vectors, graph.Vector{Number: int(number), Handler: b.idOf(vector &^ 1)})
	}
}

// findSpinning lists the default handlers that never return.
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

func (b *builder) exceptionFrame(isSecure bool) int64 {
	// What only a pointer leads to may be a string that happens to decode.
	mayGuess := b.architecture().MayHaveFPU()
	usesFPU := slices.ContainsFunc(b.routines, func(r *routine) bool {
		return r.result.FPU && (!r.pointedAt || (mayGuess && !r.isFalsePointer()))
	})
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
