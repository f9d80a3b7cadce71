package dwarf

import (
	"fmt"
	"testing"
)

// cursorWithAddresses is in a unit with addresses of two bytes, and no table of them.
func cursorWithAddresses() *Cursor {
	u := &Unit{sections: &Sections{split: true}}
	u.AddressSize = 2
	return &Cursor{unit: u}
}

var pieceCases = map[string]string{
	"\x03\x10\x00\x94\x01\x33\x1e\x9f":     "[{0 16 [148 1 51 30]}]", // three times a flag
	"\x93\x04\x03\x20\x00\x23\x02\x93\x08": "[{4 0 []} {8 34 []}]",
	"\x35\x9f\x93\x01\x03\x20\x00\x93\x01": "[{1 0 [53]} {1 32 []}]",
	"\x35\x9f":                             "[]", // a constant
	"\x03\x10\x00\x9f":                     "[]", // an address as a value
	"\x03\x10\x00\x93\x04\x50\x93\x04":     "[]", // partly in a register
	"\x03\x10\x00\x93\x04\x03\x20\x00":     "[]", // the last piece has no size
	"\x03\x10\x00\x9d\x03\x00":             "[]", // a piece of three bits
	"\x03\x10":                             "[]",
}

func TestStaticPieces(t *testing.T) {
	for expr, want := range pieceCases {
		if got := fmt.Sprint(cursorWithAddresses().piecesOf([]byte(expr))); got != want {
			t.Errorf("% x gives %s, want %s", expr, got, want)
		}
	}
}

func FuzzStaticPieces(f *testing.F) {
	for expr := range pieceCases {
		f.Add([]byte(expr))
	}
	f.Fuzz(func(t *testing.T, expr []byte) {
		pieces := cursorWithAddresses().piecesOf(expr)
		for _, p := range pieces {
			if p.Size == 0 && len(pieces) > 1 {
				t.Errorf("one of %v is the whole variable", pieces)
			}
		}
	})
}
