package fromdwarf

import (
	"math"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

func (b *builder) readWrapper(kind ctype.Kind) {
	b.cursor.Decode()
	b.addType(dedup.Node{Kind: kind, Ref: b.typeOrVoid()})
}

func (b *builder) readTypedef() {
	b.cursor.Decode()
	b.nest(b.addType(dedup.Node{Kind: ctype.Typedef, Name: b.name(fieldName), Ref: b.typeOrVoid()}), 0)
}

func (b *builder) readPointer() {
	if size := b.pointerSizeAt(b.cursor); size != uint64(b.pointerSize) { // a graph's pointers are all of one width
		b.addType(b.integer(canon.IntegerName(size, false), size, 0))
		return
	}
	ref := b.addType(dedup.Node{Kind: ctype.Pointer, Name: b.addressSpace(), Ref: b.typeOrVoid()})
	switch b.cursor.Tag {
	case dwarf.TagReferenceType:
		b.markReference(ref, "&")
	case dwarf.TagRvalueReferenceType:
		b.markReference(ref, "&&")
	}
}

func (b *builder) markReference(ref dedup.Ref, sigil string) {
	b.noteCxxType(ref, sigil)
	b.noteReference(ref)
	if b.withReferences {
		b.types.Nodes[ref].Detail = uint8(len(sigil))
	}
}

// pointerSizeAt allows for clang, which gives a pointer no size, and on MSP430 writes addresses that are wider than one.
func (c *conversion) pointerSizeAt(cursor *dwarf.Cursor) uint64 {
	cursor.Decode()
	if size, ok := cursor.Const(fieldByteSize); ok {
		return size
	}
	if c.usualPointerSize < c.file.WordSize {
		return uint64(c.usualPointerSize)
	}
	return uint64(cursor.Unit().AddressSize)
}

// narrowPointerMembers finds the pointers that have room for only 32 bits. Clang does not
// record that width, be it from __ptr32 or from an address space of a GPU.
func (b *builder) narrowPointerMembers() {
	const narrow = 4
	if !b.anyByClang || b.pointerSize <= narrow {
		return
	}
	for ref := range len(b.types.Nodes) {
		n := b.types.Nodes[ref]
		if n.Kind != ctype.Struct && n.Kind != ctype.Union {
			continue
		}
		members := b.types.FieldsOf(&n)[:n.Len-n.Extras]
		for i, m := range members {
			end := 8 * n.Size
			if n.Kind == ctype.Struct && i+1 < len(members) {
				end = members[i+1].Value
			}
			if end-m.Value == 8*narrow && b.rewriter.Underlying(m.Type).Kind == ctype.Pointer {
				members[i].Type = b.types.Add(b.integer(canon.IntegerName(narrow, false), narrow, 0))
			}
		}
	}
}

// findPointerSize gives the ELF class for CTF, which goes by that. On a 16-bit processor
// the memory model decides, and the first pointer shows it.
func (c *conversion) findPointerSize() int {
	usual := c.usualPointerSize
	if !c.detailed || usual == c.file.WordSize {
		return c.file.WordSize
	}
	cursor := newCursor()
	for _, u := range c.data.Units {
		for cursor.Start(u); cursor.Next(); {
			if cursor.Tag != dwarf.TagPointerType {
				continue
			}
			if c.pointerSizeAt(cursor) == uint64(c.file.WordSize) {
				return c.file.WordSize
			}
			return usual
		}
	}
	return usual
}

func (b *builder) integer(name string, size uint64, flags ctype.IntFlags) dedup.Node {
	if n, ok := canon.Integer(b.set, name, size, flags); ok {
		return n
	}
	return b.opaque(name, size)
}

func (b *builder) float(name string, size uint64, sort canon.FloatSort) dedup.Node {
	if n, ok := canon.Float(b.set, name, size, sort); ok {
		return n
	}
	return b.opaque(name, size)
}

func (b *builder) readBaseType() {
	b.cursor.Decode()
	n := b.baseType()
	n.Reversed = (n.Kind == ctype.Integer || n.Kind == ctype.Float) && b.isReversed()
	b.addType(n)
}

func (b *builder) baseType() dedup.Node {
	c := b.cursor
	name := c.String(fieldName)
	size, ok := c.Const(fieldByteSize)
	if bits, hasBits := c.Const(fieldBitSize); !ok && hasBits {
		size = (bits + 7) / 8
	}
	encoding, _ := c.Const(fieldEncoding)
	if b.hasQuad && size >= 16 {
		name = strings.Replace(name, "long double", "_Float128", 1)
	}
	switch {
	case name == "__ARRAY_SIZE_TYPE__" || name == "sizetype": // the compilers' own index types
		return dedup.Node{Kind: canon.Alias, Ref: b.indexType()}
	case size == 0:
		return dedup.Node{Kind: canon.Alias, Ref: b.voidType()}
	}
	switch dwarf.BaseEncoding(encoding) {
	case dwarf.EncodingSigned:
		return b.integer(name, size, ctype.Signed)
	case dwarf.EncodingUnsigned, dwarf.EncodingAddress, dwarf.EncodingUTF:
		return b.integer(name, size, 0)
	case dwarf.EncodingSignedChar:
		return b.integer(name, size, ctype.Signed|ctype.Char)
	case dwarf.EncodingUnsignedChar:
		return b.integer(name, size, ctype.Char)
	case dwarf.EncodingBoolean:
		return b.integer(name, size, ctype.Bool)
	case dwarf.EncodingFloat:
		return b.float(name, size, canon.Real)
	case dwarf.EncodingComplexFloat:
		return b.float(name, size, canon.Complex)
	case dwarf.EncodingImaginaryFloat:
		return b.float(name, size, canon.Imaginary)
	}
	return b.opaque(name, size)
}

// memberPointer marks a pointer to a member until its target is known.
const memberPointer ctype.Kind = 0xc0

const nullPointerName = "decltype(nullptr)"

func (b *builder) readExoticType() {
	c := b.cursor
	c.Decode()
	name := c.String(fieldName)
	size, sized := c.Const(fieldByteSize)
	switch {
	case sized:
		b.addType(b.opaque(name, size))
	case c.Tag == dwarf.TagPtrToMemberType:
		b.noteCxxType(b.addType(dedup.Node{Kind: memberPointer, Ref: b.typeOrVoid()}), "::*")
	case name == nullPointerName:
		pointer := b.types.Add(dedup.Node{Kind: ctype.Pointer, Ref: b.voidType()})
		b.addType(dedup.Node{Kind: ctype.Typedef, Name: b.set.Name(name), Ref: pointer})
	case c.Tag == dwarf.TagUnspecifiedType && (name == "" || name == "void"):
		b.addType(dedup.Node{Kind: canon.Alias, Ref: b.voidType()})
	default:
		b.addType(unknown(b.set.Name(name)))
	}
}

// lowerMemberPointer follows the Itanium C++ ABI: an offset, or for a function two words.
func (b *builder) lowerMemberPointer(ref dedup.Ref) {
	word := canon.ArrayIndex(b.set, b.file.WordSize)
	if size := uint64(arch.Of(b.file).PointerSize); size < word.Size {
		word = b.integer(canon.IntegerName(size, true), size, ctype.Signed)
	}
	n := word
	if b.rewriter.Underlying(b.types.Nodes[ref].Ref).Kind == ctype.Function {
		n = dedup.Node{Kind: ctype.Array, Size: 2, Ref: b.types.Add(word), Index: b.indexType()}
	}
	b.types.Nodes[ref] = n
}

func (b *builder) readFunctionType() {
	b.cursor.Decode()
	convention := b.convention()
	if convention != 0 && !b.detailed {
		b.addType(unknown(0))
		return
	}
	ref := b.addType(dedup.Node{Kind: ctype.Function, Ref: b.typeOrVoid(), Convention: convention})
	if sigil := b.methodSigil(); sigil != "" {
		b.noteCxxType(ref, sigil)
	}
	b.openScope(scope{kind: inFunctionType, node: ref, prototyped: b.scoped || b.cursor.Flag(fieldPrototyped)})
}

// sizedArray is an array that states its own size, as a padded vector does.
type sizedArray struct {
	node dedup.Ref
	size uint64
}

func (b *builder) readArray() {
	b.cursor.Decode()
	ref := b.addType(dedup.Node{Kind: ctype.Array, Ref: b.typeOrVoid(), Index: b.indexType()})
	if b.detailed && b.cursor.Flag(fieldVector) {
		b.types.Nodes[ref].Detail = dedup.Vector
	}
	if size, ok := b.cursor.Const(fieldByteSize); ok {
		b.sizedArrays = append(b.sizedArrays, sizedArray{ref, size})
	}
	b.openScope(scope{kind: inArray, node: ref})
}

// readDimension makes each dimension after the first the element of the one before.
func (b *builder) readDimension(array *scope) {
	c := b.cursor
	c.Decode()
	count, ok := c.Const(fieldCount)
	if upper, bounded := c.Const(fieldUpperBound); !ok && bounded {
		lower, _ := c.Const(fieldLowerBound)
		count = upper - lower + 1
		// An upper bound of -1, for no elements, may be written as an unsigned word.
		if b.file.WordSize == 4 && upper == math.MaxUint32 {
			count = 0
		}
	}
	if int64(count) < 0 {
		count = 0
	}
	array.dimensions++
	if array.dimensions > 1 {
		inner := b.types.Add(b.types.Nodes[array.node])
		b.types.Nodes[array.node].Ref, array.node = inner, inner
	}
	b.types.Nodes[array.node].Size = count
}

func (b *builder) fitArray(a sizedArray) {
	element := b.rewriter.Underlying(b.types.Nodes[a.node].Ref)
	switch count := b.types.Nodes[a.node].Size; {
	case element.Kind != ctype.Integer && element.Kind != ctype.Float, element.Size == 0:
	case a.size%element.Size == 0 && a.size/element.Size >= count:
		b.types.Nodes[a.node].Size = a.size / element.Size
	default: // elements of less than a byte
		bytes := b.opaque("", a.size)
		b.types.Nodes[a.node] = bytes
	}
}
