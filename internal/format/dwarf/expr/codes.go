package expr

// The DW_OP_ codes that call frame information may use.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDup        = 0x12
	opDrop       = 0x13
	opOver       = 0x14
	opPick       = 0x15
	opSwap       = 0x16
	opRot        = 0x17
	opAbs        = 0x19
	opAnd        = 0x1a
	opDiv        = 0x1b
	opMinus      = 0x1c
	opMod        = 0x1d
	opMul        = 0x1e
	opNeg        = 0x1f
	opNot        = 0x20
	opOr         = 0x21
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opShr        = 0x25
	opShra       = 0x26
	opXor        = 0x27
	opBra        = 0x28
	opEq         = 0x29
	opGe         = 0x2a
	opGt         = 0x2b
	opLe         = 0x2c
	opLt         = 0x2d
	opNe         = 0x2e
	opSkip       = 0x2f
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
	opBregx      = 0x92
	opDerefSize  = 0x94
	opNop        = 0x96
)

// Those that only the locations of variables use.
const (
	opAddr             = 0x03
	opReg0             = 0x50
	opReg31            = 0x6f
	opRegx             = 0x90
	opFbreg            = 0x91
	opPiece            = 0x93
	opFormTLSAddress   = 0x9b
	opCallFrameCFA     = 0x9c
	opBitPiece         = 0x9d
	opImplicitValue    = 0x9e
	opStackValue       = 0x9f
	opImplicitPointer  = 0xa0
	opAddrx            = 0xa1
	opConstx           = 0xa2
	opEntryValue       = 0xa3
	opConstType        = 0xa4
	opRegvalType       = 0xa5
	opDerefType        = 0xa6
	opConvert          = 0xa8
	opReinterpret      = 0xa9
	opGNUUninit        = 0xf0
	opGNUParameterRef  = 0xfa
	opGNUVariableValue = 0xfd
)

// standardCode maps GNU's operations to those that DWARF 5 made of them.
func standardCode(op uint8) uint8 {
	switch op {
	case 0xe0:
		return opFormTLSAddress
	case 0xf2:
		return opImplicitPointer
	case 0xf3:
		return opEntryValue
	case 0xf4:
		return opConstType
	case 0xf5:
		return opRegvalType
	case 0xf6:
		return opDerefType
	case 0xf7:
		return opConvert
	case 0xf9:
		return opReinterpret
	case 0xfb:
		return opAddrx
	case 0xfc:
		return opConstx
	}
	return op
}
