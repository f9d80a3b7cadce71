package lift

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// value is an SSA name plus a constant.
type value struct {
	id     name
	offset int64
}

// name is an index into Lifter.nodes.
type name int32

// The names that every function has.
const (
	number    name = iota // zero
	address               // zero, in a constant that was formed the way addresses are
	frameBase             // the stack pointer before the call
	anyNumber
	saved   // what the caller keeps in a register that must be preserved, or the return address
	dynamic // the stack pointer, once the frame has grown by an amount that is not known
	hardware
	firstName
)

func (v value) isConstant() bool { return v.id <= address }

// cell is a slot of the frame, or a lane of a vector register.
type cell struct {
	offset int64 // for a lane, laneBase plus twice a word for each
	value
	size uint8
	// isUnread says that the function has not loaded it since it stored it, as with an argument.
	isUnread bool
}

// laneBase is far below any frame.
const laneBase = -1 << 50

func laneOffset(r insn.Reg) int64 { return laneBase + 16*int64(r) }

// state is the registers and cells at one point.
type state struct {
	regs []value
	// stale are the scratch registers that were set before the last call. Code reads one only if it knows that the callee leaves it alone.
	stale insn.RegSet
	cells []cell // by offset
	null  value  // see nulls.go
	// isShared says that another state has the same cells, so that they must be copied before a change.
	isShared bool
	room     *cellRoom
}

// cellRoom gives out lists of cells that last until the next function is lifted.
type cellRoom struct{ cells []cell }

// take returns an empty list.
func (r *cellRoom) take(capacity int) []cell {
	const block = 1 << 15
	if cap(r.cells)-len(r.cells) < capacity {
		r.cells = make([]cell, 0, max(capacity, min(2*cap(r.cells)+256, block)))
	}
	first := len(r.cells)
	r.cells = r.cells[:first+capacity]
	return r.cells[first : first : first+capacity]
}

// firstCellFrom returns the index of the first cell at an offset or above.
func (s *state) firstCellFrom(offset int64) int {
	return sort.Search(len(s.cells), func(i int) bool { return s.cells[i].offset >= offset })
}

func (s *state) cellAt(offset int64) *cell {
	if i := s.firstCellFrom(offset); i < len(s.cells) && s.cells[i].offset == offset {
		return &s.cells[i]
	}
	return nil
}

func (s *state) ownCells() {
	if s.isShared {
		s.cells, s.isShared = append(s.room.take(len(s.cells)+4), s.cells...), false
	}
}

// put replaces the cells that a new one covers.
func (s *state) put(c cell) {
	s.ownCells()
	first := s.firstCellFrom(c.offset)
	end := first
	for end < len(s.cells) && (s.cells[end].offset == c.offset || s.cells[end].offset+int64(s.cells[end].size) <= c.offset+int64(c.size)) {
		end++
	}
	s.cells = slices.Replace(s.cells, first, end, c)
}

// dropBelow forgets the slots that a callee may overwrite.
func (s *state) dropBelow(sp int64) {
	if first, end := s.firstCellFrom(laneBase/2), s.firstCellFrom(sp); first < end {
		s.ownCells()
		s.cells = slices.Delete(s.cells, first, end)
	}
}

// nodeKind is how an SSA name is defined.
type nodeKind uint8

const (
	fixed     nodeKind = iota
	parameter          // in the Place n
	phi                // any of its inputs
	slot               // a, or what a pointer wrote at the offset n of the frame
	sum                // a + n*b
	mix                // a number made from a and b, of which only the bits of n can be set, unless n is 0
	narrow             // the low four bytes of a, of a machine with eight
	aligned            // a, with its n low bits cleared
	load               // size bytes at a
	result             // of the call n, in the register size
)

// node defines an SSA name.
type node struct {
	kind     nodeKind
	size     uint8
	shift    uint8 // of a mix that is a whole word shifted right
	isSigned bool
	// isFromGOT marks a sum whose a is the GOT plus the displacement of the instruction that adds b.
	isFromGOT bool
	mayMove   bool // a mix may add to an address
	n         int64
	a, b      value
	at        uint64
	inputs    []value
}
