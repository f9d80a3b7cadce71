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
func (m machine) formatFloat(format ctype.FloatFormat, data []byte) (text string, known bool) {
	switch format {
	case ctype.Single, ctype.Double, ctype.LongDouble:
		return m.formatReal(data)
	case ctype.Complex, ctype.DoubleComplex, ctype.LongDoubleComplex:
		re, _ := m.formatReal(data[:len(data)/2])
		im, known := m.formatReal(data[len(data)/2:])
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

func (m machine) formatReal(data []byte) (text string, known bool) {
	switch len(data) {
	case 4:
		text = strconv.FormatFloat(float64(math.Float32frombits(binio.Little.Uint32(data))), 'g', -1, 32)
	case 8:
		text = strconv.FormatFloat(math.Float64frombits(binio.Little.Uint64(data)), 'g', -1, 64)
	case 16:
		text = m.formatLongDouble(data)
	default:
		return "", false
	}
	return strings.ToLower(strings.TrimPrefix(text, "+")), true
}

// formatLongDouble reads the x87's 80 bits, or AArch64's IEEE 128. Both end in
// 15 bits of exponent and a sign, but only the x87 stores the leading 1.
func (m machine) formatLongDouble(data []byte) string {
	const bias, special = 16383, 0x7fff
	fractionBits, top := uint(112), binio.Little.Uint16(data[14:])
	if m.isX86() {
		fractionBits, top = 63, binio.Little.Uint16(data[8:])
	}
	exponent, sign := int(top&special), "-"[:top>>15]
	mantissa, leadingOne := bitsOf(data, 0, fractionBits), exponent != 0
	if m.isX86() {
		leadingOne = data[7]>>7 == 1
	}
	switch {
	case exponent != 0 && !leadingOne, exponent == special && mantissa.Sign() != 0:
		return "nan"
	case exponent == special:
		return sign + "inf"
	case leadingOne:
		mantissa.SetBit(mantissa, int(fractionBits), 1)
	case mantissa.Sign() == 0:
		return sign + "0"
	}
	x := new(big.Float).SetPrec(uint(mantissa.BitLen())).SetInt(mantissa)
	return sign + shortest(x.SetMantExp(x, max(exponent, 1)-bias-int(fractionBits)))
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
