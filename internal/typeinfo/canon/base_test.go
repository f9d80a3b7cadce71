package canon

import (
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

func TestCompilersAgreeOnIntegers(t *testing.T) {
	names := dedup.NewSet(0)
	for gcc, clang := range map[string]string{
		"short int": "short", "short unsigned int": "unsigned short", "long int": "long", "long unsigned int": "unsigned long",
		"long long int": "long long", "long long unsigned int": "unsigned long long", "__int128 unsigned": "unsigned __int128",
	} {
		if n, ok := Integer(names, gcc, 8, 0); !ok || names.Text(n.Name) != clang || n.Bits != 64 {
			t.Errorf("%s became %s of %d bits, %t", gcc, names.Text(n.Name), n.Bits, ok)
		}
	}
	_, widest := Integer(names, "_BitInt", 8191, 0)
	if _, wider := Integer(names, "_BitInt", 8192, 0); !widest || wider {
		t.Errorf("8191 bytes fit: %t; 8192: %t", widest, wider)
	}
}

func TestFloat(t *testing.T) {
	names := dedup.NewSet(0)
	for _, c := range []struct {
		name     string
		size     uint64
		sort     FloatSort
		wantName string
		want     ctype.FloatFormat // 0 if CTF has none
	}{
		{"float", 4, Real, "float", ctype.Single},
		{"double", 8, Real, "double", ctype.Double},
		{"long double", 8, Real, "long double", ctype.LongDouble},
		{"long double", 12, Real, "long double", ctype.LongDouble},
		{"_Float64x", 16, Real, "_Float64x", ctype.LongDouble},
		{"complex", 8, Complex, "complex float", ctype.Complex},
		{"complex", 16, Complex, "complex double", ctype.DoubleComplex},
		{"complex", 32, Complex, "complex long double", ctype.LongDoubleComplex},
		{"imaginary double", 8, Imaginary, "imaginary double", ctype.DoubleImaginary},
		{"_Float16", 2, Real, "", 0},
		{"__float128", 16, Real, "", 0},
	} {
		n, ok := Float(names, c.name, c.size, c.sort)
		if ok != (c.want != 0) || ctype.FloatFormat(n.Detail) != c.want || names.Text(n.Name) != c.wantName || (ok && n.Size != c.size) {
			t.Errorf("%s of %d bytes: %q %+v, %t", c.name, c.size, names.Text(n.Name), n, ok)
		}
	}
}

func TestOpaqueKeepsItsSize(t *testing.T) {
	names := dedup.NewSet(0)
	for name, want := range map[string]string{"": "[2] unsigned char", "_Float16": "_Float16 [2] unsigned char"} {
		var u dedup.Unit
		u.Reset()
		ref := u.Add(Opaque(names, &u, name, 2, 8))
		if got := spell(names, &u, ref); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
