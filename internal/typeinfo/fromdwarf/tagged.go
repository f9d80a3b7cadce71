package fromdwarf

import (
	"bytes"
	"math"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// readTagged reads a struct, union or enum.
func (b *builder) readTagged(kind ctype.Kind, children scopeKind) {
	c := b.cursor
	c.Decode()
	n := dedup.Node{Kind: kind, Name: b.name(fieldName)}
	var namesake dedup.Ref
	if c.Has(fieldSpecification) {
		namesake = b.reference(fieldSpecification)
	}
	size, sized := c.Const(fieldByteSize)
	switch {
	case c.Has(fieldSignature):
		namesake = b.reference(fieldSignature)
		n, children = dedup.Node{Kind: canon.Alias, Ref: namesake}, inNamespace
	case sized && (kind == ctype.Enum || !c.Flag(fieldDeclaration)): // a C++ enum may be opaque and still have a size
		n.Size = size
	case c.Flag(fieldDeclaration):
		n.Kind, n.Detail, children = ctype.Forward, uint8(kind), inNamespace
	case kind == ctype.Enum && c.Has(fieldType): // its size is taken from that type later
	default: // its size is known only at run time
		n, children = unknown(n.Name), inNamespace
	}
	if n.Kind == ctype.Enum {
		n.Ref, n.Reversed = b.reference(fieldType), b.isReversed()
	}
	ref := b.addType(n)
	if children == inStruct {
		b.noteTraits(ref)
	} else if n.Kind == ctype.Forward && b.scoped && b.detailed {
		b.types.Traits = append(b.types.Traits, dedup.Trait{Node: ref, FromCXX: true})
	}
	if n.Name == 0 && namesake == 0 && n.Kind == kind && c.Has(fieldLinkageName) {
		b.unnamed = append(b.unnamed, unnamedType{ref, b.name(fieldLinkageName)})
	}
	b.nest(ref, namesake)
	b.openScope(scope{kind: children, node: ref})
}

// readMember also takes the static members of a class that is defined elsewhere.
func (b *builder) readMember(inDefinition bool) {
	c := b.cursor
	c.Decode()
	if c.Flag(fieldDeclaration) || c.Flag(fieldExternal) { // a static member, before DWARF 5
		b.addDeclaration(b.declaration())
		return
	}
	bytes, fixed := c.MemberOffset(fieldMemberLocation)
	isVirtual := c.Flag(fieldVirtuality) && c.Tag == dwarf.TagInheritance
	if inDefinition && isVirtual && b.detailed {
		b.readVirtualBase(b.scopes[len(b.scopes)-1].node)
	}
	if !inDefinition || isVirtual || (!fixed && c.Has(fieldMemberLocation)) { // its place varies
		return
	}
	b.noteAlignment(b.scopes[len(b.scopes)-1].node, bytes)
	m := dedup.Field{Name: b.name(fieldName), Type: b.typeOrVoid(), Value: 8 * bytes}
	if c.Has(fieldBitSize) || c.Has(fieldDataBitOffset) {
		b.placeBitField(&m)
	}
	b.openFields = append(b.openFields, m)
}

// oldBitField is a little-endian bit-field whose offset lacks the size of its
// type, because the member did not repeat it.
type oldBitField struct {
	parent dedup.Ref
	member uint32
}

func (b *builder) placeBitField(m *dedup.Field) {
	c := b.cursor
	width, _ := c.Const(fieldBitSize)
	if width > math.MaxUint16 {
		c.Failf("a bit-field is %d bits wide", width)
	}
	if width > 0 {
		m.Type = b.types.Add(dedup.Node{Kind: canon.BitField, Ref: m.Type, Bits: uint16(width)})
	}
	if offset, ok := c.Const(fieldDataBitOffset); ok {
		m.Value += offset
		return
	}
	// Before DWARF 4 the offset counts from the most significant bit of a
	// storage unit, and is negative where a packed field sticks out of it.
	fromTop, ok := c.Signed(fieldBitOffset)
	switch {
	case !ok || width == 0:
	case b.file.Order == binio.Big:
		m.Value += uint64(fromTop)
	default:
		storage, sized := c.Const(fieldByteSize)
		m.Value += 8*storage - uint64(fromTop) - width
		if top := &b.scopes[len(b.scopes)-1]; !sized {
			b.oldFields = append(b.oldFields, oldBitField{top.node, uint32(len(b.openFields)) - top.firstField})
		}
	}
}

func (b *builder) readEnumerator(enum *scope) {
	c := b.cursor
	c.Decode()
	value, isWord := c.Const(fieldConstValue)
	if block, _ := c.Block(fieldConstValue); !isWord {
		var fits bool
		value, fits = b.wideValue(block)
		if !fits && (!b.detailed || len(block) == 0 || len(block) > maxConstantSize) {
			b.out.wideValues = append(b.out.wideValues, strings.Clone(c.String(fieldName)))
			return
		}
	}
	if b.detailed && (!isWord || (int64(value) < 0 && !c.IsSigned(fieldConstValue))) {
		b.noteWide(enum, value)
	}
	if n := &b.types.Nodes[enum.node]; int64(value) < 0 && c.IsSigned(fieldConstValue) {
		n.Detail = uint8(ctype.Signed)
	}
	b.openFields = append(b.openFields, dedup.Field{Name: b.name(fieldName), Value: value})
}

const maxConstantSize = 1 << 10

// wideValue returns the low 64 bits of a constant, and whether extending their sign gives it back.
func (b *builder) wideValue(block []byte) (uint64, bool) {
	if len(block) < 8 {
		return b.file.Order.Uint(block), len(block) > 0
	}
	low, high := block[:8], block[8:]
	if b.file.Order == binio.Big {
		high, low = block[:len(block)-8], block[len(block)-8:]
	}
	value := b.file.Order.Uint64(low)
	return value, bytes.Count(high, []byte{byte(int64(value) >> 63)}) == len(high)
}

func (b *builder) readParameter(parent *scope) {
	if parent.kind == inParameterPack {
		parent = &b.scopes[len(b.scopes)-2]
	}
	c := b.cursor
	isEllipsis := c.Tag == dwarf.TagUnspecifiedParams
	switch {
	case parent.kind == inFunction:
		b.readDeclaredParameter(parent, isEllipsis)
	case !isEllipsis:
		c.Decode()
		if c.Flag(fieldArtificial) {
			b.methodTypes = append(b.methodTypes, parent.node)
		}
		b.openFields = append(b.openFields, dedup.Field{Type: b.typeOrVoid()})
	case parent.prototyped || uint32(len(b.openFields)) > parent.firstField: // not C's "int f()"
		b.types.Nodes[parent.node].Detail = dedup.Variadic
	case b.detailed:
		b.types.Nodes[parent.node].Detail = dedup.Unprototyped
	}
}
