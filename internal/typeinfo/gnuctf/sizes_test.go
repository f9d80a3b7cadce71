package gnuctf

import (
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func TestRoomIsPassedDownAndSizesUp(t *testing.T) {
	g := ctype.New(8)
	enum := func(name string, value int64) ctype.ID {
		return g.Add(ctype.Type{Kind: ctype.Enum, Name: name, Size: 4, Enumerators: []ctype.Enumerator{{Name: "e", Value: value}}})
	}
	char := g.Add(ctype.Type{Kind: ctype.Integer, Name: "char", Size: 1, Bits: 8})
	mode, roomy, large := enum("mode", 1), enum("roomy", 1), enum("large", 1<<20)
	lamp := g.Add(ctype.Type{Kind: ctype.Struct, Size: 5, Members: []ctype.Member{{Type: char}, {Type: mode, Offset: 8}}})
	lamps := g.Add(ctype.Type{Kind: ctype.Array, Ref: lamp, Count: 3})
	pair := g.Add(ctype.Type{Kind: ctype.Struct, Size: 8, Members: []ctype.Member{{Type: roomy}, {Type: large, Offset: 32}}})

	f := Flat{Types: g, objects: map[string][]ctype.ID{"lamps": {lamps}}}
	f.mendSizes([]ctfelf.Symbol{{Symbol: elffile.Symbol{Name: "lamps", Size: 6}}}, 16)
	for id, want := range map[ctype.ID]uint64{mode: 1, lamp: 2, roomy: 4, large: 4, pair: 8} {
		if got := g.Type(id).Size; got != want {
			t.Errorf("type %d has %d bytes, want %d", id, got, want)
		}
	}
	if !slices.Equal(f.Doubtful, []string{"roomy"}) {
		t.Errorf("doubtful: %v", f.Doubtful)
	}
}
