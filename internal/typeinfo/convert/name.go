package convert

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Nearly every name is an offset into .debug_str that an earlier unit had too,
// and a cache turns that into a Name. Looking there as each entry is read would
// stall on memory every time. So a name is first held as its offset with this
// bit, and all are looked up in one tight loop, where the waits overlap.
const pendingName dedup.Name = 1 << 31

type cachedName struct{ pending, name dedup.Name }

const stringBytesPerSlot = 4

func newNameCache(data *dwarf.Data) []cachedName {
	const maxSlots = 1 << 18
	return make([]cachedName, 1<<bits.Len64(min(data.StringKeys()/stringBytesPerSlot, maxSlots-1)))
}

// name returns a string attribute, perhaps as a pending name.
func (b *builder) name(field dwarf.Field) dedup.Name {
	if b.keyed { // a split file has a string table of its own
		if key, ok := b.cursor.StringKey(field); ok && key < uint64(pendingName) {
			return pendingName | dedup.Name(key)
		}
	}
	return b.set.Name(b.cursor.String(field))
}

// settled returns the Name that a pending one stands for.
func (b *builder) settled(name dedup.Name) dedup.Name {
	if name&pendingName == 0 {
		return name
	}
	slot := &b.nameCache[int(name/stringBytesPerSlot)&(len(b.nameCache)-1)]
	if slot.pending != name {
		*slot = cachedName{name, b.set.Name(b.data.String(uint64(name &^ pendingName)))}
	}
	return slot.name
}

// settleNames leaves the declarations alone: few of their names are ever needed.
func (b *builder) settleNames() {
	nodes, fields := b.types.Nodes, b.types.Fields
	for i := range nodes {
		nodes[i].Name = b.settled(nodes[i].Name)
	}
	for i := range fields {
		fields[i].Name = b.settled(fields[i].Name)
	}
}
