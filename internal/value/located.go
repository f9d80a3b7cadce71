package value

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/target"
)

// mostGathered is the size of the largest variable that is put together from pieces.
const mostGathered = 1 << 20

// gathered is a variable that is not in memory, or not in one place. Like a reshaped static, it is
// read as a small memory of its own, whose addresses are offsets in the variable.
type gathered struct {
	data     []byte
	known    []byte                // a mask for each byte
	why      error                 // some are not known
	pointers map[uint64]expr.Piece // by offset: those that the optimizer removed, though it kept what they point to
	home     uint64                // see homeOf
	in       *activation
	unit     *body.Unit
}

func (g *gathered) ReadMemory(b []byte, offset uint64) error {
	if offset > uint64(len(g.data)) || uint64(len(b)) > uint64(len(g.data))-offset || bytes.Count(g.known[offset:][:len(b)], []byte{0xff}) < len(b) {
		return lostError{cmp.Or(g.why, errOptimizedOut)}
	}
	copy(b, g.data[offset:])
	return nil
}

// lostError is the fault of reading what is nowhere, which names no address.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// gather puts a variable of some size together.
func gather(pieces []expr.Piece, size uint64, memory source) *gathered {
	size = min(size, mostGathered)
	g := &gathered{data: make([]byte, size), known: make([]byte, size), pointers: map[uint64]expr.Piece{}}
	var at uint64
	for _, p := range pieces {
		if at >= 8*size {
			break
		}
		p.Bits = cmp.Or(p.Bits, 8*size)
		count := min(p.Bits, 8*size-at)
		switch p.Kind {
		case expr.Lost:
			g.why = cmp.Or(g.why, p.Err)
		case expr.IsPointer:
			g.pointers[at/8] = p
		case expr.InMemory:
			data, address := make([]byte, (p.Shift%8+count+7)/8), p.Address+p.Shift/8
			n := target.ReadPrefix(memory, data, address)
			if n < len(data) {
				g.why = cmp.Or(g.why, unreadable(memory, address+uint64(n)))
			}
			g.put(at, count, data[:n], p.Shift%8, memory.Order)
		case expr.IsNumber:
			if memory.Order == binio.Big { // its least significant bits come last
				count = min(count, 8*uint64(len(p.Data)))
				p.Shift = 8*uint64(len(p.Data)) - p.Bits - p.Shift
			}
			g.put(at, count, p.Data, p.Shift, memory.Order)
		case expr.IsBytes:
			g.put(at, count, p.Data, p.Shift, memory.Order)
		}
		at += p.Bits
	}
	return g
}

// maskOf picks a bit out of its byte. They count from the end that comes first in the byte order.
func maskOf(bit uint64, order binio.Order) byte {
	if order == binio.Big {
		return 0x80 >> (bit % 8)
	}
	return 1 << (bit % 8)
}

// readBits reads the bytes at an offset, and reports whether a run of their bits is known.
func (g *gathered) readBits(b []byte, offset, first, count uint64, order binio.Order) bool {
	if offset > uint64(len(g.data)) || copy(b, g.data[offset:]) < len(b) {
		return false
	}
	for bit := first; bit < first+count; bit++ {
		if g.known[offset+bit/8]&maskOf(bit, order) == 0 {
			return false
		}
	}
	return true
}

// put copies bits, as far as there are any.
func (g *gathered) put(to, count uint64, data []byte, from uint64, order binio.Order) {
	for i := uint64(0); i < count && from < 8*uint64(len(data)); i, from, to = i+1, from+1, to+1 {
		g.known[to/8] |= maskOf(to, order)
		if data[from/8]&maskOf(from, order) != 0 {
			g.data[to/8] |= maskOf(to, order)
		}
	}
}

// pieceOfConstant extends a number to the size of its variable.
func pieceOfConstant(c *body.Constant, size uint64, order binio.Order) expr.Piece {
	if c.Bytes != nil {
		return expr.Piece{Kind: expr.IsBytes, Data: c.Bytes}
	}
	n := new(big.Int).SetUint64(c.Number)
	if c.IsNegative {
		n.SetInt64(int64(c.Number))
	}
	size = min(size, maxScalar)
	data := bitsOf(n, 0, uint(8*size)).FillBytes(make([]byte, size))
	if order == binio.Little {
		slices.Reverse(data)
	}
	return expr.Piece{Kind: expr.IsBytes, Data: data}
}

// impliedTarget returns what a pointer that was optimized away would point to, if its debug information says.
func (x operand) impliedTarget(memory source) (_ operand, isImplied bool) {
	if x.within == nil || x.within.gathered == nil || x.resolved().Kind != ctype.Pointer {
		return operand{}, false
	}
	g := x.within.gathered
	offset, err := x.number(memory)
	p, isImplied := g.pointers[offset]
	if err != nil || !isImplied {
		return operand{}, false
	}
	v, err := g.in.function.Instance(g.unit.At(g.unit.Referenced(p.Entry)), g.in.address())
	if err != nil {
		return operand{}, false
	}
	size, _ := x.inner().size()
	whole, _ := v.Type.BaseType()
	switch {
	case v.Constant != nil && v.Constant.Bytes != nil:
		whole.Size = len(v.Constant.Bytes)
	case v.Type.Unit == nil: // the text of a string that was never stored
		whole.Size = g.in.impliedSize(v)
	}
	found := g.in.operandOf(v, x.inner(), max(uint64(whole.Size), uint64(p.Offset)+size))
	found.number = found.number.then(func(_ source, base uint64) (uint64, error) { return base + uint64(p.Offset), nil })
	return found, true
}
