package dwarf

import (
	"bytes"

	"github.com/innards-dev/innards/internal/binio"
)

const (
	opConsts     = 0x11
	opMul        = 0x1e
	opNot        = 0x20
	opPiece      = 0x93
	opDerefSize  = 0x94
	opStackValue = 0x9f
)

// Piece is a run of the bytes of a variable that the optimizer has reshaped. One with
// neither an Address nor a Formula was optimized away.
type Piece struct {
	Size    uint64 // 0 for the whole variable
	Address uint64 // where it is stored, or what its Formula starts from; 0 for none
	Formula []byte // an expression that gives its value
}

// StaticPieces reads a location that takes a variable from fixed addresses, as clang writes them:
//
//	addr 0x4010, deref_size 1, constu 570, mul, lit30, plus, stack_value    30 or 600, by a flag
//	piece 4, addr 0x4018, piece 8                                           a struct that lost its first member
//
// It returns nil for any other, and for one that reads no memory.
func (c *Cursor) StaticPieces(f Field) []Piece {
	expr, _ := c.Block(f)
	return c.piecesOf(expr)
}

func (c *Cursor) piecesOf(expr []byte) (pieces []Piece) {
	r, readsMemory := binio.Reader{Data: expr, Order: c.r.Order}, false
	for r.Len() > 0 {
		p, ok := c.readPiece(&r)
		if !ok || r.Err != nil || (p.Size == 0 && (pieces != nil || r.Len() > 0)) {
			return nil
		}
		pieces = append(pieces, p)
		readsMemory = readsMemory || (p.Address != 0 && (p.Formula == nil || p.Formula[0] == opDerefSize))
	}
	if !readsMemory {
		return nil
	}
	return pieces
}

func (c *Cursor) readPiece(r *binio.Reader) (p Piece, ok bool) {
	switch op := r.Uint8(); {
	case op == opAddr:
		p.Address = r.Uint(int(c.unit.AddressSize))
	case (op == opAddrx || op == opGNUAddrIndex) && c.hasAddresses():
		p.Address = c.addressAt(r.ULEB())
	default:
		r.Pos--
	}
	start := r.Pos
	for r.Len() > 0 && skipArithmetic(r) {
	}
	steps := r.Data[start:r.Pos]
	switch offset, isOffset := constantOffset(&binio.Reader{Data: steps, Order: r.Order}); {
	case len(steps) > 0 && takeOperation(r, opStackValue):
		p.Formula = bytes.Clone(steps)
	case isOffset && (p.Address != 0 || offset == 0):
		p.Address += offset
	default:
		return p, false
	}
	if takeOperation(r, opPiece) {
		p.Size = r.ULEB()
		return p, p.Size > 0
	}
	return p, r.Len() == 0
}

func skipArithmetic(r *binio.Reader) bool {
	switch op := r.Uint8(); {
	case op == opConstu, op == opConsts, op == opPlusUconst:
		r.ULEB()
	case op == opDerefSize:
		r.Uint8()
	case op == opMul, op == opPlus, op == opNot, op >= opLit0 && op <= opLit31:
	default:
		r.Pos--
		return false
	}
	return true
}

func takeOperation(r *binio.Reader, op byte) bool {
	isNext := r.Len() > 0 && r.Data[r.Pos] == op
	if isNext {
		r.Pos++
	}
	return isNext
}
