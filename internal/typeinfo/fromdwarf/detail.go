package fromdwarf

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// This file reads what CTF cannot hold. None of it is read for a graph that is
// to become CTF, where it would only make one type into two that look alike.

// extra is a field that goes after its owner's own; see dedup.Node.Extras.
type extra struct {
	owner dedup.Ref
	dedup.Field
}

// virtualMethod is one whose parameters are still to be read, as those of a declaration.
type virtualMethod struct {
	owner dedup.Ref
	decl  uint32
	slot  int
	sigil string    // "&" or "&&" after its parameters
	node  dedup.Ref // its type, once that is made
}

// wideConstant is an enumerator whose value depends on the sign of its enum.
type wideConstant struct {
	owner dedup.Ref
	index uint32
	bytes []byte // most significant first
}

// convention is read for CTF too, which must leave such a function unknown.
func (b *builder) convention() ctype.Convention {
	const firstVendorCode, aapcs = 0x40, 0xc3
	switch code, _ := b.cursor.Const(fieldCallingConvention); {
	case code == aapcs && arch.BorrowsAAPCS(b.file.Machine):
		return ctype.AArch64Vector
	case code >= firstVendorCode:
		return ctype.Convention(min(code, 0xff))
	}
	return 0
}

func (b *builder) readVirtualBase(owner dedup.Ref) {
	expr, _ := b.cursor.Block(fieldMemberLocation)
	b.extras = append(b.extras, extra{owner, dedup.Field{Type: b.typeOrVoid(), Value: b.offsetAt(expr)}})
}

// offsetAt finds N in the Itanium ABI's "dup, deref, N, minus, deref, plus".
func (b *builder) offsetAt(expr []byte) uint64 {
	rest, begins := strings.CutPrefix(string(expr), "\x12\x06")
	rest, ends := strings.CutSuffix(rest, "\x1c\x06\x22")
	if n, ok := b.pushedConstant([]byte(rest)); ok && begins && ends {
		return n
	}
	return 0
}

// pushedConstant evaluates an expression that is one unsigned constant.
func (b *builder) pushedConstant(expr []byte) (uint64, bool) {
	const const1u, const2u, const4u, constu, lit0, lit31 = 0x08, 0x0a, 0x0c, 0x10, 0x30, 0x4f // DW_OP_
	r := binio.Reader{Data: expr, Order: b.file.Order}
	var n uint64
	switch op := r.Uint8(); {
	case op == constu:
		n = r.ULEB()
	case op == const1u, op == const2u, op == const4u:
		n = r.Uint(1 << ((op - const1u) / 2))
	case op >= lit0 && op <= lit31:
		n = uint64(op - lit0)
	default:
		return 0, false
	}
	return n, r.Err == nil && r.Len() == 0
}

// noteMethod passes over a method that the compiler declared, since only the units that use it have it.
func (b *builder) noteMethod(owner dedup.Ref, decl uint32) {
	c := b.cursor
	if !c.Flag(fieldVirtuality) || c.Flag(fieldArtificial) || c.String(fieldName) == "" {
		return
	}
	index, known := c.Const(fieldVtableSlot)
	if expr, ok := c.Block(fieldVtableSlot); ok {
		index, known = b.pushedConstant(expr)
	}
	slot := int(int32(index))
	if !known || strings.HasPrefix(c.String(fieldName), "~") { // clang gives each destructor the slot 0
		slot = ctype.NoSlot
	}
	b.methods = append(b.methods, virtualMethod{owner: owner, decl: decl, slot: slot, sigil: b.methodSigil()})
}

// addVirtuals gives each class its virtual bases and methods, with references that are still pending.
func (b *builder) addVirtuals() {
	for i, m := range b.methods {
		d := &b.decls[m.decl]
		n := dedup.Node{Kind: ctype.Function, Ref: d.typ, Convention: d.convention, First: uint32(len(b.types.Fields))}
		if n.Ref == 0 {
			n.Ref = b.voidType()
		}
		if d.flags&isVariadic != 0 {
			n.Detail = dedup.Variadic
		}
		for p := d.next; p != 0 && (n.Len == 0 || d.flags&hasHiddenParams == 0); p = b.decls[p].next {
			b.types.Fields = append(b.types.Fields, dedup.Field{Type: b.decls[p].typ})
			n.Len++
		}
		node := b.types.Add(n)
		b.methods[i].node, b.methodTypes, b.cxxTypes = node, append(b.methodTypes, node), append(b.cxxTypes, cxxType{node: node, sigil: m.sigil})
		b.extras = append(b.extras, extra{m.owner, dedup.Field{Name: d.name, Type: node, Value: uint64(m.slot)}})
	}
	b.attachExtras()
}

// methodSigil returns the ref-qualifier of the current method, or type of one.
func (b *builder) methodSigil() string {
	switch {
	case b.cursor.Flag(fieldLvalueMethod):
		return "&"
	case b.cursor.Flag(fieldRvalueMethod):
		return "&&"
	}
	return ""
}

// spellSources gives the virtual methods, and the pointers to members among some nodes, their ctype.Type.Source.
// It needs the types to be linked and named, and those pointers not to be lowered yet.
func (b *builder) spellSources(nodes []dedup.Ref) {
	if !b.detailed || b.withRoutines { // calls are matched by what the machine sees
		return
	}
	spell := func(node dedup.Ref, text func(*speller) string) {
		s := speller{builder: b, room: maxNameLength, isForComparison: true}
		if source := text(&s); s.err == nil {
			field := dedup.Field{Name: b.set.Name(source)}
			if n := b.types.Nodes[node]; b.withTargets && n.Kind == memberPointer {
				field.Type = n.Ref
			}
			b.extras = append(b.extras, extra{node, field})
		}
	}
	for _, m := range b.methods {
		spell(m.node, func(s *speller) string { return s.parameters(m.node, 0) })
	}
	for _, node := range nodes {
		if b.types.Nodes[node].Kind == memberPointer {
			spell(node, func(s *speller) string { return s.declare(node, "", 0) })
		}
	}
}

// noteWide keeps the current enumerator's value, as the bytes of a block or else as 64 bits.
func (b *builder) noteWide(enum *scope, value uint64) {
	bytes := binary.BigEndian.AppendUint64(nil, value)
	if block, ok := b.cursor.Block(fieldConstValue); ok {
		bytes = slices.Clone(block)
		if b.file.Order != binio.Big {
			slices.Reverse(bytes)
		}
	}
	b.wides = append(b.wides, wideConstant{enum.node, uint32(len(b.openFields)) - enum.firstField, bytes})
}

// addWideConstants needs each enum to be linked to the integer that stores it.
func (b *builder) addWideConstants() {
	for _, w := range b.wides {
		value := new(big.Int).SetBytes(w.bytes)
		enum := b.types.Nodes[w.owner]
		isSigned := (enum.Detail|b.rewriter.Underlying(enum.Ref).Detail)&uint8(ctype.Signed) != 0
		if isSigned && w.bytes[0] >= 0x80 && uint64(len(w.bytes)) >= enum.Size {
			value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(w.bytes))))
		}
		if !value.IsInt64() {
			b.extras = append(b.extras, extra{w.owner, dedup.Field{Name: b.set.Name(value.String()), Value: uint64(w.index)}})
		}
	}
	b.attachExtras()
}

// noteEnumSigns needs each enum to be linked to the integer that stores it.
func (b *builder) noteEnumSigns() {
	for i := 0; b.detailed && i < len(b.types.Nodes); i++ {
		if b.types.Nodes[i].Kind != ctype.Enum {
			continue
		}
		if stored := b.rewriter.Underlying(b.types.Nodes[i].Ref); stored.Kind == ctype.Integer {
			sign := ctype.UnsignedEnum
			if ctype.IntFlags(stored.Detail)&ctype.Signed != 0 {
				sign = ctype.SignedEnum
			}
			b.types.Traits = append(b.types.Traits, dedup.Trait{Node: dedup.Ref(i), Sign: sign})
		}
	}
}

// attachExtras moves each owner's fields to the end of the unit's, where there is room for more.
func (b *builder) attachExtras() {
	slices.SortStableFunc(b.extras, func(x, y extra) int { return cmp.Compare(x.owner, y.owner) })
	for _, e := range b.extras {
		n := &b.types.Nodes[e.owner]
		if n.Extras == 0 {
			own := b.types.FieldsOf(n)
			n.First, b.types.Fields = uint32(len(b.types.Fields)), append(b.types.Fields, own...)
		}
		b.types.Fields = append(b.types.Fields, e.Field)
		n.Len, n.Extras = n.Len+1, n.Extras+1
	}
	b.extras = b.extras[:0]
}
