package emit

import (
	"fmt"
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo"
)

func TestFitBitFields(t *testing.T) {
	for _, c := range []struct {
		name     string
		widths   []uint16 // of the types, each an int of 4 bytes that one variable has
		firstNew int
		want     []string // bits/bytes of the types in order
	}{
		{"the whole integer moves first", []uint16{8, 3, 32}, 0, []string{"32/4", "3/4", "8/1"}},
		{"a missing one is added", []uint16{16}, 0, []string{"32/4", "16/2"}},
		{"an earlier build's types stay", []uint16{8, 32, 16}, 2, []string{"8/4", "32/4", "16/2"}},
	} {
		info := &typeinfo.Info{Types: ctype.New(8)}
		for _, bits := range c.widths {
			info.Objects = append(info.Objects, info.Types.Add(ctype.Type{Kind: ctype.Integer, Name: "int", Size: 4, Bits: bits, Hidden: bits < 32}))
		}
		fitBitFields(info, c.firstNew)
		var got []string
		for _, integer := range info.Types.All() {
			got = append(got, fmt.Sprintf("%d/%d", integer.Bits, integer.Size))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
		for i, id := range info.Objects {
			if bits := info.Types.Type(id).Bits; bits != c.widths[i] {
				t.Errorf("%s: variable %d now has %d bits", c.name, i, bits)
			}
		}
	}
}
