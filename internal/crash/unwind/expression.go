package unwind

import (
	"github.com/innards-dev/innards/internal/binio"
)

// The DWARF operations that call frame information may use.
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

// mostOperations ends an expression that loops.
const mostOperations = 1000

// evaluator runs one DWARF expression. Its first error sticks in code.Err.
type evaluator struct {
	read     func(b []byte, address uint64) error
	register func(number uint32) (uint64, error)
	code     binio.Reader
	stack    []uint64
}

func (e *evaluator) run(code []byte, initial ...uint64) (uint64, error) {
	e.code, e.stack = binio.Reader{Data: code, Section: "call frame expression"}, initial
	for count := 0; e.code.Len() > 0 && e.code.Err == nil; count++ {
		if count == mostOperations {
			e.code.Failf("it does not end")
		}
		e.operate(e.code.Uint8())
	}
	result := e.pop()
	return result, e.code.Err
}

func (e *evaluator) operate(op uint8) {
	switch {
	case op >= opLit0 && op <= opLit31:
		e.push(uint64(op - opLit0))
	case op >= opBreg0 && op <= opBreg31:
		e.pushRegister(uint32(op - opBreg0))
	case op >= opConst1u && op <= opConst8s:
		size := 1 << ((op - opConst1u) / 2)
		value := e.code.Uint(size)
		if unused := 64 - 8*size; op&1 != 0 {
			value = uint64(int64(value<<unused) >> unused)
		}
		e.push(value)
	case op >= opDup && op <= opRot:
		e.shuffle(op)
	default:
		e.compute(op)
	}
}

func (e *evaluator) shuffle(op uint8) {
	switch op {
	case opDup:
		e.pick(0)
	case opOver:
		e.pick(1)
	case opPick:
		e.pick(int(e.code.Uint8()))
	case opDrop:
		e.pop()
	case opSwap:
		top, second := e.pop(), e.pop()
		e.push(top, second)
	case opRot:
		top, second, third := e.pop(), e.pop(), e.pop()
		e.push(top, third, second)
	}
}

func (e *evaluator) compute(op uint8) {
	switch op {
	case opNop:
	case opConstu:
		e.push(e.code.ULEB())
	case opConsts:
		e.push(uint64(e.code.SLEB()))
	case opBregx:
		e.pushRegister(uint32(e.code.ULEB()))
	case opDeref:
		e.load(wordSize)
	case opDerefSize:
		e.load(min(e.code.Uint8(), wordSize))
	case opAbs:
		value := int64(e.pop())
		e.push(uint64(max(value, -value)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	case opPlusUconst:
		e.push(e.pop() + e.code.ULEB())
	case opSkip, opBra:
		if by := int16(e.code.Uint16()); op == opSkip || e.pop() != 0 {
			e.code.Seek(uint64(e.code.Pos + int(by)))
		}
	default:
		right, left := e.pop(), e.pop()
		e.push(e.combine(op, left, right))
	}
}

func (e *evaluator) combine(op uint8, a, b uint64) uint64 {
	if b == 0 && (op == opDiv || op == opMod) {
		e.code.Failf("it divides by zero")
		return 0
	}
	switch op {
	case opAnd:
		return a & b
	case opOr:
		return a | b
	case opXor:
		return a ^ b
	case opPlus:
		return a + b
	case opMinus:
		return a - b
	case opMul:
		return a * b
	case opDiv:
		return uint64(int64(a) / int64(b))
	case opMod:
		return a % b
	case opShl:
		return a << b
	case opShr:
		return a >> b
	case opShra:
		return uint64(int64(a) >> b)
	}
	if e.compare(op, int64(a), int64(b)) {
		return 1
	}
	return 0
}

func (e *evaluator) compare(op uint8, a, b int64) bool {
	switch op {
	case opEq:
		return a == b
	case opNe:
		return a != b
	case opGe:
		return a >= b
	case opGt:
		return a > b
	case opLe:
		return a <= b
	case opLt:
		return a < b
	}
	e.code.Failf("unknown operation %#x", op)
	return false
}

func (e *evaluator) push(values ...uint64) { e.stack = append(e.stack, values...) }

func (e *evaluator) pop() uint64 {
	top := e.peek(0)
	e.stack = e.stack[:max(len(e.stack)-1, 0)]
	return top
}

func (e *evaluator) pick(depth int) { e.push(e.peek(depth)) }

func (e *evaluator) peek(depth int) uint64 {
	if depth >= len(e.stack) {
		e.code.Failf("an operand is missing")
		return 0
	}
	return e.stack[len(e.stack)-1-depth]
}

func (e *evaluator) pushRegister(number uint32) {
	value, err := e.register(number)
	e.push(value + uint64(e.code.SLEB()))
	e.fail(err)
}

func (e *evaluator) load(size uint8) {
	b := make([]byte, size)
	e.fail(e.read(b, e.pop()))
	e.push(binio.Little.Uint(b))
}

func (e *evaluator) fail(err error) {
	if e.code.Err == nil {
		e.code.Err = err
	}
}
