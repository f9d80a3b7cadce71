package raw

import (
	"errors"
	"sync/atomic"
	"unsafe"
)

// A ring is copied while its thread goes on, which is never held up. The thread clears and reuses its oldest chunk, but
// only after it has taken that off its list. So the copy of a chunk is good if the list still starts at or before it
// afterwards. If not, the thread has overtaken us, and its copy starts again.
const mostCopyTries = 200

// ErrOvertaken is for a ring that turned too fast to be copied.
var ErrOvertaken = errors.New("a thread overwrites its ring faster than that can be copied (record with a larger --ring)")

// copiedStore has records of one size in memory.
type copiedStore [][]byte

func (s *copiedStore) bytes(offset, size uint64) []byte {
	if n := offset / size; n < uint64(len(*s)) {
		return (*s)[n]
	}
	return nil
}

func (*copiedStore) release([]byte) {}
func (*copiedStore) close()         {}

// copyOf returns a record as it is now.
func copyOf[T any](record *T) (copied *T, bytes []byte) {
	size := unsafe.Sizeof(*record)
	copied = new(T)
	bytes = unsafe.Slice((*byte)(unsafe.Pointer(copied)), size)
	copy(bytes, unsafe.Slice((*byte)(unsafe.Pointer(record)), size))
	return copied, bytes
}

// Freeze returns a folder with the events that a running recording holds now, and for each stream the time up to which
// it has them. It shares the other records, so it is valid for as long as f is, and is not to be closed.
// If some threads began too late to be in it, their time is that of [LateStreams].
func (f *Folder) Freeze() (frozen *Folder, until map[uint32]uint64, err error) {
	frozen, until = &Folder{stores: f.stores, visited: map[chunkID]bool{}, latest: f.latest}, map[uint32]uint64{}
	start, lacksStream := f.Now(), false
	frozen.control, _ = copyOf(f.control)
	streams := &copiedStore{}
	frozen.stores[streamStore] = streams
	for class := range chunkClasses {
		frozen.stores[chunkStore+class] = &copiedStore{}
	}
	for n := uint32(1); uint64(n) <= frozen.Streams() && f.Stream(n) != nil; n++ {
		c := ringCopy{folder: f}
		if !c.take(f.Stream(n)) {
			return nil, nil, ErrOvertaken
		}
		frozen.link(&c)
		*streams, until[n] = append(*streams, c.streamBytes), c.until
		lacksStream = lacksStream || c.stream.Process.Load() == 0
	}
	if lacksStream || f.Streams() > uint64(len(*streams)) {
		until[LateStreams] = start
	}
	frozen.control.count[streamStore].Store(uint64(len(*streams)))
	return frozen, until, nil
}

// link gives the chunks new numbers, since one that a thread gave up may be in the copy of the next thread too.
func (f *Folder) link(c *ringCopy) {
	link := &c.stream.first
	for _, copied := range c.chunks {
		class := copied.id.class()
		store := f.stores[chunkStore+class].(*copiedStore)
		*store = append(*store, copied.bytes)
		link.Store(uint32(len(*store)<<2 | class))
		link = &copied.head.next
	}
	link.Store(0)
}

// ringCopy is a copy of one stream.
type ringCopy struct {
	folder      *Folder
	stream      *Stream
	streamBytes []byte
	chunks      []chunk
	until       uint64

	spare [chunkClasses][][]byte // from earlier tries, which have paid for their page faults
}

func (c *ringCopy) take(s *Stream) bool {
	for range mostCopyTries {
		if c.try(s) {
			return true
		}
		for _, copied := range c.chunks {
			c.spare[copied.id.class()] = append(c.spare[copied.id.class()], copied.bytes)
		}
		c.chunks = c.chunks[:0]
	}
	return false
}

func (c *ringCopy) try(s *Stream) bool {
	c.until = c.folder.Now()
	isValid, id := s.Process.Load() != 0, chunkID(s.first.Load())
	c.stream, c.streamBytes = copyOf(s)
	if !isValid {
		c.stream.Process.Store(0)
		return true
	}
	if chunkID(s.first.Load()) != id {
		return false
	}
	if calls, isList := c.folder.listOfOpenCalls(id); isList { // which the thread replaces each time it gives up a chunk
		next := chunkID(c.copyChunk(calls).head.next.Load())
		if chunkID(s.first.Load()) != id || atomic.LoadUint64(&s.Overwritten) != c.stream.Overwritten {
			return false
		}
		id = next
	}
	begun := map[chunkID]uint64{} // the ticks of each chunk so far
	for id != 0 {
		live, found := c.folder.chunk(id)
		if _, isLoop := begun[id]; !found || isLoop {
			return false
		}
		c.until = c.folder.Now()
		next, copied := chunkID(live.head.next.Load()), c.copyChunk(live)
		begun[id] = copied.head.ticks
		first := c.folder.oldestEvents(s)
		if ticks, isCopied := begun[first.id]; !isCopied || first.head.ticks != ticks {
			return false
		}
		id = next
	}
	return true
}

func (f *Folder) listOfOpenCalls(id chunkID) (_ chunk, isList bool) {
	c, found := f.chunk(id)
	if !found {
		return c, false
	}
	e, _ := c.slots[0].Event()
	return c, f.Mark(e) == openCalls
}

func (f *Folder) oldestEvents(s *Stream) chunk {
	c, isList := f.listOfOpenCalls(chunkID(s.first.Load()))
	if isList {
		c, _ = f.chunk(chunkID(c.head.next.Load()))
	}
	return c
}

// copyChunk goes backwards, so that no slot that is filled meanwhile is missing from before one that it has.
func (c *ringCopy) copyChunk(live chunk) chunk {
	var bytes []byte
	if spare := &c.spare[live.id.class()]; len(*spare) > 0 {
		bytes, *spare = (*spare)[len(*spare)-1], (*spare)[:len(*spare)-1]
	} else {
		bytes = make([]byte, len(live.bytes))
	}
	copied := chunkIn(live.id, bytes)
	copy(bytes, live.bytes[:unsafe.Sizeof(chunkHead{})])
	// Nothing else sees the copy yet, and an atomic store would take ten times as long.
	events := unsafe.Slice((*Event)(unsafe.Pointer(&copied.slots[0])), len(copied.slots))
	for i := len(events) - 1; i >= 0; i-- {
		events[i], _ = live.slots[i].Event()
	}
	c.chunks = append(c.chunks, copied)
	return copied
}
