package fromdwarf

import (
	"math/bits"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// CTF has no _Atomic, and mostly needs none. But clang pads a small atomic
// struct to a power of two, and its DWARF does not say so.

// clangAtomic marks an atomic type until the size of what it qualifies is known.
const clangAtomic ctype.Kind = 0xc1

func (b *builder) readAtomic() {
	if b.byClang {
		b.readWrapper(clangAtomic)
	} else {
		b.readWrapper(canon.Alias)
	}
}

// lowerAtomic wraps a padded struct in an anonymous one of the true size.
func (b *builder) lowerAtomic(ref dedup.Ref) {
	n := &b.types.Nodes[ref]
	inner := b.rewriter.Underlying(n.Ref)
	isAggregate := inner.Kind == ctype.Struct || inner.Kind == ctype.Union
	n.Kind = canon.Alias
	if isAggregate && bits.OnesCount64(inner.Size) > 1 && inner.Size < arch.Of(b.file).C.WidestAtomic {
		b.types.Fields = append(b.types.Fields, dedup.Field{Type: n.Ref})
		*n = dedup.Node{Kind: ctype.Struct, Size: 1 << bits.Len64(inner.Size), First: uint32(len(b.types.Fields) - 1), Len: 1}
	}
}
