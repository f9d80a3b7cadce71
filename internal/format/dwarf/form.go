package dwarf

// class is the meaning of an attribute's raw value.
type class uint8

const (
	classUnknown class = iota
	classAddress
	classAddressIndex
	classAddressPast // raw has an index in its upper half, and what to add to that address in its lower
	classData        // a constant of no stated sign
	classSigned
	classFlag
	classBlock  // raw is a span of the unit
	classString // likewise
	classStrOffset
	classLineStrOffset
	classSupStrOffset
	classStrIndex
	classUnitRef
	classInfoRef
	classSupRef
	classSignature
	classSectionOffset
	classListIndex
)

// storage is how a raw value is laid out in the entry.
type storage uint8

const (
	storedFixed   storage = iota // width bytes
	storedNowhere                // the abbreviation holds the value
	storedULEB
	storedSLEB
	storedIndexPast // a ULEB and four bytes
	storedString
	storedBlock    // after a length of width bytes, or a ULEB length if width is 0
	storedBytes    // a block of width bytes
	storedIndirect // after a ULEB form
)

type layout struct {
	class   class
	storage storage
	width   uint8
}

const formImplicitConst = 0x21

// layoutOf describes a DW_FORM_ code. The class of a form that does not exist is unknown.
func layoutOf(form uint64, e Encoding) layout {
	switch form {
	case 0x01: // addr
		return layout{classAddress, storedFixed, e.AddressSize}
	case 0x1b, 0x1f01: // addrx, GNU_addr_index
		return layout{classAddressIndex, storedULEB, 0}
	case 0x29, 0x2a, 0x2b, 0x2c: // addrx1 to addrx4
		return layout{classAddressIndex, storedFixed, uint8(form - 0x28)}
	case 0x2001: // LLVM_addrx_offset
		return layout{classAddressPast, storedIndexPast, 0}

	case 0x0b: // data1
		return layout{classData, storedFixed, 1}
	case 0x05, 0x06, 0x07: // data2, data4, data8
		return layout{classData, storedFixed, 2 << (form - 0x05)}
	case 0x0f: // udata
		return layout{classData, storedULEB, 0}
	case 0x0d: // sdata
		return layout{classSigned, storedSLEB, 0}
	case formImplicitConst:
		return layout{classSigned, storedNowhere, 0}
	case 0x0c: // flag
		return layout{classFlag, storedFixed, 1}
	case 0x19: // flag_present
		return layout{classFlag, storedNowhere, 0}

	case 0x0a: // block1
		return layout{classBlock, storedBlock, 1}
	case 0x03, 0x04: // block2, block4
		return layout{classBlock, storedBlock, 2 << (form - 0x03)}
	case 0x09, 0x18: // block, exprloc
		return layout{classBlock, storedBlock, 0}
	case 0x1e: // data16
		return layout{classBlock, storedBytes, 16}

	case 0x08: // string
		return layout{classString, storedString, 0}
	case 0x0e: // strp
		return layout{classStrOffset, storedFixed, e.OffsetSize}
	case 0x1f: // line_strp
		return layout{classLineStrOffset, storedFixed, e.OffsetSize}
	case 0x1d, 0x1f21: // strp_sup, GNU_strp_alt
		return layout{classSupStrOffset, storedFixed, e.OffsetSize}
	case 0x1a, 0x1f02: // strx, GNU_str_index
		return layout{classStrIndex, storedULEB, 0}
	case 0x25, 0x26, 0x27, 0x28: // strx1 to strx4
		return layout{classStrIndex, storedFixed, uint8(form - 0x24)}

	case 0x11, 0x12, 0x13, 0x14: // ref1 to ref8
		return layout{classUnitRef, storedFixed, 1 << (form - 0x11)}
	case 0x15: // ref_udata
		return layout{classUnitRef, storedULEB, 0}
	case 0x10: // ref_addr
		if e.Version == 2 {
			return layout{classInfoRef, storedFixed, e.AddressSize}
		}
		return layout{classInfoRef, storedFixed, e.OffsetSize}
	case 0x1c: // ref_sup4
		return layout{classSupRef, storedFixed, 4}
	case 0x24: // ref_sup8
		return layout{classSupRef, storedFixed, 8}
	case 0x1f20: // GNU_ref_alt
		return layout{classSupRef, storedFixed, e.OffsetSize}
	case 0x20: // ref_sig8
		return layout{classSignature, storedFixed, 8}

	case 0x17: // sec_offset
		return layout{classSectionOffset, storedFixed, e.OffsetSize}
	case 0x22, 0x23: // loclistx, rnglistx
		return layout{classListIndex, storedULEB, 0}
	case 0x16: // indirect
		return layout{classData, storedIndirect, 0}
	}
	return layout{}
}
