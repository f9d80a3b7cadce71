package fromdwarf

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// This file reads what a caller must know of a struct beyond its layout; see dedup.Trait.

// noteTraits reads those that the entry of a struct or union states.
func (b *builder) noteTraits(ref dedup.Ref) {
	const passByReference = 4 // DW_CC_
	code, isStated := b.cursor.Const(fieldCallingConvention)
	b.byClang = b.byClang || (isStated && !b.byGCC) // a type unit or a partial unit names no producer
	if code == passByReference && b.detailed {
		b.noteNonTrivial(ref)
	}
	b.noteAlignment(ref, 0)
}

func (b *builder) noteNonTrivial(class dedup.Ref) {
	b.types.Traits = append(b.types.Traits, dedup.Trait{Node: class, NonTrivial: true})
}

// noteAlignment reads that of a struct, or of its member at an offset. Clang gives a
// member the alignment of its type even where packing has overruled it.
func (b *builder) noteAlignment(owner dedup.Ref, offset uint64) {
	const largest = 1 << 28 // that gcc accepts
	if !b.detailed {
		return
	}
	align, _ := b.cursor.Const(fieldAlignment)
	if bits.OnesCount64(align) == 1 && align <= largest && (offset|b.types.Nodes[owner].Size)%align == 0 {
		b.types.Traits = append(b.types.Traits, dedup.Trait{Node: owner, Align: uint32(align)})
	}
}
