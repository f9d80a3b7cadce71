package value

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/symname"
)

// operand is a part of an expression. Its type is known before any memory is read.
type operand struct {
	object
	inMemory bool
	number   number    // its address if it is in memory, and otherwise its value
	within   *reshaped // if not nil, the address is an offset in this
}

// number may take memory to work out. A negative one is in two's complement.
type number func(source) (uint64, error)

// numberBits is the width of a number, whatever that of the processor's words.
const numberBits = 64

func constant(n uint64) number { return func(source) (uint64, error) { return n, nil } }

func (first number) then(next func(source, uint64) (uint64, error)) number {
	return func(memory source) (uint64, error) {
		n, err := first(memory)
		if err != nil {
			return 0, err
		}
		return next(memory, n)
	}
}

func stored(t cType, address number) operand { return operand{object{cType: t}, true, address, nil} }
func computed(t cType, value number) operand { return operand{object{cType: t}, false, value, nil} }

// binder gives the parts of one expression their types. It reads files, and memory only to find a frame's variables.
type binder struct {
	*scope
	// See Result.
	origin, doubt string
	assumed       bool
}

func (b *binder) bind(n *node) (operand, error) {
	switch {
	case n.op == opNumber:
		return computed(b.abi.typeOfNumber(n.number, n.negative), constant(n.number)), nil
	case n.op == opVariable:
		return b.variable(n.variable, false)
	case n.op == opAddress && n.operand.op == opVariable:
		return b.variable(n.operand.variable, true)
	}
	x, err := b.bind(n.operand)
	if err != nil {
		return operand{}, err
	}
	switch n.op {
	case opMember:
		return b.member(b.referent(x), n.member)
	case opIndex:
		return b.element(x, n.index)
	case opDereference:
		return b.follow(x)
	case opAddress:
		return addressOf(x.inPlace())
	case opRepeat:
		return repeat(x, n.number)
	}
	return b.cast(x, n.cast)
}

// variable gives a symbol, or its address, for which it needs no type.
func (b *binder) variable(r reference, wantAddress bool) (operand, error) {
	if x, isLocal, err := b.local(r); isLocal && wantAddress && err == nil {
		return addressOf(x.inPlace())
	} else if isLocal {
		return x, err
	}
	meant, err := b.enclosed(r)
	if meant.constant != nil && wantAddress {
		return operand{}, fmt.Errorf("%s is a constant, which has no address", r)
	} else if meant.constant != nil {
		return b.frame.variable(meant.constant)
	}
	found := meant.symbols
	if found == nil && err == nil {
		found, err = b.find(r)
		// A local that is yet to be declared is meant if the frame's module has nothing else of its name.
		if v := b.frame.findLater(r); v != nil && (err != nil || found[0].module != b.frame.module || found[0].isInFunction()) {
			x, err := b.frame.variable(v)
			b.doubt = cmp.Or(b.doubt, "it is declared below the frame's line")
			if err == nil && wantAddress {
				return addressOf(x.inPlace())
			}
			return x, err
		}
	}
	if err != nil {
		return operand{}, err
	}
	b.assumed, b.doubt = b.assumed || found[0].module.IsAssumed(), cmp.Or(b.doubt, found[0].module.Doubt())
	if x, isReshaped := reshapedOf(found); isReshaped && !symname.IsNumbered(r.name) {
		if b.origin == "" && r.scopes == nil && found[0].isPrivate() && len(x.within.pieces) == 1 {
			b.origin = found[0].fullName()
		}
		if wantAddress {
			return addressOf(x)
		}
		return x, nil
	}
	s, err := b.only(r, found)
	if err != nil {
		return operand{}, err
	}
	if b.origin == "" && r.scopes == nil && s.isPrivate() {
		b.origin = s.fullName()
	}
	if s.Type() == elf.STT_TLS {
		return b.threadLocal(s, r, wantAddress)
	}
	t, err := b.typeOf(s)
	switch {
	case err == nil && wantAddress:
		return computed(t.pointer(), constant(s.address())), nil
	case wantAddress:
		return computed(b.abi.keywords("void").pointer(), constant(s.address())), nil
	case err != nil:
		return operand{}, fmt.Errorf("%w%s", err, adviceOnBytes(s, r))
	}
	return stored(b.defined(t), constant(s.address())), nil
}

func (b *binder) dereference(x operand) (operand, error) {
	if kind := x.resolved().Kind; kind != ctype.Pointer && kind != ctype.Array {
		return operand{}, fmt.Errorf("%s is not a pointer or an array", x)
	}
	if x.inner().isVoid() {
		return operand{}, fmt.Errorf("%s does not say what it points to (cast it)", x)
	}
	if implied, isImplied := x.impliedTarget(b.memory()); isImplied {
		return implied, nil
	}
	target, err := b.complete(x.inner())
	element := stored(target, x.value())
	if x.resolved().Kind == ctype.Array {
		element.within = x.within
	}
	return element, err
}

func (b *binder) index(x operand, subscript *node) (operand, error) {
	first, err := b.dereference(x)
	if err != nil {
		return operand{}, err
	}
	size, err := first.size()
	if err != nil {
		return operand{}, fmt.Errorf("%s has no size", first)
	}
	if size == 0 && first.resolved().Kind == ctype.Array {
		return operand{}, fmt.Errorf("the length of a row of %s is not known (cast it to a pointer to rows of a given length)", x)
	}
	i, err := b.subscript(subscript)
	if err != nil {
		return operand{}, err
	}
	count := x.resolved().Count // 0 for a pointer and a flexible array
	first.number = first.number.then(func(memory source, base uint64) (uint64, error) {
		n, err := i.value()(memory)
		if err == nil && count > 0 && n >= count {
			err = fmt.Errorf("index %d is outside %s (to read there anyway, index the address of an element)", int64(n), x)
		}
		return base + n*size, err
	})
	return first, nil
}

func addressOf(x operand) (operand, error) {
	if x.within != nil {
		return operand{}, errors.New("the optimizer has reshaped the variable, or keeps it out of memory, so it has no address")
	}
	if !x.inMemory || x.bits > 0 {
		return operand{}, errors.New("a bit-field, or a value that is not in memory, has no address")
	}
	return computed(x.pointer(), x.number), nil
}

// repeat makes x the first element of an array.
func repeat(x operand, count uint64) (operand, error) {
	if _, err := addressOf(x); err != nil {
		return operand{}, err
	}
	array := x.array(count)
	if _, err := array.size(); err != nil {
		return operand{}, fmt.Errorf("%s has no size", array)
	}
	return stored(array, x.number), nil
}

func (b *binder) cast(x operand, name typeName) (operand, error) {
	t, err := b.namedType(name)
	if err != nil {
		return operand{}, err
	}
	from, to := x.resolved(), t.resolved()
	size, _ := t.size()
	hasNumber := x.isInteger() || from.Kind == ctype.Pointer || from.Kind == ctype.Array || from.Kind == ctype.Function
	takesNumber := t.isInteger() || to.Kind == ctype.Pointer
	if !hasNumber || !takesNumber || size == 0 || 8*size > numberBits {
		return operand{}, fmt.Errorf("cannot cast %s to %s: casts are between pointers and integers of up to %d bits", x, t, numberBits)
	}
	if from.Kind == ctype.Array {
		x = x.inPlace()
		if x.within != nil {
			return addressOf(x)
		}
	}
	n := x.value()
	if to.Kind == ctype.Pointer && (from.Kind == ctype.Pointer || from.Kind == ctype.Array) {
		n, err = b.convertPointer(n, x.inner(), t.inner())
		if err != nil {
			return operand{}, fmt.Errorf("cannot cast %s to %s: %w; a cast by way of void * keeps the address", x, t, err)
		}
	}
	return computed(t, n.then(func(_ source, n uint64) (uint64, error) {
		switch {
		case to.Flags&ctype.Bool != 0:
			return min(n, 1), nil
		case isSigned(to):
			return uint64(binio.SignExtend(n, 8*int(size))), nil
		}
		unused := numberBits - 8*size
		return n << unused >> unused, nil
	})), nil
}

// value is that of an integer or pointer. As in C, an array or a function gives its address.
func (x operand) value() number {
	if kind := x.resolved().Kind; !x.inMemory || kind == ctype.Array || kind == ctype.Function {
		return x.number
	}
	return x.number.then(func(memory source, address uint64) (uint64, error) {
		data, err := load(x.within.in(memory), x.object, address)
		if err != nil {
			return 0, err
		}
		switch t, n := x.resolved(), memory.integerOf(x.object, data); {
		case t.Kind == ctype.Enum && !isSigned(t) && t.Sign != ctype.UnsignedEnum && n.BitLen() == 8*len(data):
			return 0, fmt.Errorf("%s holds %#x, whose sign its type does not give", x, n)
		case n.IsInt64():
			return uint64(n.Int64()), nil
		case n.IsUint64():
			return n.Uint64(), nil
		default:
			return 0, fmt.Errorf("%v needs more than 64 bits", n)
		}
	})
}
