package fromdwarf

import (
	"math/bits"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// This file reads what a caller must know of a struct beyond its layout; see dedup.Trait.

// noteTraits reads those that the entry of a struct or union states.
func (b *builder) noteTraits(ref dedup.Ref) {
	const passByReference = 4 // DW_CC_
	if code, _ := b.cursor.Const(fieldCallingConvention); code == passByReference && b.detailed {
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

// constructor is one whose parameters are still to be read, as those of a declaration.
type constructor struct {
	owner dedup.Ref
	decl  uint32
}

// noteSpecialMethod looks for the destructors and constructors that the source provides.
// Only clang says outright how a class is passed.
func (b *builder) noteSpecialMethod(owner dedup.Ref, decl uint32) {
	const defaultedInClass = 1 // DW_DEFAULTED_
	c := b.cursor
	defaulted, _ := c.Const(fieldDefaulted)
	if b.byClang || b.decls[decl].typ != 0 || defaulted == defaultedInClass || c.Flag(fieldArtificial) {
		return
	}
	class, _, _ := strings.Cut(b.set.Text(b.settled(b.types.Nodes[owner].Name)), "<")
	if name := c.String(fieldName); strings.HasPrefix(name, "~") {
		b.noteNonTrivial(owner)
	} else if name == class {
		b.copiers = append(b.copiers, constructor{owner, decl})
	}
}

// findCopyConstructors needs the types to be linked and named.
func (b *builder) findCopyConstructors() {
	for _, c := range b.copiers {
		this := b.decls[c.decl].next
		first := b.decls[b.decls[this].next].typ
		if first == 0 {
			continue
		}
		reference := b.rewriter.Underlying(b.nodeAt(first))
		if reference.Kind == ctype.Pointer && b.rewriter.Underlying(reference.Ref).Name == b.types.Nodes[c.owner].Name {
			b.noteNonTrivial(c.owner)
		}
	}
}
