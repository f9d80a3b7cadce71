package fromdwarf

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// gcc describes a struct with scalar_storage_order by marking the base types of
// its members. It also marks what a pointer among them points to, which is
// stored as usual, and before version 14 it does not mark their enums.

// isReversed reports whether the current entry is stored in the byte order that the file does not have.
func (b *builder) isReversed() bool {
	const bigEndian, littleEndian = 1, 2 // DW_END_
	order, _ := b.cursor.Const(fieldEndianity)
	reversed := (order == bigEndian || order == littleEndian) && (order == bigEndian) != (b.file.Order == binio.Big)
	b.anyReversed = b.anyReversed || reversed
	return reversed
}

func (b *builder) mendByteOrders() {
	if !b.anyReversed {
		return
	}
	isReversed := func(f dedup.Field) bool {
		_, scalar := b.scalarOf(f.Type)
		return scalar.Reversed
	}
	for i, n := range slices.Clone(b.types.Nodes) {
		switch fields := b.types.FieldsOf(&n); {
		case n.Kind == ctype.Pointer:
			target := b.withOrder(n.Ref, false)
			b.types.Nodes[i].Ref = target
		case (n.Kind == ctype.Struct || n.Kind == ctype.Union) && slices.ContainsFunc(fields, isReversed):
			for j, f := range fields {
				if _, scalar := b.scalarOf(f.Type); scalar.Kind == ctype.Enum {
					fields[j].Type = b.withOrder(f.Type, true)
				}
			}
		}
	}
}

// scalarOf returns what a type is an array, bit-field or qualified form of, and the steps to that but for typedefs.
func (b *builder) scalarOf(ref dedup.Ref) (steps []dedup.Node, scalar dedup.Node) {
	for range maxNesting {
		n := b.types.Nodes[ref]
		switch {
		case n.Kind == ctype.Array, n.Kind == canon.BitField, n.Kind.IsQualifier():
			steps = append(steps, n)
		case n.Kind != ctype.Typedef && n.Kind != canon.Alias:
			return steps, n
		}
		ref = n.Ref
	}
	return nil, dedup.Node{}
}

// withOrder returns a type like that of ref, whose scalars are reversed or not.
func (b *builder) withOrder(ref dedup.Ref, reversed bool) dedup.Ref {
	steps, scalar := b.scalarOf(ref)
	if scalar.Reversed == reversed {
		return ref
	}
	scalar.Reversed = reversed
	ref = b.types.Add(scalar)
	for _, step := range slices.Backward(steps) {
		step.Ref = ref
		ref = b.types.Add(step)
	}
	return ref
}
