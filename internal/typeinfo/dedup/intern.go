package dedup

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"
)

// interner numbers distinct strings from 1. Nearly every look-up finds its
// string, so finding takes no lock. A hit compares the bytes, and so the result
// never rests on a hash.
type interner struct {
	seed  maphash.Seed
	table atomic.Pointer[internTable]

	_     [64]byte // writers stay off the cache line that every reader needs
	mu    sync.Mutex
	count uint32
	arena []byte
}

// internTable is replaced, not resized. A reader of an old one misses, and then takes the lock.
type internTable struct {
	slots []atomic.Uint64 // hash<<32 | number, open addressing, at most half full
	texts []string        // by number
}

const (
	firstTableSize = 256
	firstArenaSize = 4 << 10
	maxArenaSize   = 1 << 20
)

func (in *interner) init(seed maphash.Seed) {
	in.seed = seed
	in.table.Store(newInternTable(firstTableSize))
}

func newInternTable(slots int) *internTable {
	return &internTable{slots: make([]atomic.Uint64, slots), texts: make([]string, slots/2)}
}

// find returns the number of text, or 0 and the free slot where it belongs.
func (t *internTable) find(text string, hash uint32) (number uint32, free *atomic.Uint64) {
	mask := uint32(len(t.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := t.slots[i].Load()
		if slot == 0 {
			return 0, &t.slots[i]
		}
		if uint32(slot>>32) == hash && t.texts[uint32(slot)] == text {
			return uint32(slot), nil
		}
	}
}

func (in *interner) intern(text string) uint32 {
	hash := uint32(maphash.String(in.seed, text))
	if number, _ := in.table.Load().find(text, hash); number != 0 {
		return number
	}
	return in.add(text, hash)
}

func (in *interner) add(text string, hash uint32) uint32 {
	in.mu.Lock()
	defer in.mu.Unlock()
	t := in.table.Load()
	if int(in.count)+1 == len(t.texts) {
		t = t.doubled()
		in.table.Store(t)
	}
	number, free := t.find(text, hash)
	if number != 0 {
		return number
	}
	if len(text) > cap(in.arena)-len(in.arena) {
		in.arena = make([]byte, 0, max(len(text), min(2*cap(in.arena), maxArenaSize), firstArenaSize))
	}
	in.arena = append(in.arena, text...)
	in.count++
	t.texts[in.count] = unsafe.String(&in.arena[len(in.arena)-len(text)], len(text))
	free.Store(uint64(hash)<<32 | uint64(in.count))
	return in.count
}

func (t *internTable) doubled() *internTable {
	bigger := newInternTable(2 * len(t.slots))
	copy(bigger.texts, t.texts)
	mask := uint32(len(bigger.slots) - 1)
	for i := range t.slots {
		if slot := t.slots[i].Load(); slot != 0 {
			j := uint32(slot>>32) & mask
			for bigger.slots[j].Load() != 0 {
				j = (j + 1) & mask
			}
			bigger.slots[j].Store(slot)
		}
	}
	return bigger
}

func (in *interner) text(number uint32) string { return in.table.Load().texts[number] }
