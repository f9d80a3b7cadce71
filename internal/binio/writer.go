package binio

import "encoding/binary"

// Writer builds a byte slice.
type Writer struct {
	Data  []byte
	Order Order
}

// Uint appends the low width bytes of v.
func (w *Writer) Uint(width int, v uint64) {
	w.Data = binary.LittleEndian.AppendUint64(w.Data, v)
	w.Data = w.Data[:len(w.Data)-8+width]
	if w.Order == Big {
		Big.Put(w.Data[len(w.Data)-width:], v)
	}
}

// Uint8 appends one byte.
func (w *Writer) Uint8(v uint8) { w.Data = append(w.Data, v) }

// Uint16 appends two bytes.
func (w *Writer) Uint16(v uint16) { w.Uint(2, uint64(v)) }

// Uint32 appends four bytes.
func (w *Writer) Uint32(v uint32) { w.Uint(4, uint64(v)) }

// Uint64 appends eight bytes.
func (w *Writer) Uint64(v uint64) { w.Uint(8, v) }

// ULEB appends an unsigned LEB128 number.
func (w *Writer) ULEB(v uint64) { w.Data = binary.AppendUvarint(w.Data, v) }

// SLEB appends a signed LEB128 number.
func (w *Writer) SLEB(v int64) {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		w.Data = append(w.Data, byte(v)|0x80)
	}
	w.Data = append(w.Data, byte(v)&0x7f)
}

// CString appends s and a NUL.
func (w *Writer) CString(s string) { w.Data = append(append(w.Data, s...), 0) }

// Align appends zeros up to a multiple of n.
func (w *Writer) Align(n int) {
	for len(w.Data)%n != 0 {
		w.Data = append(w.Data, 0)
	}
}

// AlignUp rounds v up to a multiple of n. An n of zero means no alignment.
func AlignUp(v, n uint64) uint64 {
	if n <= 1 {
		return v
	}
	return v + (n-v%n)%n
}
