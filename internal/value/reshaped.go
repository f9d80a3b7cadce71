package value

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
	"github.com/innards-dev/innards/internal/symname"
)

// clang keeps a static that only ever has two values as a flag, and splits a static struct into the
// members that are used. Such a variable is nowhere in memory, but DWARF says how to put it together:
//
//	static struct { int unused, limit; long total; } s;
//	bytes 0-3   nothing
//	bytes 4-7   30 + 570 * the byte at the symbol s.1
//	bytes 8-15  at the symbol s.2
//
// So it is read as a small memory of its own, whose addresses are offsets in the variable.

var errOptimizedOut = expr.ErrOptimizedOut

// reshaped is such a variable.
type reshaped struct {
	pieces   []dwarf.Piece
	size     uint64
	bias     uint64
	gathered *gathered // in place of the others, for a frame's variable
}

// reshapedOf returns the variable that all of some symbols are pieces of.
func reshapedOf(symbols []*symbol) (x operand, found bool) {
	m := symbols[0].module
	if !symbols[0].isLocal() {
		return operand{}, false
	}
	info, err := m.types()
	if err != nil {
		return operand{}, false
	}
	for _, r := range info.Reshaped {
		isForeign := func(s *symbol) bool {
			isAt := func(p dwarf.Piece) bool { return p.Address == s.Address }
			return s.module != m || !strings.Contains(s.Name, r.Name) || !slices.ContainsFunc(r.Pieces, isAt)
		}
		if size, err := info.Types.Size(r.Type); err == nil && !slices.ContainsFunc(symbols, isForeign) {
			x = stored(cType{info.Types, r.Type}, constant(0))
			x.within = &reshaped{pieces: r.Pieces, size: size, bias: m.Bias}
			return x, true
		}
	}
	return operand{}, false
}

// in returns the memory that the variable is. A nil one is in the process's own.
func (r *reshaped) in(process source) source {
	if r != nil && r.gathered != nil {
		process.Memory = r.gathered
	} else if r != nil {
		process.Memory = assembly{r, process}
	}
	return process
}

// assembly reads a reshaped variable from a process.
type assembly struct {
	*reshaped
	process source
}

func (a assembly) ReadMemory(b []byte, offset uint64) error {
	for _, p := range a.pieces {
		size := cmp.Or(p.Size, a.size)
		if len(b) == 0 || offset >= size {
			offset -= size
			continue
		}
		part := b[:min(uint64(len(b)), size-offset)]
		if err := a.readPiece(part, p, size, offset); err != nil {
			return err
		}
		b, offset = b[len(part):], 0
	}
	if len(b) > 0 {
		return errOptimizedOut
	}
	return nil
}

func (a assembly) readPiece(b []byte, p dwarf.Piece, size, offset uint64) error {
	switch {
	case p.Formula == nil && p.Address != 0:
		return a.process.ReadMemory(b, a.bias+p.Address+offset)
	case p.Formula == nil || size > uint64(a.process.WordSize):
		return errOptimizedOut
	}
	context := expr.Context{WordSize: a.process.WordSize, Order: a.process.Order, ReadMemory: a.process.ReadMemory, What: "its location"}
	n, err := context.Evaluate(p.Formula, a.bias+p.Address)
	whole := make([]byte, size)
	a.process.Order.Put(whole, n)
	copy(b, whole[offset:])
	return err
}

// adviceOnBytes ends the refusal of a symbol that has no type. It names a cast that reads the symbol and nothing else.
func adviceOnBytes(s *symbol, r reference) string {
	if s.Size == 1 && s.isLocal() {
		return "; its one byte may be only a flag that the optimizer keeps in place of its value"
	}
	if symname.IsNumbered(symname.Unversioned(s.Name)) { // it may be one member of the variable
		r.name = symname.Unversioned(s.Name)
	}
	switch s.Size {
	case 0, 4:
		return fmt.Sprintf("; a cast reads it, as in *(int *)&%s", r)
	case 2:
		return fmt.Sprintf("; a cast reads it, as in *(short *)&%s", r)
	case 8:
		return fmt.Sprintf("; a cast reads it, as in *(long long *)&%s", r)
	}
	return fmt.Sprintf("; a cast reads its bytes, as in *(unsigned char *)&%s@%d", r, s.Size)
}
