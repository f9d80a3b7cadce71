package raw

import "unsafe"

// mostHeldBack is how many chunks with a skipped slot are kept from being used again.
const mostHeldBack = 8

// LateStreams is the number of no stream. It stands for those that the copy of a running recording lacks.
const LateStreams = 0

// chunk is a run of slots in one stream.
type chunk struct {
	id    chunkID
	head  *chunkHead
	slots []Slot
	bytes []byte
}

func (f *Folder) chunk(id chunkID) (chunk, bool) {
	if id.class() >= chunkClasses {
		return chunk{}, false
	}
	bytes := f.recordBytes(chunkStore+id.class(), uint32(id>>2), uint64(chunkSize(id.class())))
	if bytes == nil {
		return chunk{}, false
	}
	return chunkIn(id, bytes), true
}

func chunkIn(id chunkID, bytes []byte) chunk {
	rest := bytes[unsafe.Sizeof(chunkHead{}):]
	slots := unsafe.Slice((*Slot)(unsafe.Pointer(&rest[0])), len(rest)/int(unsafe.Sizeof(Slot{})))
	return chunk{id, (*chunkHead)(unsafe.Pointer(&bytes[0])), slots, bytes}
}

// handBack clears a chunk, and puts it where the program looks for its next one.
func (f *Folder) handBack(c chunk) {
	clear(c.slots)
	for stack := &f.control.free[c.id.class()]; ; {
		top := stack.Load()
		c.head.next.Store(uint32(top))
		// The free list is a lock-free stack, whose top has a counter in its high half against the ABA problem.
		counter := top>>32 + 1
		if stack.CompareAndSwap(top, counter<<32|uint64(c.id)) {
			return
		}
	}
}

// skippedChunk has slots that were passed over, and that a hook may yet fill.
type skippedChunk struct {
	chunk
	read int // the slots that were filled in time
}

// Cursor goes through the slots of one stream.
//
// A hook takes a slot and then fills it. A signal's handler may run in between, and take the
// slots after it; it may then return, or jump away and leave the slot empty for good.
type Cursor struct {
	Clock   Clock  // of the slots that are pending
	Damaged bool   // the stream leads to a chunk that is not there
	Late    uint64 // events that were filled in after their slots had been skipped

	folder   *Folder
	stream   *Stream
	chunk    chunk
	at       int // the next slot of the chunk
	read     int // how many of those before it were taken, and not skipped
	heldBack []skippedChunk
}

// Cursor returns a cursor at the oldest slot that a stream still has.
func (f *Folder) Cursor(s *Stream) *Cursor { return &Cursor{folder: f, stream: s} }

// Pending returns the slots from here to the end of the chunk, filled or not.
// It returns none at the end of the last chunk.
func (c *Cursor) Pending() []Slot {
	c.refineClock()
	if c.at == len(c.chunk.slots) {
		link := &c.stream.first
		if c.chunk.head != nil {
			link = &c.chunk.head.next
		}
		if id := chunkID(link.Load()); id != 0 {
			c.moveTo(id)
		}
	}
	return c.chunk.slots[c.at:]
}

// StackTop returns an address just above the thread's own stack, or 0 if that is not known. Call it after Pending.
func (c *Cursor) StackTop() uint64 {
	if c.chunk.head == nil {
		return 0
	}
	return uint64(c.chunk.head.stackTop) << 16
}

// OpenCalls takes what a ring has kept of the events that it gave up: the entries of calls that may still have been
// open, and marks of gaps between them. It reports false if there may have been more. Call it before any other method.
func (c *Cursor) OpenCalls() (events []Event, isWhole bool) {
	slots := c.Pending()
	if len(slots) == 0 {
		return nil, false
	}
	head, _ := slots[0].Event()
	if c.folder.Mark(head) != openCalls {
		return nil, false
	}
	c.Take(len(slots))
	count, isCut := head.when>>9, head.when>>8&1 != 0
	if count >= uint64(len(slots)) {
		c.Damaged = true
		return nil, false
	}
	for i := range count {
		e, _ := slots[1+i].Event()
		events = append(events, e)
	}
	return events, !isCut
}

func (c *Cursor) moveTo(id chunkID) {
	f := c.folder
	next, found := f.chunk(id)
	if !found || f.visited[id] {
		c.Damaged = true
		return
	}
	if !f.live {
		f.visited[id] = true
	}
	c.leave(id)
	c.chunk, c.at, c.read = next, 0, 0
	c.Clock = Clock{when: next.head.ticks << 8, ns: f.Since(next.head.ns), rate: uint64(next.head.nsPerTick * (1 << 48))}
	c.refineClock()
}

// leave takes the chunk off its list first, so that the folder stays whole if we are killed.
func (c *Cursor) leave(next chunkID) {
	f := c.folder
	if c.chunk.head == nil {
		return
	}
	if !f.live {
		f.stores[chunkStore+c.chunk.id.class()].release(c.chunk.bytes)
		return
	}
	c.stream.Packed += uint64(c.read)
	c.stream.first.Store(uint32(next))
	if c.read == len(c.chunk.slots) {
		f.handBack(c.chunk)
	} else {
		c.heldBack = append(c.heldBack, skippedChunk{c.chunk, c.read})
		if len(c.heldBack) > mostHeldBack {
			c.handBackOldest()
		}
	}
	c.stream.drained.Add(1)
}

func (c *Cursor) handBackOldest() {
	oldest := c.heldBack[0]
	c.heldBack = c.heldBack[1:]
	c.Late += uint64(max(countFilled(oldest.slots)-oldest.read, 0))
	c.folder.handBack(oldest.chunk)
}

func countFilled(slots []Slot) (filled int) {
	for i := range slots {
		if slots[i].where.Load() != 0 {
			filled++
		}
	}
	return filled
}

// IsFull reports whether every slot of the chunk has been taken.
func (c *Cursor) IsFull() bool { return c.read == len(c.chunk.slots) }

// Take moves past filled slots.
func (c *Cursor) Take(slots int) { c.at, c.read = c.at+slots, c.read+slots }

// Skip moves past a slot that is not filled.
func (c *Cursor) Skip() { c.at++ }

// Backlog counts the chunks after this one, up to a limit. If there is any, all the slots of this one are taken.
func (c *Cursor) Backlog(most int) (count int) {
	for head := c.chunk.head; count < most; count++ {
		next, found := c.folder.chunk(chunkID(head.next.Load()))
		if !found {
			break
		}
		head = next.head
	}
	return count
}

// Close hands back the chunks that are left. The thread must be gone.
func (c *Cursor) Close() {
	c.leave(0)
	for len(c.heldBack) > 0 {
		c.handBackOldest()
	}
}
