// Package expr evaluates DWARF expressions, which are programs for a stack machine.
// This one gives the word that is 8 bytes below where register 6 points:
//
//	DW_OP_breg6 -8    push the register, less 8
//	DW_OP_deref       replace that address with what is stored there
//
// Call frame information needs only this file. The locations of variables add the
// operations of location.go and typed.go. Any other is an error.
package expr

import (
	"cmp"

	"github.com/innards-dev/innards/internal/binio"
)

// mostOperations ends an expression that loops.
const mostOperations = 1000

// Context is the stopped program that an expression is about.
type Context struct {
	// WordSize is the size in bytes of an address, and so of each value on the stack.
	WordSize int
	// Order is that of memory, and of the expression's own operands.
	Order      binio.Order
	ReadMemory func(b []byte, address uint64) error
	Register   func(number uint32) (uint64, error)
	// What names the expression in errors.
	What string
	// Scope is nil for call frame information.
	Scope Scope
}

// Evaluate runs code on a stack that starts with the initial values, and returns what
// is then on top. An error of ReadMemory or Register is returned as it is.
func (c Context) Evaluate(code []byte, initial ...uint64) (uint64, error) {
	e := c.start(code)
	e.push(initial...)
	e.run()
	result := e.pop()
	return result, cmp.Or(e.lost, e.code.Err)
}

func (c Context) start(code []byte) evaluator {
	return evaluator{Context: c, code: binio.Reader{Data: code, Order: c.Order, Section: c.What}}
}

func (e *evaluator) run() {
	for count := 0; e.code.Len() > 0 && e.code.Err == nil; count++ {
		if count == mostOperations {
			e.code.Failf("it does not end")
		}
		e.operate(e.code.Uint8())
	}
}

// evaluator runs one expression. The first fault of the expression itself sticks in code.Err.
type evaluator struct {
	Context
	code  binio.Reader
	stack []item
	// lost is why an operand could not be had. The run goes on, since later pieces may not need it.
	lost error

	place  *Piece // that the operations since the last piece have named, unless it is in memory
	pieces []Piece
}

func (e *evaluator) operate(op uint8) {
	switch {
	case op >= opLit0 && op <= opLit31:
		e.push(uint64(op - opLit0))
	case op >= opBreg0 && op <= opBreg31:
		e.pushRegister(uint32(op - opBreg0))
	case op >= opConst1u && op <= opConst8s:
		e.pushConstant(op)
	case op >= opDup && op <= opRot:
		e.shuffle(op)
	case e.Scope != nil && (e.locate(op) || e.operateOnTypes(op)):
	default:
		e.compute(op)
	}
}

// pushConstant relies on the order of the codes: 1u, 1s, 2u, 2s, 4u, 4s, 8u, 8s.
func (e *evaluator) pushConstant(op uint8) {
	size, isSigned := 1<<((op-opConst1u)/2), (op-opConst1u)%2 == 1
	value := e.code.Uint(size)
	if isSigned {
		value = uint64(binio.SignExtend(value, 8*size))
	}
	e.push(value)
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
		top, second := e.popItem(), e.popItem()
		e.stack = append(e.stack, top, second)
	case opRot:
		top, second, third := e.popItem(), e.popItem(), e.popItem()
		e.stack = append(e.stack, top, third, second)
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
		e.load(e.WordSize)
	case opDerefSize:
		e.load(min(int(e.code.Uint8()), e.WordSize))
	case opAbs:
		value := e.signed(e.pop())
		e.push(uint64(max(value, -value)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	case opPlusUconst:
		e.push(e.pop() + e.code.ULEB())
	case opSkip, opBra:
		distance := int16(e.code.Uint16())
		isTaken := op == opSkip || e.pop() != 0
		if isTaken {
			e.code.Seek(uint64(e.code.Pos + int(distance)))
		}
	default:
		right, left := e.pop(), e.pop()
		e.push(e.combine(op, left, right))
	}
}

func (e *evaluator) combine(op uint8, a, b uint64) uint64 {
	if b == 0 && (op == opDiv || op == opMod) {
		e.failDivision()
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
		return uint64(e.signed(a) / e.signed(b))
	case opMod:
		return a % b
	case opShl:
		return a << b
	case opShr:
		return a >> b
	case opShra:
		return uint64(e.signed(a) >> b)
	}
	if e.compare(op, e.signed(a), e.signed(b)) {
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

// signed reads a word as two's complement.
func (e *evaluator) signed(word uint64) int64 { return binio.SignExtend(word, 8*e.WordSize) }

// push cuts values to the size of a word, so that arithmetic wraps as the processor's does.
func (e *evaluator) push(values ...uint64) {
	mask := ^uint64(0) >> (64 - 8*e.WordSize)
	for _, value := range values {
		e.stack = append(e.stack, item{word: value & mask})
	}
}

func (e *evaluator) pop() uint64 { return e.popItem().word }

func (e *evaluator) popItem() item {
	top := e.peek(0)
	e.stack = e.stack[:max(len(e.stack)-1, 0)]
	return top
}

func (e *evaluator) pick(depth int) { e.stack = append(e.stack, e.peek(depth)) }

func (e *evaluator) peek(depth int) item {
	if depth >= len(e.stack) {
		e.code.Failf("an operand is missing")
		return item{}
	}
	return e.stack[len(e.stack)-1-depth]
}

func (e *evaluator) pushRegister(number uint32) {
	value, err := e.Register(number)
	e.push(value + uint64(e.code.SLEB()))
	e.fail(err)
}

func (e *evaluator) load(size int) {
	b := make([]byte, size)
	e.fail(e.ReadMemory(b, e.pop()))
	e.push(e.Order.Uint(b))
}

func (e *evaluator) fail(err error) {
	if e.code.Err == nil && e.lost == nil {
		e.lost = err
	}
}

// failDivision is no fault of the expression, whose divisor may be the program's.
func (e *evaluator) failDivision() {
	e.fail(binio.Errorf(e.What, uint64(e.code.Pos), "it divides by zero"))
}
