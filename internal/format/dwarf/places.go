package dwarf

import (
	"math"

	"github.com/innards-dev/innards/internal/binio"
)

const (
	opReg0         = 0x50
	opReg31        = 0x6f
	opBreg0        = 0x70
	opBreg31       = 0x8f
	opRegx         = 0x90
	opFbreg        = 0x91
	opBregx        = 0x92
	opCallFrameCFA = 0x9c
	opBitPiece     = 0x9d
)

// PlaceKind says how a Place is found.
type PlaceKind uint8

// The kinds of place.
const (
	InRegister  PlaceKind = iota // the value is Register+Offset
	AtRegister                   // it is in memory at Register+Offset
	AtFrameBase                  // it is in memory at Offset from the function's DW_AT_frame_base
	AtCFA                        // it is in memory at the canonical frame address
)

// Place is where some bytes of a variable are, if one register and a constant can say so.
type Place struct {
	Piece, Size int64 // which bytes; Size is 0 for all
	Kind        PlaceKind
	Register    uint32
	Offset      int64
}

// AppendPlaces appends the places of a location in the cursor's unit. A piece that is found in any other way is left out:
//
//	reg3, piece 8, lit0, stack_value, piece 8, fbreg -24, piece 4
//
// gives bytes 0 to 7 in register 3, and bytes 16 to 19 in the frame.
func (c *Cursor) AppendPlaces(places []Place, expr []byte) []Place {
	r := binio.Reader{Data: expr, Order: c.r.Order}
	for piece := int64(0); r.Len() > 0; {
		p, isSimple := readPlace(&r)
		for r.Len() > 0 && r.Data[r.Pos] != opPiece && r.Data[r.Pos] != opBitPiece {
			isSimple = false
			if !c.skipOperation(&r) {
				return places
			}
		}
		if r.Len() > 0 || piece > 0 {
			size, isAligned := readPieceSize(&r)
			if size == 0 || size > math.MaxInt32 {
				return places
			}
			p.Piece, p.Size, isSimple = piece, int64(size), isSimple && isAligned
			piece += p.Size
		}
		if isSimple && r.Err == nil {
			places = append(places, p)
		}
	}
	return places
}

// readPieceSize gives 0 unless the piece is whole bytes. It reports whether they are the first of their place.
func readPieceSize(r *binio.Reader) (size uint64, isAligned bool) {
	if r.Uint8() == opPiece {
		return r.ULEB(), true
	}
	bits, offset := r.ULEB(), r.ULEB()
	if bits%8 != 0 {
		return 0, false
	}
	return bits / 8, offset == 0
}

// readPlace reads nothing unless a place is next.
func readPlace(r *binio.Reader) (p Place, ok bool) {
	switch op := r.Uint8(); {
	case op >= opReg0 && op <= opReg31:
		p.Register = uint32(op - opReg0)
	case op == opRegx:
		p.Register = uint32(r.ULEB())
	case op >= opBreg0 && op <= opBreg31:
		p = Place{Kind: AtRegister, Register: uint32(op - opBreg0), Offset: r.SLEB()}
	case op == opBregx:
		p = Place{Kind: AtRegister, Register: uint32(r.ULEB()), Offset: r.SLEB()}
	case op == opFbreg:
		p = Place{Kind: AtFrameBase, Offset: r.SLEB()}
	case op == opCallFrameCFA:
		p.Kind = AtCFA
	default:
		r.Pos--
		return p, false
	}
	if p.Kind == AtRegister && takeOperation(r, opStackValue) {
		p.Kind = InRegister
	}
	return p, true
}

// skipOperation reports false for one whose length is not known, and for a branch, which may jump over a piece.
func (c *Cursor) skipOperation(r *binio.Reader) bool {
	op := r.Uint8()
	if op >= opBreg0 && op <= opBreg31 {
		op = opFbreg
	}
	switch op {
	case opAddr:
		r.Bytes(uint64(c.unit.AddressSize))
	case 0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f: // const1u to const8s
		r.Bytes(1 << ((op - opConst1u) / 2))
	case 0x15, opDerefSize: // pick
		r.Uint8()
	case 0xfa: // GNU_parameter_ref
		r.Uint32()
	case opConstu, opConsts, opPlusUconst, opRegx, opFbreg, opAddrx, opGNUAddrIndex,
		0xa2, 0xfc, 0xa8, 0xf7, 0xa9, 0xf9: // constx, convert, reinterpret and their GNU forms, as below
		r.ULEB()
	case opBregx, 0xa5, 0xf5, 0xa6, 0xf6: // regval_type, deref_type
		r.ULEB()
		r.ULEB()
	case 0x9e, 0xa3, 0xf3: // implicit_value, entry_value
		r.Bytes(r.ULEB())
	case 0xa4, 0xf4: // const_type
		r.ULEB()
		r.Bytes(uint64(r.Uint8()))
	case 0xa0, 0xf2: // implicit_pointer
		r.Bytes(uint64(c.unit.ReferenceSize()))
		r.ULEB()
	case 0x06, 0x96, 0x9b, 0xe0, 0xf0, opCallFrameCFA, opStackValue: // deref, nop, form_tls_address, GNU_uninit
	default:
		const dup, bra, skip = 0x12, 0x28, 0x2f // from dup on, the rest have no operands
		return op >= dup && op <= opReg31 && op != bra && op != skip
	}
	return true
}
