package fromdwarf

import (
	"math"
	"path"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// The attributes that are read, in the order of newCursor's list.
const (
	fieldName dwarf.Field = iota
	fieldType
	fieldByteSize
	fieldBitSize
	fieldBitOffset
	fieldDataBitOffset
	fieldMemberLocation
	fieldConstValue
	fieldEncoding
	fieldCount
	fieldLowerBound
	fieldUpperBound
	fieldDeclaration
	fieldExternal
	fieldPrototyped
	fieldLinkageName
	fieldLocation
	fieldSpecification
	fieldAbstractOrigin
	fieldSignature
	fieldImport
	fieldLanguage
	fieldProducer
	fieldArtificial
	fieldCallingConvention
	fieldInline
	fieldAlignment
	fieldDefaulted
	fieldEndianity
	fieldVirtuality
	fieldVtableSlot
	fieldContainingType
	fieldLvalueMethod
	fieldRvalueMethod
	fieldTemplateName
	fieldDeleted
	fieldVector
	fieldCallOrigin
	fieldAddressClass
)

// The attributes that no other reader needs.
const (
	attrContainingType     dwarf.Attr = 0x1d
	attrAddressClass       dwarf.Attr = 0x33
	attrVirtuality         dwarf.Attr = 0x4c
	attrVtableElemLocation dwarf.Attr = 0x4d
	attrEndianity          dwarf.Attr = 0x65
	attrReference          dwarf.Attr = 0x77
	attrRvalueReference    dwarf.Attr = 0x78
	attrAlignment          dwarf.Attr = 0x88
	attrDeleted            dwarf.Attr = 0x8a
	attrDefaulted          dwarf.Attr = 0x8b
	attrGNUVector          dwarf.Attr = 0x2107
	attrGNUTemplateName    dwarf.Attr = 0x2110
)

func newCursor() *dwarf.Cursor {
	return dwarf.NewCursor(
		dwarf.AttrName, dwarf.AttrType, dwarf.AttrByteSize, dwarf.AttrBitSize, dwarf.AttrBitOffset,
		dwarf.AttrDataBitOffset, dwarf.AttrDataMemberLocation, dwarf.AttrConstValue, dwarf.AttrEncoding,
		dwarf.AttrCount, dwarf.AttrLowerBound, dwarf.AttrUpperBound, dwarf.AttrDeclaration,
		dwarf.AttrExternal, dwarf.AttrPrototyped, dwarf.AttrLinkageName, dwarf.AttrLocation,
		dwarf.AttrSpecification, dwarf.AttrAbstractOrigin, dwarf.AttrSignature, dwarf.AttrImport,
		dwarf.AttrLanguage, dwarf.AttrProducer, dwarf.AttrArtificial, dwarf.AttrCallingConvention, dwarf.AttrInline,
		attrAlignment, attrDefaulted, attrEndianity, attrVirtuality, attrVtableElemLocation, attrContainingType, attrReference, attrRvalueReference,
		attrGNUTemplateName, attrDeleted, attrGNUVector, dwarf.AttrCallOrigin, attrAddressClass,
	)
}

// builder reads a unit, or several together, into one dedup.Unit. Each worker has its own.
type builder struct {
	*conversion
	cursor    *dwarf.Cursor
	shaper    *dedup.Shaper
	rewriter  *canon.Rewriter
	nameCache []cachedName

	// The units being read, and the one under the cursor.
	sources     []source
	sourceOf    map[unitKey]int // nil while a unit is read alone
	imports     []unitImport
	damaged     map[unitKey]bool // passed over, when units are read together
	current     int
	start       dwarf.Offset // of the current unit
	length      dwarf.Offset
	base        uint32
	scoped      bool // the language has namespaces and nested types
	keyed       bool // its strings are those that nameCache knows
	byClang     bool
	byGCC       bool
	dialect     dialect
	hasQuad     bool // its long double is IEEE's binary128, where the ABI has x87's
	entangled   bool
	anyReversed bool
	anyByClang  bool

	types       dedup.Unit
	index       entryIndex
	scopes      []scope
	openFields  []dedup.Field // of the types whose children are still being read
	void, long  dedup.Ref     // made when first needed
	nestings    []nesting
	unnamed     []unnamedType
	sizedArrays []sizedArray
	oldFields   []oldBitField
	extras      []extra
	methods     []virtualMethod
	copiers     []copier
	references  []reference // of a unit that does not say how classes are passed
	wides       []wideConstant
	arguments   map[dedup.Ref][]argument // of the templates whose names lack them
	strays      map[dedup.Ref]bool       // see strayType
	cxxTypes    []cxxType
	methodTypes []dedup.Ref // the function types that take "this"
	decls       []declaration
	reshaped    []reshaped
	callees     []dedup.Ref // pending; of clang's call sites
	ranges      []dwarf.Range
	definitions []definition
	params      []dedup.Ref
	locals      *localReader    // nil until it is needed
	skeleton    *dwarf.Skeleton // see errSkeleton
	slot        uint32
	out         *outcome
}

// source is one of the units being read.
type source struct {
	unit    *dwarf.Unit
	base    uint32     // position of its header
	file    dedup.Name // base name of its source file
	typed   bool       // false at -g1, where every function looks like void f()
	foreign bool       // passed over, for its language or a fault
	partial bool
	scoped  bool // for a partial unit that names no language: that of the first to refer to it
}

// unitKey is the same for a split unit with and without its skeleton.
type unitKey struct {
	data  *dwarf.Data
	index int
}

func keyOf(u *dwarf.Unit) unitKey { return unitKey{u.Data(), u.Index} }

func newBuilder(c *conversion) *builder {
	rewriter := canon.NewRewriter(c.set)
	rewriter.KeepsEnums = c.detailed && !c.withRoutines // calls are matched by what the machine sees
	return &builder{
		conversion: c, cursor: newCursor(), shaper: c.set.NewShaper(), rewriter: rewriter,
		nameCache: newNameCache(c.data, c.asked != nil), arguments: map[dedup.Ref][]argument{}, strays: map[dedup.Ref]bool{}, damaged: map[unitKey]bool{},
	}
}

// build reads units into the given slot of the set. If they are read together,
// so is every unit that they refer to, and those that are damaged are passed over.
func (b *builder) build(slot int, units []*dwarf.Unit, together bool) error {
	clear(b.damaged)
	lost := b.readAll(slot, units, together)
	if lost.count > 0 && together { // again, since what those gave before their faults may be wrong
		if again := b.readAll(slot, units, together); again.count > 0 {
			return again.first
		}
		b.out.lostUnits = lost
	} else if lost.count > 0 {
		return lost.first
	}
	b.spreadTyped()
	if err := b.finish(); err != nil {
		return err
	}
	b.shaper.Add(slot, &b.types)
	return nil
}

func (b *builder) readAll(slot int, units []*dwarf.Unit, together bool) (lost faults) {
	b.reset(slot, together)
	for _, u := range units {
		b.enlist(u)
	}
	for b.current = 0; b.current < len(b.sources); b.current++ {
		if err := b.readUnit(); err != nil {
			lost.note(err)
			b.damaged[keyOf(b.sources[b.current].unit)] = true
		}
	}
	return lost
}

func (b *builder) reset(slot int, together bool) {
	b.outcomes[slot] = outcome{}
	b.slot, b.out, b.entangled, b.sourceOf = uint32(slot), &b.outcomes[slot], false, nil
	if together {
		b.sourceOf = map[unitKey]int{}
	}
	b.types.Reset()
	b.index.reset()
	b.locals.reset()
	b.void, b.long, b.scoped, b.anyReversed, b.anyByClang = 0, 0, true, false, false
	b.sources, b.scopes, b.openFields, b.nestings = b.sources[:0], b.scopes[:0], b.openFields[:0], b.nestings[:0]
	b.sizedArrays, b.oldFields, b.imports = b.sizedArrays[:0], b.oldFields[:0], b.imports[:0]
	b.extras, b.methods, b.copiers, b.wides = b.extras[:0], b.methods[:0], b.copiers[:0], b.wides[:0]
	b.callees, b.unnamed = b.callees[:0], b.unnamed[:0]
	b.cxxTypes, b.methodTypes, b.references = b.cxxTypes[:0], b.methodTypes[:0], b.references[:0]
	clear(b.arguments)
	clear(b.strays)
	b.decls, b.reshaped = append(b.decls[:0], declaration{}), b.reshaped[:0]
}

// enlist returns the position of a unit, which it queues for reading if it is new.
func (b *builder) enlist(u *dwarf.Unit) uint32 {
	key := keyOf(u)
	if i, ok := b.sourceOf[key]; ok {
		return b.sources[i].base
	}
	var base uint64
	if n := len(b.sources); n > 0 {
		base = uint64(b.sources[n-1].base) + uint64(len(b.sources[n-1].unit.Bytes))
	}
	if b.sourceOf != nil {
		b.sourceOf[key] = len(b.sources)
	}
	b.sources = append(b.sources, source{unit: u, base: uint32(min(base, math.MaxInt32)), scoped: b.scoped})
	return uint32(base)
}

// isDamaged reports whether a unit has failed already, together with others or alone.
func (b *builder) isDamaged(u *dwarf.Unit) bool {
	return b.damaged[keyOf(u)] || (u.Data() == b.data && b.outcomes[u.Index].lostUnits.count > 0)
}

func (b *builder) readUnit() error {
	s, c := &b.sources[b.current], b.cursor
	if uint64(s.base)+uint64(len(s.unit.Bytes)) > math.MaxInt32 {
		return s.unit.Errorf(s.unit.Offset, "the units that refer to one another are above the limit of 2 GiB")
	}
	b.start, b.length, b.base = s.unit.Offset, dwarf.Offset(len(s.unit.Bytes)), s.base
	b.index.cover(s.base + uint32(b.length))
	if b.sourceOf != nil && b.isDamaged(s.unit) {
		s.foreign = true
		return nil
	}
	c.Start(s.unit)
	if !c.Next() {
		return c.Err()
	}
	c.Decode()
	s.partial = c.Tag == dwarf.TagPartialUnit
	if s.partial && b.sourceOf == nil {
		return errPartial
	}
	if _, isModule := c.Module(); isModule {
		b.out.importsModules = true
		return c.Err()
	}
	if skeleton, ok := c.Skeleton(); ok {
		if b.sourceOf == nil && s.unit.Data() == b.data {
			b.skeleton = skeleton
			return errSkeleton
		}
		c.Failf("a skeleton unit is where its entries should be")
	}
	code, known := c.Const(fieldLanguage)
	language := dwarf.Language(code)
	if known && !language.IsC() && !language.IsCPlusPlus() {
		s.foreign = true
		if language.IsForeign() {
			b.out.foreignUnits++
		}
		return c.Err()
	}
	s.file, b.keyed = b.set.Name(path.Base(c.String(fieldName))), s.unit.Data() == b.data
	b.scoped = !language.IsC()
	if !known && s.partial {
		b.scoped = s.scoped
	}
	producer := c.String(fieldProducer)
	b.byClang, b.byGCC = strings.Contains(producer, "clang"), strings.HasPrefix(producer, "GNU ")
	b.hasQuad = strings.LastIndex(producer, " -mlong-double-128") > strings.LastIndex(producer, " -mlong-double-80") && arch.Of(b.file).C.HasX87
	b.dialect = dialectOf(producer, s.unit.Version)
	b.anyByClang = b.anyByClang || b.byClang
	nodes := len(b.types.Nodes)
	b.readEntries()
	if b.withRoutines && !b.entangled && c.Err() == nil {
		b.readLocals()
	}
	if b.entangled {
		return errEntangled
	}
	s = &b.sources[b.current]
	// Even at -g1, gcc describes the base type of a variable that is declared and then defined. Nothing refers to it.
	s.typed = s.typed || (len(b.types.Nodes) > nodes && (!b.byGCC || s.partial))
	b.out.readUnits++
	if !s.typed {
		b.out.typelessUnits++
	}
	return c.Err()
}

// reference returns a pending reference, or 0 if the attribute is absent.
func (b *builder) reference(field dwarf.Field) dedup.Ref {
	offset, ok := b.cursor.Ref(field)
	switch {
	case !ok:
		return 0
	case offset-b.start < b.length:
		return pending | dedup.Ref(b.base+uint32(offset-b.start))
	case b.sourceOf == nil:
		b.entangled = true
		return 0
	}
	u := b.sources[b.current].unit.Data().UnitAt(offset)
	if u == nil {
		b.cursor.Failf("a reference points between units")
		return 0
	}
	return pending | dedup.Ref(b.enlist(u)+uint32(offset-u.Offset))
}

// typeOrVoid returns the entry's type. DWARF says void by leaving it out.
func (b *builder) typeOrVoid() dedup.Ref {
	if ref := b.reference(fieldType); ref != 0 {
		return ref
	}
	return b.voidType()
}

func (b *builder) voidType() dedup.Ref {
	if b.void == 0 {
		b.void = b.types.Add(canon.Void(b.set))
	}
	return b.void
}

func (b *builder) indexType() dedup.Ref {
	if b.long == 0 {
		b.long = b.types.Add(canon.ArrayIndex(b.set, b.file.WordSize))
	}
	return b.long
}

// record makes t what references to the current entry lead to.
func (b *builder) record(t target) {
	b.index.add(b.base+uint32(b.cursor.Offset()-b.start), t)
}

// addType makes n the type that the current entry describes.
func (b *builder) addType(n dedup.Node) dedup.Ref {
	ref := b.types.Add(n)
	b.record(target(ref))
	return ref
}

func (b *builder) opaque(name string, size uint64) dedup.Node {
	return canon.Opaque(b.set, &b.types, name, size, b.file.WordSize)
}

func unknown(name dedup.Name) dedup.Node { return dedup.Node{Kind: ctype.Unknown, Name: name} }
