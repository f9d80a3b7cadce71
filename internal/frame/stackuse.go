package frame

import "slices"

// stackUse measures the frame. All offsets are from the stack pointer before the call, and so are negative.
//
// A leaf on x86-64 keeps its variables in the red zone, below the stack pointer. So the frame
// also takes in each address there that the code forms, and all of it if such an address is lost sight of.
type stackUse struct {
	*context
	deepest      int64 // of the stack pointer, or of an access below it
	lowestSP     int64
	lowestFormed int64 // in the red zone
	isLeaf       bool

	// These serve loops that probe the stack.
	lastAccess      int64
	lastAccessBlock *block
	lastCallBlock   *block
	probes          []access // those that reached below the red zone

	isExposed            bool // a stack address was put in an ordinary register, or indexed
	hasEscaped           bool // one went to memory, or to an operation that is not followed
	storesThroughUnknown bool // some store is through a pointer of which nothing is known
}

// access is one of an instruction's. A push from memory has two, and its store is below the stack pointer wherever its load is.
type access struct {
	at      uint64
	isStore bool
}

func (u *stackUse) reset() {
	entry := -u.pushed
	*u = stackUse{context: u.context, deepest: entry, lowestSP: entry, lowestFormed: entry, isLeaf: true, probes: u.probes[:0]}
}

func (u *stackUse) noteSP(offset int64) {
	u.deepest, u.lowestSP = min(u.deepest, offset), min(u.lowestSP, offset)
}

func (u *stackUse) noteCall() { u.lastCallBlock, u.isLeaf = u.block, false }

// noteAddress counts a stack address that may be in the red zone.
func (u *stackUse) noteAddress(s *state, at value) {
	if u.RedZone != 0 {
		u.lowestFormed = min(u.lowestFormed, max(at.offset(), s.regs[u.SP].offset()-u.RedZone))
	}
}

// noteStored counts a stack address that goes to memory, if it is so far below the stack pointer that only a probe has a use for it.
// A compiler that runs short of registers reloads it for each probe, and the walk may by then have forgotten it.
func (u *stackUse) noteStored(s *state, v value) {
	const page = 4096
	if v.isSlot() && v.offset() <= s.regs[u.SP].offset()-page {
		u.deepest = min(u.deepest, v.offset())
	}
}

// noteAccess counts a load or store that may be below the stack pointer: in the red zone, or a probe beyond it.
// It reports whether this is a probe that a loop moves down without a known end.
func (u *stackUse) noteAccess(s *state, at value, isStore bool) (isEndless bool) {
	sp := &s.regs[u.SP]
	floor := sp.offset() - u.RedZone
	u.noteAddress(s, at)
	if !at.isSlot() {
		if isStore && at.has(mayBeLower|isStale) {
			u.lowestFormed = min(u.lowestFormed, floor)
		}
		return at.has(mayBeLower) && slices.Contains(u.probes, access{u.at, isStore})
	}
	u.deepest = min(u.deepest, at.offset())
	u.lastAccess, u.lastAccessBlock = at.offset(), u.block
	if at.offset() < floor && !sp.has(isInexact) {
		s.probed = at.offset()
		if !slices.Contains(u.probes, access{u.at, isStore}) {
			u.probes = append(u.probes, access{u.at, isStore})
		}
	}
	return false
}

// frame returns the size of the frame. If a stack address was joined with something else, it has escaped too.
func (u *stackUse) frame(hasJoinedAddress bool) int64 {
	if !u.isLeaf {
		return -u.deepest
	}
	lowest := min(u.deepest, u.lowestFormed)
	if (u.hasEscaped || hasJoinedAddress) && u.storesThroughUnknown {
		lowest = min(lowest, u.lowestSP-u.RedZone)
	}
	return -lowest
}
