package fromdwarf

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// An entry's position is its offset as if the units being read together lay end
// to end. Until the last entry is read, a reference is held as a position with
// the pending bit, which tells it from the Ref of a node.
const pending dedup.Ref = 1 << 31

// target is what an entry became: a node, or with this bit the index of a declaration.
type target uint32

const isDeclaration target = 1 << 31

// entryIndex maps positions to targets. It has a bit for each byte, and the
// count of the bits before one is its index in targets: far smaller than a table
// and far quicker than a search.
type entryIndex struct {
	words   []indexWord
	targets []target
}

type indexWord struct {
	bits   uint32
	before uint32 // entries in earlier words; valid if any bit is set
}

func (x *entryIndex) reset() { x.words, x.targets = x.words[:0], x.targets[:0] }

// cover makes room for the positions below end.
func (x *entryIndex) cover(end uint32) {
	x.words = append(x.words, make([]indexWord, int(end/32)+1-len(x.words))...)
}

// add needs positions in ascending order.
func (x *entryIndex) add(position uint32, t target) {
	w := &x.words[position/32]
	if w.bits == 0 {
		w.before = uint32(len(x.targets))
	}
	w.bits |= 1 << (position % 32)
	x.targets = append(x.targets, t)
}

// find returns 0 if no entry was added at the pending reference.
func (x *entryIndex) find(ref dedup.Ref) target {
	position := uint32(ref &^ pending)
	w, bit := x.words[position/32], uint32(1)<<(position%32)
	if w.bits&bit == 0 {
		return 0
	}
	return x.targets[int(w.before)+bits.OnesCount32(w.bits&(bit-1))]
}
