package locks

// The offsets in musl's pthread_mutex_t, which starts with its type, and the bits of that.
const (
	muslLock, muslWaiters = 4, 8
	muslLinks             = 3 // in words

	muslOwnedBits = 15 // a mutex with none of them does not record its owner
	muslInherits  = 8
	muslShared    = 128
)

func (f futex) muslMutex() *Wait {
	const busy = 16 // EBUSY, which is no thread's ID
	m := f.at(-muslLock)
	kind := m.uint32(0)
	if f.expected&hasWaiters == 0 || !isTID(m.uint32(muslWaiters)) || f.isPrivate != (kind&muslShared == 0) {
		return nil
	}
	switch isUnlinked := m.word(muslLinks) == 0 && m.word(muslLinks+1) == 0; {
	case kind&^muslShared == 0 && f.expected == hasWaiters|busy && m.word(2) == 0 && isUnlinked:
		return &Wait{Kind: Mutex, Lock: m.base}
	case m.isOwnedMuslMutex():
		return &Wait{Kind: Mutex, Lock: m.base, recorded: ownerIn(m.uint32(muslLock))}
	}
	return nil
}

// isOwnedMuslMutex goes by the list in which each thread keeps those that it holds.
func (m memory) isOwnedMuslMutex() bool {
	kind := m.uint32(0)
	return kind&^(muslOwnedBits|muslShared) == 0 && kind&muslOwnedBits != 0 && ownerIn(m.uint32(muslLock)) != 0 &&
		m.isPointer(muslLinks) && m.isPointer(muslLinks+1)
}

// muslJoin waits on the state in a thread's descriptor, which follows its ID and errno.
func (f futex) muslJoin() *Wait {
	const joinable, stateAfterID = 2, 8
	if id := f.at(-stateAfterID); f.isPrivate && f.expected == joinable && f.uint32(0) == joinable && id.isMuslThreadID() {
		return &Wait{Kind: Join, recorded: int(id.uint32(0))}
	}
	return nil
}

// isMuslThreadID knows that member of struct pthread by the pointer to itself that the struct starts with,
// and its two links to other threads. It has two more members where thread-local variables lie below it.
func (m memory) isMuslThreadID() bool {
	before, link := 4, 1
	if m.processor.Linux.ThreadLocals.AreBelow {
		before, link = 6, 2
	}
	start := m.at(-before * m.processor.WordSize)
	return start.word(0) == start.base && isTID(m.uint32(0)) && start.isPointer(link) && start.isPointer(link+1)
}
