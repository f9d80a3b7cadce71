package binio

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"
)

// ErrUnsupported is the cause given for data that may be sound, but is of a form that is not read.
var ErrUnsupported = errors.New("not supported")

// Error is a fault in the data, with its position.
type Error struct {
	Section string
	Offset  uint64 // bytes from the start of Section
	Cause   error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s at offset %#x: %v", e.Section, e.Offset, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an Error for the given position.
func Errorf(section string, offset uint64, format string, args ...any) error {
	return &Error{Section: section, Offset: offset, Cause: fmt.Errorf(format, args...)}
}

// Reader is a position in a section. After the first fault every read gives
// zero and Len is zero, so a parser may check Err once, at the end.
type Reader struct {
	Data    []byte
	Pos     int
	Order   Order
	Section string // for messages
	Err     error
}

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.Data) - r.Pos }

// Failf records a fault at the current position, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.Err == nil {
		r.Err = Errorf(r.Section, uint64(r.Pos), format, args...)
	}
	r.Pos = len(r.Data)
}

// Truncated records that the data ended too early.
func (r *Reader) Truncated() { r.Failf("the data ends too early") }

// Seek moves to an offset from the start of the data.
func (r *Reader) Seek(offset uint64) {
	switch {
	case r.Err != nil:
	case offset > uint64(len(r.Data)):
		r.Err = Errorf(r.Section, offset, "beyond the end (%d bytes)", len(r.Data))
		r.Pos = len(r.Data)
	default:
		r.Pos = int(offset)
	}
}

// Bytes returns the next n bytes without copying them.
func (r *Reader) Bytes(n uint64) []byte {
	if n > uint64(r.Len()) {
		r.Truncated()
		return nil
	}
	start := r.Pos
	r.Pos += int(n)
	return r.Data[start:r.Pos:r.Pos]
}

// Uint reads an unsigned integer of one to eight bytes.
func (r *Reader) Uint(width int) uint64 { return r.Order.Uint(r.Bytes(uint64(width))) }

// Uint8 reads one byte.
func (r *Reader) Uint8() uint8 {
	if r.Pos >= len(r.Data) {
		r.Truncated()
		return 0
	}
	r.Pos++
	return r.Data[r.Pos-1]
}

// Uint16 reads two bytes.
func (r *Reader) Uint16() uint16 { return uint16(r.Uint(2)) }

// Uint32 reads four bytes.
func (r *Reader) Uint32() uint32 {
	if r.Len() < 4 {
		r.Truncated()
		return 0
	}
	r.Pos += 4
	return r.Order.Uint32(r.Data[r.Pos-4:])
}

// Uint64 reads eight bytes.
func (r *Reader) Uint64() uint64 { return r.Uint(8) }

// ULEB reads an unsigned LEB128 number. Bits above the 64th are dropped.
func (r *Reader) ULEB() uint64 {
	// Most are one byte, and nearly all the rest two: this takes both without a branch between them.
	if pos := r.Pos; pos+1 < len(r.Data) {
		if low, high := uint64(r.Data[pos]), uint64(r.Data[pos+1]); low&high < 0x80 {
			more := low >> 7
			r.Pos = pos + 1 + int(more)
			return low&0x7f | high<<7&-more
		}
	}
	var v uint64
	for i, shift := r.Pos, uint(0); i < len(r.Data); i, shift = i+1, shift+7 {
		b := r.Data[i]
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.Pos = i + 1
			return v
		}
	}
	r.Truncated()
	return 0
}

// SLEB reads a signed LEB128 number. Bits above the 64th are dropped.
func (r *Reader) SLEB() int64 {
	start := r.Pos
	v := int64(r.ULEB())
	if unused := 64 - 7*(r.Pos-start); unused > 0 && r.Err == nil {
		v = v << unused >> unused
	}
	return v
}

// CString reads a string that ends in NUL. The result shares the data's memory.
func (r *Reader) CString() string {
	s, ok := StringAt(r.Data, uint64(r.Pos))
	if !ok {
		r.Failf("a string has no end")
		return ""
	}
	r.Pos += len(s) + 1
	return s
}

// StringAt returns the NUL-terminated string at an offset in a string table.
// The result shares the table's memory, and so dies with a mapped file.
func StringAt(table []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(table)) {
		return "", false
	}
	rest := table[offset:]
	n := bytes.IndexByte(rest, 0)
	if n < 0 {
		return "", false
	}
	return unsafe.String(unsafe.SliceData(rest), n), true
}

// Slice returns data[offset:offset+size] if that lies inside data.
func Slice(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}
