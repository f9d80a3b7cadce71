package exact

import "github.com/innards-dev/innards/internal/arch/insn"

// Value is a number, a pointer, or unknown, which is the zero Value.
type Value struct {
	n     int64 // as a signed word; an offset in any space but the file's
	space space
	kind  kind
	// orZero says that it may also still be zero, so that no branch is decided by it.
	orZero bool
}

// space is what an address counts from.
type space int32

const (
	inFile    space = iota // and so are all numbers
	inLanes                // the vector registers
	inLowByte              // an unknown value whose low byte is n
	negated                // an unknown value that was taken from zero
	onStack
	firstBlock
)

type kind uint8

const (
	unknown kind = iota
	known
	above  // n, moved by an unknown index within its object
	around // anywhere in the object of n
)

// Number returns a constant.
func (m *Machine) Number(n uint64) Value { return Value{n: m.Signed(int64(n)), kind: known} }

// Uint returns the number that a value is, or its address in the file.
func (m *Machine) Uint(v Value) (uint64, bool) {
	return m.Unsigned(v.n), v.kind == known && v.space == inFile
}

// Near returns an address in the same variable as a pointer.
func (m *Machine) Near(v Value) (uint64, bool) {
	return m.Unsigned(v.n), v.kind != unknown && v.space == inFile && m.Program.IsVariable(m.Unsigned(v.n))
}

// IsKnown reports whether it is one number or address.
func (v Value) IsKnown() bool { return v.kind == known }

// MayBeLower reports whether it is an address in the file from which an unknown amount was taken.
func (v Value) MayBeLower() bool { return v.kind == around && v.space == inFile }

// IsLocal reports whether it points into the stack, or into a block from an allocator.
func (v Value) IsLocal() bool { return v.kind != unknown && v.space >= onStack }

// SharesSpace reports whether two pointers are into the same block, both into the stack, or both into the file.
func (v Value) SharesSpace(other Value) bool { return v.space == other.space }

// Plus returns the value that is some bytes higher.
func (v Value) Plus(bytes int64) Value {
	if v.kind != unknown {
		v.n += bytes
	}
	return v
}

// From returns how far a pointer is above another.
func (v Value) From(base Value) (bytes int64, isKnown bool) {
	return v.n - base.n, v.kind == known && base.kind == known && v.space == base.space
}

// OrZero returns the same value for a variable that may not have been set yet.
func (v Value) OrZero(may bool) Value {
	v.orZero = may && v.kind == known
	return v
}

// MayBeZero reports whether the value is that of a variable which may not have been set yet.
func (v Value) MayBeZero() bool { return v.orZero }

// survivesAdding reports whether a sum is still one value. With a number that may be zero it is either of two. That does
// not matter for a pointer and the offset of a member, since nothing is read through a null pointer.
func (m *Machine) survivesAdding(v, other Value) bool {
	const lowestPointer = 256
	if !v.orZero || other == m.Number(0) {
		return true
	}
	return other.isNumber() && !other.orZero && m.Unsigned(v.n) > uint64(max(other.n, -other.n, lowestPointer))
}

func extend(n int64, size int, isSigned bool) int64 {
	drop := 64 - 8*size
	if isSigned {
		return n << drop >> drop
	}
	return int64(uint64(n) << drop >> drop)
}

func (v Value) isNumber() bool { return v.kind == known && v.space == inFile }

// blur returns a pointer into the same object, or unknown if v is no pointer to memory that can change.
func (m *Machine) blur(v Value, to kind) Value {
	if _, isVariable := m.Near(v); !isVariable && !v.IsLocal() {
		return Value{}
	}
	return Value{n: v.n, space: v.space, kind: max(v.kind, to)}
}

// covers reports whether v stands for all that another value does.
func (v Value) covers(other Value) bool {
	return v == other || v == Value{} || v == other.OrZero(true) || (v.kind == around && other.kind != unknown && v.space == other.space)
}

func (v Value) conflictsWith(other Value) bool {
	return v.kind == known && other.kind == known && (v.n != other.n || v.space != other.space)
}

// join returns a value that covers two. A local pointer that it loses has escaped.
func (p *Path) join(a, b Value) Value {
	switch {
	case a.kind != unknown && a.covers(b) && a.kind != around:
		return a
	case b.kind == known && b.covers(a):
		return b
	case p.isOneObject(a, b):
		if own := p.machine.Unsigned(a.n); a.space == inFile && a.kind != around && p.machine.Program.VariableAt(own).End > own+1 {
			a.n++ // off the start, where it could be taken for the end of the variable before
		}
		return p.machine.blur(a, around)
	}
	return p.lose(a, b)
}

// isOneObject reports whether two pointers are into the same variable, frame or block.
func (p *Path) isOneObject(a, b Value) bool {
	switch m := p.machine; {
	case a.kind == unknown || b.kind == unknown || a.space != b.space:
		return false
	case a.space == inFile:
		variable, other := m.Program.VariableAt(m.Unsigned(a.n)), m.Unsigned(b.n)
		return variable.Start <= other && other <= variable.End
	}
	return a.space != onStack || p.frameOf(a) == p.frameOf(b)
}

// lose returns unknown, for a result that may hide some pointers.
func (p *Path) lose(values ...Value) Value {
	for _, v := range values {
		p.escape(v)
	}
	return Value{}
}

func (p *Path) add(a, b Value) Value {
	m := p.machine
	if b.IsLocal() || a.kind == unknown || (a.isNumber() && b.kind > known) { // a is to be the pointer
		a, b = b, a
	}
	switch {
	case !m.survivesAdding(b, a):
	case !m.survivesAdding(a, b) && !b.IsLocal():
		return m.blur(b, above)
	case a.kind != unknown && b.isNumber():
		if a.kind != around {
			a.n = m.Signed(a.n + b.n)
		}
		return a.OrZero(a.orZero || b.orZero)
	case b.IsLocal():
		return p.lose(a, b)
	case b.space == negated && a.isNumber() && !m.Program.IsVariable(m.Unsigned(a.n)):
		return b
	case b.space == negated:
		return m.blur(a, around)
	}
	return m.blur(a, above)
}

func (p *Path) subtract(a, b Value) Value {
	switch m := p.machine; {
	case b.orZero && !b.IsLocal():
		return m.blur(a, around)
	case b.isNumber():
		b.n = -b.n
		return p.add(a, b)
	case a.kind == known && b.kind == known && a.space == b.space:
		return m.Number(uint64(a.n - b.n))
	case b.IsLocal():
		return p.lose(a, b) // compilers add such a distance to one pointer, to get another
	case a == m.Number(0) && b == Value{}:
		return Value{space: negated}
	default:
		return m.blur(a, around)
	}
}

// combine does the arithmetic that takes only numbers, or aligns a pointer.
func (p *Path) combine(operation insn.Kind, a, b Value) Value {
	const largestAlignment = 16
	switch {
	case operation == insn.Or && (a.orZero || b.orZero) && a.n != 0 && b.n != 0:
		return p.lose(a, b)
	case a.isNumber() && b.isNumber():
	case operation == insn.Mul && a.space == negated && b.isNumber() && b.n > 0:
		return a
	case operation == insn.And && a.kind == unknown && b == p.machine.Number(^uint64(0xff)):
		return Value{space: inLowByte}
	case operation == insn.Or && a.space == inLowByte && b.isNumber() && !b.orZero:
		return Value{n: (a.n | b.n) & 0xff, space: inLowByte}
	case operation == insn.And && a.kind == known && b.isNumber() && b.n < 0 && b.n >= -largestAlignment:
	case operation == insn.And && b.isNumber() && b.n >= 0 && b.n < 1<<16:
		return Value{}
	default:
		return p.lose(a, b)
	}
	switch operation {
	case insn.And:
		a.n &= b.n
	case insn.Or:
		a.n |= b.n
	default:
		a.n = p.machine.Signed(a.n * b.n)
	}
	return a.OrZero(a.orZero || b.orZero)
}

func (p *Path) mix(formula insn.Formula, a, b Value) Value {
	switch m := p.machine; {
	case formula == insn.LowByte && b.isNumber() && !b.orZero:
		return Value{n: b.n & 0xff, space: inLowByte}
	case !a.isNumber() || !b.isNumber() || b.orZero:
	case formula == insn.ShiftLeft:
		return m.Number(uint64(a.n) << uint8(b.n)).OrZero(a.orZero)
	case formula == insn.Quotient && b.n != 0:
		return m.Number(m.Unsigned(a.n) / m.Unsigned(b.n)).OrZero(a.orZero)
	}
	return p.lose(a, b)
}

// narrow keeps the low bytes of a value.
func (p *Path) narrow(v Value, size int, isSigned bool) Value {
	switch {
	case size == 0 || size >= p.machine.WordSize:
		return v
	case size == 1 && v.space == inLowByte:
		return Value{n: extend(v.n, size, isSigned), kind: known}
	case size < 4 && p.machine.isInvented(v):
	case v.isNumber():
		v.n = extend(v.n, size, isSigned)
		return v
	case size == 4 && (v.space == inFile || v.space == negated):
		return v
	}
	return Value{}
}

// comparison is what the flags were last set from.
type comparison struct {
	left, right Value
	size        int
	field       insn.Field
}

// decide tells whether a condition holds.
func (c comparison) decide(when insn.Cond) (holds, isDecided bool) {
	a, b := c.left, c.right
	switch {
	case when == insn.Always:
		return true, true
	case a.kind != known || b.kind != known || a.orZero || b.orZero:
		return false, false
	case a.space == onStack && b == Value{kind: known} && (when == insn.Equal || when == insn.NotEqual):
		return when == insn.NotEqual, true
	case a.space != b.space:
		return false, false
	}
	x, y := extend(a.n, c.size, true), extend(b.n, c.size, true)
	isBelow := uint64(x) < uint64(y)
	if a.space != inFile {
		isBelow = x < y
	}
	switch when &^ 1 {
	case insn.Equal:
		holds = x == y
	case insn.Below:
		holds = isBelow
	case insn.Above:
		holds = !isBelow && x != y
	case insn.Less:
		holds = x < y
	case insn.Greater:
		holds = x > y
	case insn.Negative:
		holds = extend(x-y, c.size, true) < 0
	default:
		return false, false
	}
	return holds != (when&1 == 1), true
}
