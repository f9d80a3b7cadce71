package value

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

func TestBitsAreReadWithoutTheRestOfTheirByte(t *testing.T) {
	memory := source{abi: abi{Processor: new(arch.Processor)}}
	memory.Order = binio.Little
	g := gather([]expr.Piece{{Kind: expr.Lost, Bits: 2}, {Kind: expr.IsNumber, Bits: 3, Data: []byte{5}}}, 1, memory)
	b := make([]byte, 1)
	if !g.readBits(b, 0, 2, 3, binio.Little) || b[0] != 5<<2 {
		t.Errorf("got %#x", b[0])
	}
	if g.readBits(b, 0, 1, 3, binio.Little) || g.readBits(b, 0, 3, 3, binio.Little) {
		t.Error("a lost bit was read")
	}
}
