package fromdwarf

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

// newNameCache makes a small one if only a few units will be read.
func newNameCache(data *dwarf.Data, isForFew bool) []cachedName {
	maxSlots := uint64(1 << 18)
	if isForFew {
		maxSlots = 1 << 13
	}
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
	slot := b.slotOf(name)
	if slot.pending != name {
		*slot = cachedName{name, b.set.Name(b.data.String(uint64(name &^ pendingName)))}
	}
	return slot.name
}

func (b *builder) slotOf(name dedup.Name) *cachedName {
	return &b.nameCache[int(name/stringBytesPerSlot)&(len(b.nameCache)-1)]
}

// ifCached is settled for a name that is in the cache, and leaves any other as it is.
// It has no branch, so that the misses of a loop overlap.
func (b *builder) ifCached(name dedup.Name) dedup.Name {
	if slot := *b.slotOf(name); slot.pending == name {
		name = slot.name
	}
	return name
}

// settleNames leaves the declarations alone: few of their names are ever needed.
func (b *builder) settleNames() {
	nodes, fields := b.types.Nodes, b.types.Fields
	if len(b.nameCache) == 0 {
		return
	}
	for i := range nodes {
		nodes[i].Name = b.ifCached(nodes[i].Name)
		if nodes[i].Name&pendingName != 0 {
			nodes[i].Name = b.settled(nodes[i].Name)
		}
	}
	for i := range fields {
		fields[i].Name = b.ifCached(fields[i].Name)
		if fields[i].Name&pendingName != 0 {
			fields[i].Name = b.settled(fields[i].Name)
		}
	}
}
