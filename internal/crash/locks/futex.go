package locks

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/target"
)

// The parts of a futex word that holds an owner, as the kernel defines them.
const (
	ownerBits  = 1<<30 - 1
	ownerDied  = 1 << 30
	hasWaiters = 1 << 31
	mostTID    = 1 << 22
)

func isTID(n uint32) bool { return n > 0 && n <= mostTID }

// memory reads around an address. What cannot be read has all its bits set, which fits no field of a lock.
type memory struct {
	from      target.Memory
	processor *arch.Processor
	base      uint64
}

func (m memory) at(offset int) memory {
	m.base += uint64(offset)
	return m
}

func (m memory) uint32(offset int) uint32 {
	var b [4]byte
	if m.from.ReadMemory(b[:], m.at(offset).base) != nil {
		return ^uint32(0)
	}
	return m.processor.Order.Uint32(b[:])
}

// word reads a pointer, at an offset in words.
func (m memory) word(index int) uint64 {
	word, err := target.ReadWord(m.from, m.processor, m.at(index*m.processor.WordSize).base)
	if err != nil {
		return ^uint64(0)
	}
	return word
}

// isPointer reports whether a word leads to memory.
func (m memory) isPointer(index int) bool {
	return m.from.ReadMemory(make([]byte, 1), m.word(index)) == nil
}

// futex is a call that waits on the word at its memory's base.
type futex struct {
	memory
	address          uint64
	expected         uint32
	isPrivate        bool
	isTimed          bool
	inheritsPriority bool
}

func futexOf(call target.SystemCall, p *arch.Processor) (f futex, isWaiting bool) {
	const wait, lockPI, waitBitset, lockPI2, private, realTime = 0, 6, 9, 13, 128, 256
	calls, operation := p.Linux.SystemCalls, uint32(call.Arguments[1])
	f = futex{address: call.Arguments[0], expected: uint32(call.Arguments[2]), isPrivate: operation&private != 0, isTimed: call.Arguments[3] != 0}
	operation &^= private | realTime
	f.inheritsPriority = operation == lockPI || operation == lockPI2
	// A restarted call may also be a sleep or a poll, whose arguments then lead to no lock.
	isRestarted := call.Number == calls.Restart && f.isTimed && !f.inheritsPriority
	return f, (call.Number == calls.Futex || isRestarted) && (operation == wait || operation == waitBitset || f.inheritsPriority)
}

// recognize returns nil unless the word is part of a known lock. The layouts are those of 64-bit processors.
func (f futex) recognize() *Wait {
	if f.processor.WordSize != 8 {
		return nil
	}
	if f.inheritsPriority {
		return f.inheritingMutex()
	}
	for _, as := range []func() *Wait{f.glibcMutex, f.glibcRWLock, f.glibcJoin, f.muslMutex, f.muslJoin} {
		if w := as(); w != nil {
			return w
		}
	}
	return nil
}

// inheritingMutex needs no library's layout for the owner, which the kernel requires to be in the word.
func (f futex) inheritingMutex() *Wait {
	owner := f.uint32(0) & ownerBits
	if !isTID(owner) {
		return nil
	}
	start, _ := f.inheritingMutexAround()
	return &Wait{Kind: Mutex, Lock: start, recorded: int(owner)}
}

// inheritingMutexAround returns the start of the held mutex whose futex word is at the base, or else the base.
func (m memory) inheritingMutexAround() (start uint64, isFound bool) {
	if kind := m.uint32(glibcKind); kind&^glibcKindBits == 0 && kind&glibcInherits != 0 && m.uint32(glibcOwner) == m.uint32(0)&ownerBits {
		return m.base, true
	}
	if mutex := m.at(-muslLock); mutex.isOwnedMuslMutex() && mutex.uint32(0)&muslInherits != 0 {
		return mutex.base, true
	}
	return m.base, false
}

// ownerIn returns the thread that a futex word names, or 0.
func ownerIn(word uint32) int {
	if word&ownerDied != 0 || !isTID(word&ownerBits) {
		return 0
	}
	return int(word & ownerBits)
}
