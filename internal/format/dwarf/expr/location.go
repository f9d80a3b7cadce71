package expr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// A location says where each piece of a variable is:
//
//	reg3, piece 8                               bytes 0-7 are in register 3
//	piece 4                                     bytes 8-11 are gone
//	entry_value(reg5), stack_value, piece 4     bytes 12-15 are what register 5 held when the function was called

// ErrOptimizedOut is the cause given for a value that the program no longer has.
var ErrOptimizedOut = errors.New("optimized out")

// Scope is the frame and the unit that a variable's location is about.
type Scope interface {
	// RegisterBytes returns a register of any kind, as it would be stored.
	RegisterBytes(number uint32) ([]byte, error)
	FrameBase() (uint64, error)
	CFA() (uint64, error)
	// Relocate turns a link-time address into one of the process.
	Relocate(address uint64) (uint64, error)
	ThreadLocal(offset uint64) (uint64, error)
	// Passed returns what the caller gave the function.
	Passed(Argument) ([]byte, error)

	// Indexed returns an entry of the unit's table of addresses.
	Indexed(index uint64) (uint64, error)
	// BaseType returns the type at an offset in the unit.
	BaseType(offset uint64) (Type, error)
	// ReferenceSize is the width of an operand that names an entry, such as that of ValueOf.
	ReferenceSize() int
	// ValueOf returns the value of an integer variable.
	ValueOf(entry uint64) (uint64, error)
}

// Argument names something that a caller passed.
type Argument struct {
	Register uint32
	// IsTarget asks for what the register pointed to.
	IsTarget bool
	// Parameter, if not 0, is the offset in the unit of a parameter that the optimizer removed, and there is no Register.
	Parameter uint64
}

// PieceKind says which fields of a Piece count.
type PieceKind uint8

// The kinds of piece.
const (
	Lost      PieceKind = iota // for the reason in Err
	InMemory                   // at Address
	IsNumber                   // it is the least significant bits of Data
	IsBytes                    // it is the start of Data
	IsPointer                  // it would point Offset bytes into the variable of Entry, if that were in memory
)

// Piece is a run of a variable's bits.
type Piece struct {
	Kind        PieceKind
	Bits, Shift uint64 // how many, or 0 for the whole variable; and how many of its place come before them
	Address     uint64
	Data        []byte
	Entry       uint64
	Offset      int64
	Err         error
	IsComputed  bool // an IsNumber that is the result of the expression, and not a register
}

// Locate returns the pieces of a location, of which there is at least one. The Context must have a Scope.
func (c Context) Locate(code []byte) []Piece {
	e := c.start(code)
	e.run()
	if e.code.Err != nil {
		return []Piece{{Err: cmp.Or(e.lost, e.code.Err)}}
	}
	if e.pieces == nil {
		e.endPiece(0, 0)
	}
	return e.pieces
}

// Value returns the result of an expression with all the bytes of its type. One that names a register gives that.
func (c Context) Value(code []byte) ([]byte, error) {
	e := c.start(code)
	e.run()
	if e.place == nil {
		e.place = &Piece{Data: e.bytesOf(e.popItem())}
	}
	if err := cmp.Or(e.lost, e.code.Err); err != nil {
		return nil, err
	}
	if len(e.place.Data) == 0 || e.pieces != nil {
		return nil, ErrOptimizedOut
	}
	return e.place.Data, nil
}

func (e *evaluator) endPiece(bits, shift uint64) {
	var p Piece
	switch {
	case e.lost != nil:
		p.Err = e.lost
	case e.place != nil:
		p = *e.place
	case len(e.stack) > 0:
		p = Piece{Kind: InMemory, Address: e.pop()}
	default:
		p.Err = ErrOptimizedOut
	}
	p.Bits, p.Shift = bits, shift
	e.pieces = append(e.pieces, p)
	e.lost, e.place, e.stack = nil, nil, e.stack[:0]
}

// locate reports whether an operation is one of those that need a Scope and no types.
func (e *evaluator) locate(op uint8) bool {
	if number, isRegister := readRegister(op, &e.code); isRegister {
		data, err := e.Scope.RegisterBytes(number)
		e.place = &Piece{Kind: IsNumber, Data: data}
		e.fail(err)
		return true
	}
	switch standardCode(op) {
	case opAddr:
		e.pushAddress(e.code.Uint(e.WordSize))
	case opAddrx:
		e.pushAddress(e.got(e.Scope.Indexed(e.code.ULEB())))
	case opConstx:
		e.push(e.got(e.Scope.Indexed(e.code.ULEB())))
	case opFbreg:
		e.push(e.got(e.Scope.FrameBase()) + uint64(e.code.SLEB()))
	case opCallFrameCFA:
		e.push(e.got(e.Scope.CFA()))
	case opFormTLSAddress:
		e.push(e.got(e.Scope.ThreadLocal(e.pop())))
	case opGNUVariableValue:
		e.push(e.got(e.Scope.ValueOf(e.code.Uint(e.Scope.ReferenceSize()))))
	case opEntryValue:
		e.pushEntryValue(e.code.Bytes(e.code.ULEB()))
	case opGNUParameterRef:
		e.pushPassed(Argument{Parameter: uint64(e.code.Uint32())}, Type{}, e.WordSize)
	case opStackValue:
		e.place = &Piece{Kind: IsNumber, Data: e.bytesOf(e.popItem()), IsComputed: true}
	case opImplicitValue:
		e.place = &Piece{Kind: IsBytes, Data: e.code.Bytes(e.code.ULEB())}
	case opImplicitPointer:
		e.place = &Piece{Kind: IsPointer, Entry: e.code.Uint(e.Scope.ReferenceSize()), Offset: e.code.SLEB()}
	case opGNUUninit:
		e.fail(ErrOptimizedOut)
	case opPiece:
		e.endSizedPiece(8*e.code.ULEB(), 0)
	case opBitPiece:
		e.endSizedPiece(e.code.ULEB(), e.code.ULEB())
	default:
		return false
	}
	return true
}

func (e *evaluator) endSizedPiece(bits, shift uint64) {
	const mostBits = 1 << 40
	if bits == 0 || bits > mostBits || shift > mostBits {
		e.code.Failf("a piece has %d bits", bits)
	}
	e.endPiece(bits, shift)
}

func (e *evaluator) got(value uint64, err error) uint64 {
	e.fail(err)
	return value
}

// pushAddress allows for older compilers, which write an offset in thread-local storage as an address.
func (e *evaluator) pushAddress(address uint64) {
	if e.code.Len() == 0 || standardCode(e.code.Data[e.code.Pos]) != opFormTLSAddress {
		address = e.got(e.Scope.Relocate(address))
	}
	e.push(address)
}

func readRegister(op uint8, r *binio.Reader) (number uint32, isRegister bool) {
	if op == opRegx {
		return uint32(r.ULEB()), true
	}
	return uint32(op - opReg0), op >= opReg0 && op <= opReg31
}

// RegisterOf returns the register that a location names, if that is all that it does.
func RegisterOf(code []byte) (number uint32, isRegister bool) {
	r := binio.Reader{Data: code}
	number, isRegister = readRegister(r.Uint8(), &r)
	return number, isRegister && r.Err == nil && r.Len() == 0
}

// IsStatic reports whether a location starts from a fixed address, or is in thread-local storage.
func IsStatic(code []byte) bool {
	if len(code) == 0 {
		return false
	}
	first, last := standardCode(code[0]), standardCode(code[len(code)-1]) // no LEB128 operand ends in such a byte
	return first == opAddr || first == opAddrx || last == opFormTLSAddress
}

// IsMaskedRegister reports whether a location only narrows or widens a register, as that of a bool does.
func IsMaskedRegister(code []byte) bool {
	r := binio.Reader{Data: code}
	if op := r.Uint8(); op < opBreg0 || op > opBreg31 || r.SLEB() != 0 {
		return false
	}
	for r.Err == nil {
		switch op := standardCode(r.Uint8()); {
		case op == opConvert:
			r.ULEB()
		case op == opConstu && r.ULEB()&1 == 1 && r.Uint8() == opAnd:
		case op == opLit0+1 && r.Uint8() == opAnd:
		default:
			return op == opStackValue && r.Len() == 0
		}
	}
	return false
}

// BelowCFA returns the location of what lies so many bytes below the CFA.
func BelowCFA(distance uint64) []byte {
	return append(binary.AppendUvarint([]byte{opCallFrameCFA, opConstu}, distance), opMinus)
}

// IsEntryValue reports whether a location is what a register held at the function's entry, and no more.
func IsEntryValue(code []byte) bool {
	r := binio.Reader{Data: code}
	return standardCode(r.Uint8()) == opEntryValue && r.Bytes(r.ULEB()) != nil && r.Uint8() == opStackValue && r.Len() == 0
}

// MayAskCaller reports false for an expression that surely does not use Passed.
func MayAskCaller(code []byte) bool {
	return MayUseEntryValue(code) || (len(code) > 0 && code[0] == opGNUParameterRef)
}

// MayUseEntryValue reports false for an expression that surely needs no register as it was at the function's entry.
func MayUseEntryValue(code []byte) bool {
	r := binio.Reader{Data: code}
	if op := r.Uint8(); op == opFbreg || (op >= opBreg0 && op <= opBreg31) {
		r.SLEB() // whose bytes may look like anything
		code = code[min(r.Pos, len(code)):]
	}
	return slices.ContainsFunc(code, func(b byte) bool { return standardCode(b) == opEntryValue })
}

// pushEntryValue takes the forms that compilers write: a register, with or without a type, and what one points to.
func (e *evaluator) pushEntryValue(code []byte) {
	r := binio.Reader{Data: code, Order: e.Order}
	op, size := standardCode(r.Uint8()), e.WordSize
	var t Type
	number, isKnown := readRegister(op, &r)
	a := Argument{Register: number}
	switch {
	case op == opRegvalType:
		a.Register, t, isKnown = uint32(r.ULEB()), e.typeAt(r.ULEB()), true
		size = t.Size
	case op >= opBreg0 && op <= opBreg31 && r.SLEB() == 0:
		a = Argument{Register: uint32(op - opBreg0), IsTarget: true}
		load := r.Uint8()
		if load == opDerefSize {
			size = min(size, int(r.Uint8()))
		}
		isKnown = load == opDeref || load == opDerefSize
	}
	if !isKnown || r.Err != nil || r.Len() > 0 {
		e.fail(ErrOptimizedOut)
	}
	e.pushPassed(a, t, size)
}

func (e *evaluator) pushPassed(a Argument, t Type, size int) {
	data, err := e.Scope.Passed(a)
	e.fail(err)
	e.pushLowBytes(data, t, size)
}
