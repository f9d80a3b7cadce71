package dwarf

// Tag is a DW_TAG_ code: what an entry describes.
type Tag uint32

// The tags that innards acts on.
const (
	TagArrayType            Tag = 0x01
	TagClassType            Tag = 0x02
	TagEnumerationType      Tag = 0x04
	TagFormalParameter      Tag = 0x05
	TagImportedDeclaration  Tag = 0x08
	TagLexicalBlock         Tag = 0x0b
	TagMember               Tag = 0x0d
	TagPointerType          Tag = 0x0f
	TagReferenceType        Tag = 0x10
	TagCompileUnit          Tag = 0x11
	TagStringType           Tag = 0x12
	TagStructureType        Tag = 0x13
	TagSubroutineType       Tag = 0x15
	TagTypedef              Tag = 0x16
	TagUnionType            Tag = 0x17
	TagUnspecifiedParams    Tag = 0x18
	TagInheritance          Tag = 0x1c
	TagInlinedSubroutine    Tag = 0x1d
	TagPtrToMemberType      Tag = 0x1f
	TagSetType              Tag = 0x20
	TagSubrangeType         Tag = 0x21
	TagBaseType             Tag = 0x24
	TagCatchBlock           Tag = 0x25
	TagConstType            Tag = 0x26
	TagEnumerator           Tag = 0x28
	TagPackedType           Tag = 0x2d
	TagSubprogram           Tag = 0x2e
	TagTryBlock             Tag = 0x32
	TagVariable             Tag = 0x34
	TagVolatileType         Tag = 0x35
	TagRestrictType         Tag = 0x37
	TagInterfaceType        Tag = 0x38
	TagNamespace            Tag = 0x39
	TagImportedModule       Tag = 0x3a
	TagUnspecifiedType      Tag = 0x3b
	TagPartialUnit          Tag = 0x3c
	TagImportedUnit         Tag = 0x3d
	TagSharedType           Tag = 0x40
	TagRvalueReferenceType  Tag = 0x42
	TagTemplateAlias        Tag = 0x43
	TagAtomicType           Tag = 0x47
	TagCallSite             Tag = 0x48
	TagCallSiteParameter    Tag = 0x49
	TagImmutableType        Tag = 0x4b
	TagGNUParameterPack     Tag = 0x4108
	TagGNUCallSite          Tag = 0x4109
	TagGNUCallSiteParameter Tag = 0x410a
	TagLLVMPtrAuthType      Tag = 0x4300
)

// Attr is a DW_AT_ code: the name of an attribute.
type Attr uint32

// The attributes that innards reads.
const (
	AttrSibling            Attr = 0x01
	AttrLocation           Attr = 0x02
	AttrName               Attr = 0x03
	AttrByteSize           Attr = 0x0b
	AttrBitOffset          Attr = 0x0c
	AttrBitSize            Attr = 0x0d
	AttrStmtList           Attr = 0x10
	AttrLowPC              Attr = 0x11
	AttrHighPC             Attr = 0x12
	AttrLanguage           Attr = 0x13
	AttrImport             Attr = 0x18
	AttrCompDir            Attr = 0x1b
	AttrConstValue         Attr = 0x1c
	AttrInline             Attr = 0x20
	AttrLowerBound         Attr = 0x22
	AttrProducer           Attr = 0x25
	AttrPrototyped         Attr = 0x27
	AttrUpperBound         Attr = 0x2f
	AttrAbstractOrigin     Attr = 0x31
	AttrArtificial         Attr = 0x34
	AttrCallingConvention  Attr = 0x36
	AttrCount              Attr = 0x37
	AttrDataMemberLocation Attr = 0x38
	AttrDeclFile           Attr = 0x3a
	AttrDeclLine           Attr = 0x3b
	AttrDeclaration        Attr = 0x3c
	AttrEncoding           Attr = 0x3e
	AttrExternal           Attr = 0x3f
	AttrFrameBase          Attr = 0x40
	AttrSpecification      Attr = 0x47
	AttrType               Attr = 0x49
	AttrRanges             Attr = 0x55
	AttrCallColumn         Attr = 0x57
	AttrCallFile           Attr = 0x58
	AttrCallLine           Attr = 0x59
	AttrSignature          Attr = 0x69
	AttrDataBitOffset      Attr = 0x6b
	AttrLinkageName        Attr = 0x6e
	AttrDwoName            Attr = 0x76
	AttrCallAllCalls       Attr = 0x7a
	AttrCallAllTailCalls   Attr = 0x7c
	AttrCallReturnPC       Attr = 0x7d
	AttrCallValue          Attr = 0x7e
	AttrCallOrigin         Attr = 0x7f
	AttrCallParameter      Attr = 0x80
	AttrCallPC             Attr = 0x81
	AttrCallTailCall       Attr = 0x82
	AttrCallTarget         Attr = 0x83
	AttrCallDataValue      Attr = 0x86
	AttrGNUDiscriminator   Attr = 0x2136

	attrStrOffsetsBase Attr = 0x72
	attrAddrBase       Attr = 0x73
	attrRngListsBase   Attr = 0x74
	attrLocListsBase   Attr = 0x8c
	attrGNUDwoID       Attr = 0x2131
	attrGNURangesBase  Attr = 0x2132
)

// standardName maps the vendor attributes that were later standardised.
func standardName(a Attr) Attr {
	switch a {
	case 0x2007: // DW_AT_MIPS_linkage_name
		return AttrLinkageName
	case 0x2111: // DW_AT_GNU_call_site_value
		return AttrCallValue
	case 0x2112: // DW_AT_GNU_call_site_data_value
		return AttrCallDataValue
	case 0x2113: // DW_AT_GNU_call_site_target
		return AttrCallTarget
	case 0x2115: // DW_AT_GNU_tail_call
		return AttrCallTailCall
	case 0x2116: // DW_AT_GNU_all_tail_call_sites
		return AttrCallAllTailCalls
	case 0x2117: // DW_AT_GNU_all_call_sites
		return AttrCallAllCalls
	case 0x2130: // DW_AT_GNU_dwo_name
		return AttrDwoName
	case 0x2133: // DW_AT_GNU_addr_base
		return attrAddrBase
	}
	return a
}

// Language is a DW_LANG_ code.
type Language uint16

// IsC reports whether the language is C or one that adds no scopes to it.
func (l Language) IsC() bool {
	switch l {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e, // C89, K&R C, C99, C11, C17, C23
		0x10, 0x12, 0x15: // Objective-C, UPC, OpenCL
		return true
	}
	return false
}

// IsCPlusPlus reports whether the language is a version of C++.
func (l Language) IsCPlusPlus() bool {
	switch l {
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a, // C++98 to C++23
		0x11: // Objective-C++
		return true
	}
	return false
}

// IsAssembly reports whether the language is an assembler's.
func (l Language) IsAssembly() bool { return l == 0x8001 || l == 0x31 }

// IsForeign reports whether the language has types of its own, which are not those of C or C++.
func (l Language) IsForeign() bool { return !l.IsC() && !l.IsCPlusPlus() && !l.IsAssembly() }

// BaseEncoding is a DW_ATE_ code: how the bits of a base type are read.
type BaseEncoding uint8

// The encodings that C can name.
const (
	EncodingAddress        BaseEncoding = 0x01
	EncodingBoolean        BaseEncoding = 0x02
	EncodingComplexFloat   BaseEncoding = 0x03
	EncodingFloat          BaseEncoding = 0x04
	EncodingSigned         BaseEncoding = 0x05
	EncodingSignedChar     BaseEncoding = 0x06
	EncodingUnsigned       BaseEncoding = 0x07
	EncodingUnsignedChar   BaseEncoding = 0x08
	EncodingImaginaryFloat BaseEncoding = 0x09
	EncodingUTF            BaseEncoding = 0x10
)

// LTOUnitName is the source file of all that gcc compiles at link time, in DWARF and in the symbol table.
const LTOUnitName = "<artificial>"
