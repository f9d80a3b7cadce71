package locks

import "github.com/innards-dev/innards/internal/binio"

// The offsets in glibc's pthread_mutex_t, which starts with its futex word, and the bits of its kind.
const (
	glibcCount, glibcOwner, glibcUsers, glibcKind = 4, 8, 12, 16
	glibcLinks                                    = 3 // in words

	glibcTypeBits, glibcRecursive = 3, 1
	glibcRobust                   = 16
	glibcInherits                 = 32
	glibcProtects                 = 64
	glibcShared                   = 128
	glibcElisionBits              = 256 | 512
	glibcKindBits                 = glibcTypeBits | glibcRobust | glibcInherits | glibcProtects | glibcShared | glibcElisionBits
)

func (f futex) glibcMutex() *Wait {
	const contended, ceilingBits = 2, 0xfff80000
	word, owner, kind, expected := f.uint32(0), f.uint32(glibcOwner), f.uint32(glibcKind), f.expected
	if kind&^glibcKindBits != 0 || kind&glibcInherits != 0 || f.isPrivate != (kind&(glibcShared|glibcRobust) == 0) {
		return nil
	}
	if kind&glibcRobust != 0 {
		if expected&hasWaiters == 0 || ownerIn(word) == 0 || !f.isPointer(glibcLinks) || !f.isPointer(glibcLinks+1) {
			return nil
		}
		return &Wait{Kind: Mutex, Lock: f.base, recorded: ownerIn(word)}
	}
	isCounted := kind&glibcTypeBits == glibcRecursive || kind&glibcProtects != 0
	if kind&glibcProtects != 0 {
		word, expected = word&^ceilingBits, expected&^ceilingBits
	}
	isHeld := word != 0 && word <= contended && isTID(owner) && isCounted == (f.uint32(glibcCount) > 0)
	if expected != contended || !isHeld || f.uint32(glibcUsers) == 0 || f.word(glibcLinks) != 0 || f.word(glibcLinks+1) != 0 {
		return nil
	}
	return &Wait{Kind: Mutex, Lock: f.base, recorded: int(owner)}
}

// glibcRWLock knows a lock that a writer holds, and one whose readers a writer waits for. Readers are not recorded.
// If the lock prefers writers, new readers then wait too, on its state.
func (f futex) glibcRWLock() *Wait {
	const state, phaseWord, writersWord, padding, writer, shared, flags = 0, 8, 12, 16, 24, 28, 48
	const writePhase, writeLocked, isWaitedOn, readerShift, mostFlags = 1, 2, 2, 3, 2
	const readersWait, prefersWriters = 4, 2
	for _, word := range []int{phaseWord, writersWord, state} {
		l := f.at(-word)
		isWait := f.expected&^writePhase == isWaitedOn
		if word == state {
			isWait = f.expected&(1<<readerShift-1) == readersWait|writeLocked && l.uint32(flags) == prefersWriters
		}
		fits := isWait && l.uint32(state)&writeLocked != 0 && l.uint32(writersWord)&^isWaitedOn == 1 &&
			l.at(padding).word(0) == 0 && l.uint32(shared) <= 1 && f.isPrivate == (l.uint32(shared) == 0) && l.uint32(flags) <= mostFlags
		phase := l.uint32(state) & writePhase
		switch {
		case !fits || l.uint32(phaseWord)&^isWaitedOn != phase:
		case phase == writePhase && isTID(l.uint32(writer)):
			return &Wait{Kind: RWLock, Lock: l.base, recorded: int(l.uint32(writer))}
		case phase != writePhase && l.uint32(writer) == 0 && l.uint32(state)>>readerShift > 0:
			return &Wait{Kind: RWLock, Lock: l.base}
		}
	}
	return nil
}

// glibcJoin waits for the kernel to clear the ID in a thread's descriptor.
func (f futex) glibcJoin() *Wait {
	if f.isPrivate || f.uint32(0) != f.expected || !f.isGlibcThreadID() {
		return nil
	}
	return &Wait{Kind: Join, recorded: int(f.expected)}
}

// isGlibcThreadID knows that member of struct pthread by the list of robust mutexes after it: two
// links, and the distance from a mutex's link back to its futex word.
func (m memory) isGlibcThreadID() bool {
	const distance = -32
	return binio.SignExtend(m.word(3), 8*m.processor.WordSize) == distance && isTID(m.uint32(0)) && m.isPointer(1) && m.isPointer(2)
}
