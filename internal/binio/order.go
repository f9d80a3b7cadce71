// Package binio reads and writes the integers and strings that binary formats
// are made of, in the target's byte order and never past the end of the data.
package binio

import "encoding/binary"

// Order is a byte order. It is not an interface, so that its methods inline.
type Order uint8

// The byte orders.
const (
	Little Order = iota
	Big
)

func (o Order) String() string {
	if o == Big {
		return "big-endian"
	}
	return "little-endian"
}

// Uint16 decodes the first two bytes of b.
func (o Order) Uint16(b []byte) uint16 {
	if o == Big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

// Uint32 decodes the first four bytes of b.
func (o Order) Uint32(b []byte) uint32 {
	if o == Big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// Uint64 decodes the first eight bytes of b.
func (o Order) Uint64(b []byte) uint64 {
	if o == Big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

// Uint decodes all of b, which is at most eight bytes long.
func (o Order) Uint(b []byte) uint64 {
	switch len(b) {
	case 4:
		return uint64(o.Uint32(b))
	case 8:
		return o.Uint64(b)
	}
	var v uint64
	for i := range b {
		if o == Big {
			v = v<<8 | uint64(b[i])
		} else {
			v |= uint64(b[i]) << (8 * i)
		}
	}
	return v
}

// Put fills b, which is at most eight bytes long, with the low bytes of v.
func (o Order) Put(b []byte, v uint64) {
	switch {
	case o == Little && len(b) == 4:
		binary.LittleEndian.PutUint32(b, uint32(v))
	case o == Little && len(b) == 8:
		binary.LittleEndian.PutUint64(b, v)
	case o == Little:
		for i := range b {
			b[i] = byte(v >> (8 * i))
		}
	default:
		for i := range b {
			b[len(b)-1-i] = byte(v >> (8 * i))
		}
	}
}
