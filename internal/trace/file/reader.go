package file

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// Trace is a trace that is open for reading. It holds the names, and the place
// of each block of events, which stay in the file.
type Trace struct {
	Names
	Measures
	Stacks []*StackRecord // those with calls, by process, thread and number
	Losses []Loss
	Filter Filter
	Pruned []FunctionID // whose later calls were left out; a damaged trace may lack some of these functions

	// Truncated and Damaged say what is missing from the file itself.
	Truncated bool
	Damaged   []Span

	in   io.ReaderAt
	size int64
	timelines
	parameters [][]Parameter
	byID       map[uint64]*StackRecord
}

// Span is a range of bytes in the file.
type Span struct{ Offset, Size int64 }

// StackRecord is what a trace holds of one stack.
type StackRecord struct {
	Stack
	// Deepest is the path on which the most stack was in use, outermost first.
	Deepest []Frame

	clock
	id     uint64
	blocks []blockRef

	isDoubted  bool // all calls are inferred, but for the outermost sureLevels
	sureLevels uint64
}

// blockRef locates the encoded events of a block.
type blockRef struct {
	blockPlace
	Span
}

// Error is a block that cannot be read although its checksum holds.
type Error struct {
	Offset int64
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("block at offset %#x: %v", e.Offset, e.Cause) }

// Read opens a trace, and verifies every block. Damage is not an error: the
// trace then gives what it still holds.
func Read(in io.ReaderAt, size int64) (*Trace, error) {
	t := &Trace{Names: newNames(), Measures: Measures{Modules: []Module{{}}}, Truncated: true, in: in, size: size, byID: map[uint64]*StackRecord{}}
	t.timelines, t.parameters = newTimelines(), [][]Parameter{nil}
	if err := t.checkHead(); err != nil {
		return nil, err
	}
	if err := t.scan(); err != nil {
		return nil, err
	}
	t.forgetMissingNames()
	t.setClocks()
	slices.SortFunc(t.Stacks, func(a, b *StackRecord) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.TID, b.TID),
			cmp.Compare(a.Number, b.Number), cmp.Compare(a.id, b.id))
	})
	return t, nil
}

// Lost returns how many events were not recorded.
func (t *Trace) Lost() (events uint64) {
	for _, loss := range t.Losses {
		events += loss.Events
	}
	return events
}

func (t *Trace) checkHead() error {
	head, err := t.read(nil, Span{0, min(t.size, int64(fileHead))})
	switch {
	case err != nil:
		return err
	case len(head) == 0:
		return errors.New("the file is empty")
	case !bytes.HasPrefix([]byte(magic), head[:min(len(head), len(magic))]):
		return errors.New("not a trace (make one with innards trace record)")
	case len(head) < fileHead:
		return errors.New("the trace is truncated, and holds nothing")
	}
	if found := binary.LittleEndian.Uint32(head[len(magic):]); found == 0 || found > version {
		return fmt.Errorf("the trace has version %d, and this innards reads up to version %d", found, version)
	}
	return nil
}

func (t *Trace) scan() (err error) {
	var block []byte
	for offset := int64(fileHead); offset < t.size && t.Truncated; {
		block, err = t.readBlock(block, offset)
		if err != nil {
			return err
		}
		if len(block) > 0 {
			if err := t.take(block[kindAt], block[blockHead:], offset+int64(blockHead)); err != nil {
				return &Error{offset, err}
			}
			offset += int64(len(block))
			continue
		}
		next, err := t.findMarker(offset + 1)
		if err != nil {
			return err
		}
		if next < t.size {
			t.addDamage(offset, next)
		}
		offset = next
	}
	return nil
}

func (t *Trace) addDamage(from, to int64) {
	if n := len(t.Damaged); n > 0 && t.Damaged[n-1].Offset+t.Damaged[n-1].Size == from {
		t.Damaged[n-1].Size += to - from
	} else {
		t.Damaged = append(t.Damaged, Span{from, to - from})
	}
}

// readBlock returns the block at an offset, or nothing if no sound one is there.
func (t *Trace) readBlock(buffer []byte, offset int64) ([]byte, error) {
	head, err := t.read(buffer, Span{offset, min(int64(blockHead), t.size-offset)})
	if err != nil || len(head) < blockHead || string(head[:checksumAt]) != blockMarker {
		return head[:0], err
	}
	size := int64(blockHead) + int64(binary.LittleEndian.Uint32(head[lengthAt:]))
	if size > t.size-offset {
		return head[:0], nil
	}
	block, err := t.read(head, Span{offset, size})
	if err != nil || binary.LittleEndian.Uint32(block[checksumAt:]) != crc32.ChecksumIEEE(block[lengthAt:]) {
		return block[:0], err
	}
	return block, nil
}

// findMarker returns the offset of the next block marker, or the file's size.
func (t *Trace) findMarker(offset int64) (int64, error) {
	const step = 4 << 10
	buffer := make([]byte, step+len(blockMarker))
	for ; offset < t.size; offset += step {
		window, err := t.read(buffer, Span{offset, min(int64(len(buffer)), t.size-offset)})
		if err != nil {
			return 0, err
		}
		if i := bytes.Index(window, []byte(blockMarker)); i >= 0 {
			return offset + int64(i), nil
		}
	}
	return t.size, nil
}

func (t *Trace) read(buffer []byte, span Span) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(span.Size))[:span.Size]
	n, err := t.in.ReadAt(buffer, span.Offset)
	switch {
	case n == len(buffer):
		return buffer, nil
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file shrank while it was being read")
	}
	return nil, err
}

// take adds a block, whose payload lies at offset. It passes over unknown kinds.
func (t *Trace) take(kind byte, payload []byte, offset int64) error {
	r := &binio.Reader{Data: payload, Section: "payload"}
	switch kind {
	case recordsBlock:
		t.takeRecords(r)
	case eventsBlock:
		t.takeEvents(r, offset)
	case endBlock:
		t.Truncated = false
	}
	return r.Err
}

func (t *Trace) takeEvents(r *binio.Reader, offset int64) {
	place := readPlace(r)
	s := t.stack(place.stack)
	// Each open call took at least one byte of the file to enter.
	if place.floor > place.depth || place.depth > uint64(offset) || place.end < place.start {
		r.Failf("impossible depth or time")
	} else if n := len(s.blocks); n > 0 && place.start < s.blocks[n-1].end {
		r.Failf("time runs backwards")
	}
	if len(s.blocks) == 0 {
		t.Stacks = append(t.Stacks, s)
	}
	s.blocks = append(s.blocks, blockRef{place, Span{offset + int64(r.Pos), int64(r.Len())}})
}

func (t *Trace) stack(id uint64) *StackRecord {
	if t.byID[id] == nil {
		t.byID[id] = &StackRecord{id: id}
	}
	return t.byID[id]
}

// Is reports whether data starts as a trace does, even one whose line ends were converted.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic[:len(magic)-len("\r\n")])) }
