package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
)

// formatFloat gives the fewest digits that read back as the same number.
func (a abi) formatFloat(format ctype.FloatFormat, data []byte, order binio.Order) (text string, known bool) {
	switch format {
	case ctype.Single, ctype.Double, ctype.LongDouble:
		return a.formatReal(data, order)
	case ctype.Complex, ctype.DoubleComplex, ctype.LongDoubleComplex:
		re, _ := a.formatReal(data[:len(data)/2], order)
		im, known := a.formatReal(data[len(data)/2:], order)
		if !known {
			break
		}
		if size, negative := strings.CutPrefix(im, "-"); negative {
			return re + " - " + size + "i", true
		}
		return re + " + " + im + "i", true
	}
	return "", false
}

func (a abi) formatReal(data []byte, order binio.Order) (text string, known bool) {
	switch size := len(data); {
	case size == 4:
		text = strconv.FormatFloat(float64(math.Float32frombits(order.Uint32(data))), 'g', -1, 32)
	case size == 8:
		text = strconv.FormatFloat(math.Float64frombits(order.Uint64(data)), 'g', -1, 64)
	case a.isX87(size):
		text = x87.format(unsigned(data, order))
	case a.C.HasQuad && size == 16:
		text = binary128.format(unsigned(data, order))
	default:
		return "", false
	}
	return strings.ToLower(strings.TrimPrefix(text, "+")), true
}

// isX87 reports whether a real number of some size is 10 bytes and padding.
func (a abi) isX87(size int) bool { return a.C.HasX87 && (size == 12 || size == 16) }

// floatLayout is a format that Go lacks. From the lowest bit up it has a
// fraction, perhaps the 1 that leads it, an exponent, and a sign.
type floatLayout struct {
	fractionBits, exponentBits uint
	storesLeadingOne           bool
}

var (
	x87       = floatLayout{fractionBits: 63, exponentBits: 15, storesLeadingOne: true}
	binary16  = floatLayout{fractionBits: 10, exponentBits: 5}
	binary128 = floatLayout{fractionBits: 112, exponentBits: 15}
	bfloat16  = floatLayout{fractionBits: 7, exponentBits: 8}
)

// floatBehind knows the floating types that a graph holds only as named arrays of bytes.
func floatBehind(t cType) (floatLayout, bool) {
	if t.resolved().Kind != ctype.Array {
		return floatLayout{}, false
	}
	size, _ := t.size()
	for alias := t.graph.Type(t.id); alias.Kind != ctype.Array; alias = t.graph.Type(alias.Ref) {
		switch name := alias.Name; {
		case size == 2 && (name == "_Float16" || name == "__fp16"):
			return binary16, true
		case size == 2 && name == "__bf16":
			return bfloat16, true
		case size == 16 && (name == "_Float128" || name == "__float128"):
			return binary128, true
		}
	}
	return floatLayout{}, false
}

func (f floatLayout) format(bits *big.Int) string {
	special := 1<<f.exponentBits - 1
	bias := special / 2
	exponentAt := f.fractionBits
	if f.storesLeadingOne {
		exponentAt++
	}
	mantissa := bitsOf(bits, 0, f.fractionBits)
	exponent := int(bitsOf(bits, exponentAt, f.exponentBits).Int64())
	leadingOne := exponent != 0
	if f.storesLeadingOne {
		leadingOne = bits.Bit(int(f.fractionBits)) == 1
	}
	sign := ""
	if bits.Bit(int(exponentAt+f.exponentBits)) == 1 {
		sign = "-"
	}
	switch {
	case exponent != 0 && !leadingOne, exponent == special && mantissa.Sign() != 0:
		return "nan"
	case exponent == special:
		return sign + "inf"
	case leadingOne:
		mantissa.SetBit(mantissa, int(f.fractionBits), 1)
	case mantissa.Sign() == 0:
		return sign + "0"
	}
	x := new(big.Float).SetPrec(uint(mantissa.BitLen())).SetInt(mantissa)
	return sign + shortest(x.SetMantExp(x, max(exponent, 1)-bias-int(f.fractionBits)))
}

// shortest checks what math/big gives, which at a power of two may read back as
// the number below, where the gap is half as wide.
func shortest(x *big.Float) string {
	text := x.Text('g', -1)
	if back, _, err := big.ParseFloat(text, 10, x.Prec(), big.ToNearestEven); err == nil && back.Cmp(x) == 0 {
		return text
	}
	return x.Text('g', 1+int(math.Ceil(float64(x.Prec())*math.Log10(2))))
}
