package expr

import (
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// A value on the stack is a word unless an operation has given it a base type. This is (double)n / 2, for an int in register 3:
//
//	breg3 0, convert int, convert double, const_type double 2.0, div, stack_value

// Type is a base type. The zero Type is the word.
type Type struct {
	Size              int // in bytes
	IsSigned, IsFloat bool
}

// item is a value on the stack.
type item struct {
	word uint64 // its low bits
	Type
	bits *big.Int // of one that has a Type; never negative
}

var errFloat = errors.New("its location computes with a kind of floating point that is not supported")

// operateOnTypes reports whether an operation makes or takes a value that has a type.
func (e *evaluator) operateOnTypes(op uint8) bool {
	isTyped := func(depth int) bool { return depth < len(e.stack) && e.peek(depth).bits != nil }
	switch standardCode(op) {
	case opConstType:
		t := e.typeAt(e.code.ULEB())
		e.pushLowBytes(e.code.Bytes(uint64(e.code.Uint8())), t, t.Size)
	case opRegvalType:
		data, err := e.Scope.RegisterBytes(uint32(e.code.ULEB()))
		e.fail(err)
		t := e.typeAt(e.code.ULEB())
		e.pushLowBytes(data, t, t.Size)
	case opDerefType:
		data := make([]byte, e.code.Uint8())
		e.fail(e.ReadMemory(data, e.pop()))
		e.pushLowBytes(data, e.typeAt(e.code.ULEB()), len(data))
	case opConvert:
		e.convert(e.popItem(), e.typeAt(e.code.ULEB()))
	case opReinterpret:
		e.pushInteger(e.popItem().unsigned(), e.typeAt(e.code.ULEB()))
	case opAbs, opNeg, opNot, opPlusUconst:
		if !isTyped(0) {
			return false
		}
		e.change(op, e.popItem())
	case opAnd, opDiv, opMinus, opMod, opMul, opOr, opPlus, opShl, opShr, opShra, opXor, opEq, opGe, opGt, opLe, opLt, opNe:
		if !isTyped(0) && !isTyped(1) {
			return false
		}
		if right, left := e.popItem(), e.popItem(); left.IsFloat {
			e.combineFloats(op, e.float(left), e.float(right), left.Type)
		} else {
			e.combineIntegers(op, left, right)
		}
	default:
		return false
	}
	return true
}

func (e *evaluator) typeAt(offset uint64) Type {
	const largest = 64
	if offset == 0 {
		return Type{}
	}
	t, err := e.Scope.BaseType(offset)
	if err == nil && (t.Size < 1 || t.Size > largest) {
		e.code.Failf("a type has %d bytes", t.Size)
		return Type{}
	}
	e.fail(err)
	return t
}

func (i item) unsigned() *big.Int {
	if i.bits == nil {
		return new(big.Int).SetUint64(i.word)
	}
	return i.bits
}

func (i item) signed() *big.Int {
	n := i.unsigned()
	if i.Size > 0 && n.Bit(8*i.Size-1) == 1 {
		return new(big.Int).Sub(n, modulus(i.Size))
	}
	return n
}

func (i item) integer() *big.Int {
	if i.IsSigned {
		return i.signed()
	}
	return i.unsigned()
}

func modulus(size int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*size)) }

// pushInteger wraps a number to the width of a type.
func (e *evaluator) pushInteger(n *big.Int, t Type) {
	if t.Size == 0 {
		e.push(new(big.Int).Mod(n, modulus(8)).Uint64())
		return
	}
	bits := new(big.Int).Mod(n, modulus(t.Size))
	e.stack = append(e.stack, item{new(big.Int).Mod(bits, modulus(8)).Uint64(), t, bits})
}

// pushLowBytes pushes so many of the least significant bytes of a stored number. Only a word may be given fewer.
func (e *evaluator) pushLowBytes(data []byte, t Type, size int) {
	if len(data) < size && t.Size > 0 {
		e.fail(ErrOptimizedOut)
	}
	data = e.bigEndian(slices.Clone(data))
	e.pushInteger(new(big.Int).SetBytes(data[max(len(data)-size, 0):]), t)
}

// bigEndian turns the target's byte order into that of package big, or back, in place.
func (e *evaluator) bigEndian(data []byte) []byte {
	if e.Order == binio.Little {
		slices.Reverse(data)
	}
	return data
}

func (e *evaluator) bytesOf(i item) []byte {
	if i.bits != nil {
		return e.bigEndian(i.bits.FillBytes(make([]byte, i.Size)))
	}
	data := make([]byte, e.WordSize)
	e.Order.Put(data, i.word)
	return data
}

func (e *evaluator) float(i item) float64 {
	switch {
	case i.IsFloat && i.Size == 4:
		return float64(math.Float32frombits(uint32(i.word)))
	case i.IsFloat && i.Size == 8:
		return math.Float64frombits(i.word)
	}
	e.fail(errFloat)
	return 0
}

func (e *evaluator) pushFloat(f float64, t Type) {
	bits := math.Float64bits(f)
	if t.Size == 4 {
		bits = uint64(math.Float32bits(float32(f)))
	} else if t.Size != 8 {
		e.fail(errFloat)
	}
	e.pushInteger(new(big.Int).SetUint64(bits), t)
}

func (e *evaluator) convert(from item, to Type) {
	switch {
	case from.IsFloat && to.IsFloat:
		e.pushFloat(e.float(from), to)
	case from.IsFloat:
		n := new(big.Int)
		if f := e.float(from); math.IsNaN(f) || math.IsInf(f, 0) {
			e.fail(ErrOptimizedOut)
		} else {
			big.NewFloat(f).Int(n)
		}
		e.pushInteger(n, to)
	case to.IsFloat:
		exact := new(big.Float).SetInt(from.integer())
		f, _ := exact.Float64()
		if to.Size == 4 { // it must be rounded only once
			single, _ := exact.Float32()
			f = float64(single)
		}
		e.pushFloat(f, to)
	default:
		e.pushInteger(from.integer(), to)
	}
}

func (e *evaluator) change(op uint8, i item) {
	n := new(big.Int)
	switch {
	case i.IsFloat && op == opAbs:
		e.pushFloat(math.Abs(e.float(i)), i.Type)
	case i.IsFloat && op == opNeg:
		e.pushFloat(-e.float(i), i.Type)
	case i.IsFloat:
		e.code.Failf("operation %#x takes no floating point", op)
	case op == opAbs:
		e.pushInteger(n.Abs(i.integer()), i.Type)
	case op == opNeg:
		e.pushInteger(n.Neg(i.bits), i.Type)
	case op == opNot:
		e.pushInteger(n.Not(i.bits), i.Type)
	default:
		e.pushInteger(n.Add(i.bits, n.SetUint64(e.code.ULEB())), i.Type)
	}
}

func (e *evaluator) combineFloats(op uint8, a, b float64, t Type) {
	switch {
	case op == opPlus:
		e.pushFloat(a+b, t)
	case op == opMinus:
		e.pushFloat(a-b, t)
	case op == opMul:
		e.pushFloat(a*b, t)
	case op == opDiv:
		e.pushFloat(a/b, t)
	case math.IsNaN(a) || math.IsNaN(b):
		e.pushTruth(op == opNe)
	default:
		e.pushTruth(e.compare(op, int64(big.NewFloat(a).Cmp(big.NewFloat(b))), 0))
	}
}

// combineIntegers gives a word the type of the other operand. clang mixes the two.
func (e *evaluator) combineIntegers(op uint8, left, right item) {
	if isShift := op == opShl || op == opShr || op == opShra; left.bits == nil && isShift {
		e.push(e.combine(op, left.word, right.word))
		return
	} else if left.bits == nil {
		e.pushInteger(left.unsigned(), right.Type)
		left = e.popItem()
	} else if right.bits == nil && !isShift {
		e.pushInteger(right.unsigned(), left.Type)
		right = e.popItem()
	}
	a, b, n := left.integer(), right.integer(), new(big.Int)
	count := uint(min(right.word, uint64(8*left.Size)))
	switch {
	case (op == opDiv || op == opMod) && b.Sign() == 0:
		e.failDivision()
	case op == opAnd:
		n.And(a, b)
	case op == opOr:
		n.Or(a, b)
	case op == opXor:
		n.Xor(a, b)
	case op == opPlus:
		n.Add(a, b)
	case op == opMinus:
		n.Sub(a, b)
	case op == opMul:
		n.Mul(a, b)
	case op == opDiv:
		n.Quo(a, b)
	case op == opMod:
		n.Rem(a, b)
	case op == opShl:
		n.Lsh(a, count)
	case op == opShr:
		n.Rsh(left.unsigned(), count)
	case op == opShra:
		n.Rsh(left.signed(), count)
	default:
		e.pushTruth(e.compare(op, int64(a.Cmp(b)), 0))
		return
	}
	e.pushInteger(n, left.Type)
}

func (e *evaluator) pushTruth(holds bool) {
	if holds {
		e.push(1)
	} else {
		e.push(0)
	}
}
