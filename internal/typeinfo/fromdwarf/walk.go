package fromdwarf

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// scope is an entry whose children matter and are being read.
type scope struct {
	depth      int // of its children
	kind       scopeKind
	node       dedup.Ref // the type or namespace; in an array, its innermost dimension so far
	decl       uint32    // the function
	lastParam  uint32
	firstField uint32 // in builder.openFields
	dimensions uint32
	prototyped bool
	inFunction bool
}

type scopeKind uint8

const (
	inUnit scopeKind = iota
	inNamespace
	inStruct
	inEnum
	inArray
	inArgumentPack
	inFunctionType
	inFunction
	inParameterPack
)

// readEntries reads all below the unit's own entry. Most entries are inside
// functions and of no interest; those are passed over without being decoded.
func (b *builder) readEntries() {
	c := b.cursor
	b.scopes = append(b.scopes[:0], scope{depth: -1})
	for c.Next() && !b.entangled {
		top := &b.scopes[len(b.scopes)-1]
		for c.Depth < top.depth {
			top = b.closeScope()
		}
		parent := inUnit
		if c.Depth == top.depth {
			parent = top.kind
		}
		switch c.Tag {
		case dwarf.TagMember, dwarf.TagInheritance:
			if parent == inStruct || parent == inNamespace {
				b.readMember(parent == inStruct)
			}
		case dwarf.TagEnumerator:
			if parent == inEnum {
				b.readEnumerator(top)
			}
		case dwarf.TagFormalParameter, dwarf.TagUnspecifiedParams:
			if parent >= inFunctionType {
				b.readParameter(top)
			}
		case dwarf.TagVariable:
			b.readVariable(top)
		case dwarf.TagSubprogram:
			b.readFunction(parent == inStruct)
		default:
			b.readOther(top, parent)
		}
	}
	for len(b.scopes) > 1 {
		b.closeScope()
	}
}

func (b *builder) readOther(top *scope, parent scopeKind) {
	c := b.cursor
	switch c.Tag {
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		b.readPointer()
	case dwarf.TagConstType:
		b.readWrapper(ctype.Const)
	case dwarf.TagVolatileType:
		b.readWrapper(ctype.Volatile)
	case dwarf.TagRestrictType:
		b.readWrapper(ctype.Restrict)
	case dwarf.TagAtomicType:
		b.readAtomic()
	case dwarf.TagPackedType, dwarf.TagSharedType, dwarf.TagImmutableType, dwarf.TagLLVMPtrAuthType:
		b.readWrapper(canon.Alias)
	case dwarf.TagTypedef, dwarf.TagTemplateAlias:
		b.readTypedef()
	case dwarf.TagStructureType, dwarf.TagClassType, dwarf.TagInterfaceType:
		b.readTagged(ctype.Struct, inStruct)
	case dwarf.TagUnionType:
		b.readTagged(ctype.Union, inStruct)
	case dwarf.TagEnumerationType:
		b.readTagged(ctype.Enum, inEnum)
	case dwarf.TagArrayType:
		b.readArray()
	case dwarf.TagSubrangeType:
		if parent == inArray {
			b.readDimension(top)
		} else {
			b.readWrapper(canon.Alias)
		}
	case dwarf.TagSubroutineType:
		b.readFunctionType()
	case dwarf.TagBaseType:
		b.readBaseType()
	case dwarf.TagPtrToMemberType, dwarf.TagUnspecifiedType, dwarf.TagStringType, dwarf.TagSetType:
		b.readExoticType()
	case dwarf.TagNamespace:
		b.readNamespace()
	case dwarf.TagGNUParameterPack:
		if parent == inFunction || parent == inFunctionType {
			b.openScope(scope{kind: inParameterPack})
		}
	case tagTypeArgument, tagValueArgument, tagTemplateArgument, tagArgumentPack:
		if !b.byGCC && (parent == inStruct || parent == inNamespace || parent == inArgumentPack) {
			b.readArgument(top.node)
		}
	case dwarf.TagCallSite, dwarf.TagGNUCallSite:
		b.readCallSite()
	case dwarf.TagImportedUnit:
		b.readImport()
	}
}

// openScope makes s the scope of the current entry's children, if it has any.
func (b *builder) openScope(s scope) {
	if b.cursor.HasChildren {
		s.depth, s.firstField = b.cursor.Depth+1, uint32(len(b.openFields))
		s.inFunction = s.kind == inFunction || b.scopes[len(b.scopes)-1].inFunction
		b.scopes = append(b.scopes, s)
	}
}

// closeScope gives a type its fields, and returns the scope around it.
func (b *builder) closeScope() *scope {
	s := &b.scopes[len(b.scopes)-1]
	if s.kind == inStruct || s.kind == inEnum || s.kind == inFunctionType {
		n, fields := &b.types.Nodes[s.node], b.openFields[s.firstField:]
		n.First, n.Len = uint32(len(b.types.Fields)), uint32(len(fields))
		b.types.Fields, b.openFields = append(b.types.Fields, fields...), b.openFields[:s.firstField]
	}
	b.scopes = b.scopes[:len(b.scopes)-1]
	return &b.scopes[len(b.scopes)-1]
}
