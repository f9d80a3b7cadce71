package value

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// maxScalar is the size of the widest integer that CTF can describe.
const maxScalar = 1 << 13

// load reads the bytes that hold a scalar, and for a bit-field no others.
func load(memory source, o object, address uint64) ([]byte, error) {
	size, _ := o.size()
	if o.bits > 0 {
		size = (o.bitOffset + o.bits + 7) / 8
	}
	if size == 0 || size > maxScalar {
		return nil, fmt.Errorf("the type %s claims %d bytes", o, size)
	}
	data := make([]byte, size)
	if memory.ReadMemory(data, address) != nil && !loadUnpadded(memory, o, data, address) {
		return nil, unreadable(memory, address+uint64(target.ReadPrefix(memory, data, address)))
	}
	return data, nil
}

// loadUnpadded reads only the bits that make up a scalar's value, since a variable in pieces may lack the others.
// It reports whether it has them all.
func loadUnpadded(memory source, o object, data []byte, address uint64) bool {
	const x87Bytes = 10
	if g, isGathered := memory.Memory.(*gathered); isGathered && o.bits > 0 {
		return g.readBits(data, address, o.bitOffset, o.bits, memory.orderOf(o.cType))
	}
	t, size := o.resolved(), len(data)
	if t.Format == ctype.Complex || t.Format == ctype.DoubleComplex || t.Format == ctype.LongDoubleComplex {
		size /= 2
	}
	if t.Kind != ctype.Float || !memory.isX87(size) {
		return false
	}
	for at := 0; at+size <= len(data); at += size {
		if memory.ReadMemory(data[at:at+x87Bytes], address+uint64(at)) != nil {
			return false
		}
	}
	return true
}

// integerOf decodes an integer or pointer of any width. An enum whose sign is not known comes out unsigned.
func (a abi) integerOf(o object, data []byte) *big.Int {
	shift, width := uint(0), uint(8*len(data))
	if o.bits > 0 {
		shift, width = uint(o.bitOffset), uint(o.bits)
		if a.orderOf(o.cType) == binio.Big {
			shift = uint(8*len(data)) - shift - width
		}
	}
	n := bitsOf(unsigned(data, a.orderOf(o.cType)), shift, width)
	if isSigned(o.resolved()) && n.Bit(int(width)-1) == 1 {
		n.Sub(n, powerOfTwo(width))
	}
	return n
}

// orderOf returns the byte order of a scalar, which scalar_storage_order may have reversed.
func (a abi) orderOf(t cType) binio.Order {
	switch {
	case !t.resolved().Reversed:
		return a.Order
	case a.Order == binio.Big:
		return binio.Little
	}
	return binio.Big
}

// unsigned reads any number of bytes as one number.
func unsigned(data []byte, order binio.Order) *big.Int {
	if order == binio.Little {
		data = slices.Clone(data)
		slices.Reverse(data)
	}
	return new(big.Int).SetBytes(data)
}

// bitsOf returns a run of n's bits, after its lowest shift bits.
func bitsOf(n *big.Int, shift, width uint) *big.Int {
	run := new(big.Int).Rsh(n, shift)
	return run.Mod(run, powerOfTwo(width))
}

func powerOfTwo(n uint) *big.Int { return new(big.Int).Lsh(big.NewInt(1), n) }

func (r *reader) describeScalar(v *Value, o object, data []byte) {
	switch t := o.resolved(); v.Kind {
	case Float:
		if layout, isHidden := floatBehind(o.cType); isHidden {
			v.Number = layout.format(unsigned(data, r.memory.Order))
			return
		}
		var known bool
		v.Number, known = r.memory.formatFloat(t.Format, data, r.memory.orderOf(o.cType))
		if !known {
			v.Error = "the format of " + v.Type + " is not known"
		}
	case Pointer:
		v.target = r.memory.Order.Uint(data)
		v.Number = hex(v.target)
		if v.target != 0 && o.inner().isText() && !o.isReference() {
			r.readString(v, v.target)
		}
	case Enum:
		v.Number, v.Label = describeEnum(t, r.memory.integerOf(o, data), uint(8*t.Size))
	default:
		n := r.memory.integerOf(o, data)
		v.Number = n.String()
		switch {
		case v.Kind == Bool && n.BitLen() <= 1:
			v.Label = strconv.FormatBool(n.Sign() != 0)
		case cdecl.IsEnumBitField(t):
			v.Label = enumeratorOf(o.inner().resolved(), n)
		case o.bits == 0 && o.isText():
			v.Label = "'" + escape(data, '\'') + "'"
		}
	}
}

// isSigned reports whether an integer or enum is known to be signed.
func isSigned(t *ctype.Type) bool { return t.Flags&ctype.Signed != 0 || t.Sign == ctype.SignedEnum }

// describeEnum gives a positive value whose top bit is set in hexadecimal: it is a mask, or its sign is not known.
func describeEnum(t *ctype.Type, n *big.Int, width uint) (number, label string) {
	number = n.String()
	if n.Sign() < 0 {
		n = bitsOf(n, 0, width)
	} else if n.Bit(int(width)-1) == 1 {
		number = "0x" + n.Text(16)
	}
	if width > 64 {
		return number, wideEnumerator(t, n, width)
	}
	mask := uint64(math.MaxUint64) >> (64 - width)
	values := make([]uint64, len(t.Enumerators))
	for i, e := range t.Enumerators {
		values[i] = uint64(e.Value) & mask
		if values[i] == n.Uint64() {
			return number, e.Name
		}
	}
	if !areFlags(values) {
		return number, ""
	}
	return number, flagNames(t, values, n.Uint64())
}

// enumeratorOf names the value of a bit-field, whose sign is known. An enum that is only declared gives "".
func enumeratorOf(t *ctype.Type, n *big.Int) (label string) {
	if t.Kind == ctype.Enum && t.Size > 0 && t.Size <= maxScalar {
		_, label = describeEnum(t, bitsOf(n, 0, uint(8*t.Size)), uint(8*t.Size))
	}
	return label
}

// wideEnumerator returns the name of a value of more than 64 bits, or "".
func wideEnumerator(t *ctype.Type, n *big.Int, width uint) string {
	for _, e := range t.Enumerators {
		if value, ok := new(big.Int).SetString(t.Constant(e), 10); ok && bitsOf(value, 0, width).Cmp(n) == 0 {
			return e.Name
		}
	}
	return ""
}

// areFlags reports whether an enum is two or more single bits, and masks of
// those. One that only counts, as 0, 1, 2 does, is not.
func areFlags(values []uint64) bool {
	var single, all uint64
	for _, v := range values {
		all |= v
		if bits.OnesCount64(v) == 1 {
			single |= v
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	counts := len(distinct) > 2 && distinct[len(distinct)-1]-distinct[0] == uint64(len(distinct)-1)
	return bits.OnesCount64(single) > 1 && all == single && !counts
}

func flagNames(t *ctype.Type, values []uint64, rest uint64) string {
	var names []string
	for i, v := range values {
		if bits.OnesCount64(v) == 1 && rest&v != 0 {
			names, rest = append(names, t.Enumerators[i].Name), rest&^v
		}
	}
	if names != nil && rest != 0 {
		names = append(names, hex(rest))
	}
	return strings.Join(names, " | ")
}
