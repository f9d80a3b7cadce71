// Package ctfwire is the outer layer of Sun CTF: the header, the compression
// and the widths that differ between versions. Package ctf gives the parts
// their meaning; a dump needs this layer as well.
package ctfwire

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// Fixed values of the header.
const (
	Magic          = 0xcff1
	HeaderSize     = 36
	FlagCompressed = 1
)

// The record that may follow a raw child. Package ctfelf gives it its meaning.
const (
	ParentSealMagic = "PAR1"
	SealSize        = 20
)

// The faults that callers tell apart.
var (
	ErrNotCTF       = errors.New("not CTF data")
	ErrConcatenated = errors.New("the linker joined the CTF of several objects end to end (merge them with `innards ctf merge -o LINKED OBJ...`)")
)

// Header is the first 36 bytes. Offsets count from its end, after inflating.
type Header struct {
	Order                   binio.Order
	Version, Flags          uint8
	ParentLabel, ParentName uint32 // name references
	LabelOffset             uint32
	ObjectOffset            uint32
	FunctionOffset          uint32
	TypeOffset              uint32
	StringOffset            uint32
	StringLength            uint32
}

func (h *Header) words() []*uint32 {
	return []*uint32{
		&h.ParentLabel, &h.ParentName, &h.LabelOffset, &h.ObjectOffset,
		&h.FunctionOffset, &h.TypeOffset, &h.StringOffset, &h.StringLength,
	}
}

// Container is a header and the inflated bytes that follow it.
type Container struct {
	Header
	Body []byte
}

// Strings returns the string table.
func (c *Container) Strings() []byte { return c.Body[c.StringOffset:] }

// OrderOf returns the byte order in which data starts with the given magic number.
func OrderOf(data []byte, magic uint16) (binio.Order, bool) {
	for _, order := range []binio.Order{binio.Little, binio.Big} {
		if len(data) >= 2 && order.Uint16(data) == magic {
			return order, true
		}
	}
	return binio.Little, false
}

// Unpack checks the header and inflates the body, which may share data's memory.
func Unpack(data []byte) (*Container, error) {
	c, rest, err := UnpackFirst(data)
	if rest != nil {
		return nil, ErrConcatenated
	}
	return c, err
}

// UnpackFirst is Unpack for what a linker may have joined. It also returns the next CTF and all after it, or nil.
func UnpackFirst(data []byte) (*Container, []byte, error) {
	order, ok := OrderOf(data, Magic)
	if !ok {
		return nil, nil, ErrNotCTF
	}
	r := binio.Reader{Data: data, Pos: 2, Order: order}
	c := &Container{Header: Header{Order: order, Version: r.Uint8(), Flags: r.Uint8()}}
	for _, word := range c.words() {
		*word = r.Uint32()
	}
	switch {
	case r.Err != nil:
		return nil, nil, errors.New("the CTF header is truncated")
	case c.Version != 2 && c.Version != 3:
		return nil, nil, fmt.Errorf("CTF version %d is not 2 or 3", c.Version)
	case c.Flags&^FlagCompressed != 0:
		return nil, nil, fmt.Errorf("the CTF header has unknown flags %#02x", c.Flags)
	case c.LabelOffset > c.ObjectOffset || c.ObjectOffset > c.FunctionOffset ||
		c.FunctionOffset > c.TypeOffset || c.TypeOffset > c.StringOffset:
		return nil, nil, errors.New("the CTF header is damaged: its parts are out of order")
	}
	body, rest, err := ReadBody(data[HeaderSize:], uint64(c.StringOffset)+uint64(c.StringLength), c.Flags&FlagCompressed != 0)
	if err != nil {
		return nil, nil, err
	}
	if len(rest) >= SealSize && bytes.HasPrefix(rest, []byte(ParentSealMagic)) {
		rest = rest[SealSize:]
	}
	c.Body, rest = body, bytes.TrimLeft(rest, "\x00")
	if _, another := OrderOf(rest, Magic); !another {
		rest = nil
	}
	return c, rest, nil
}

// ReadBody returns the size bytes that follow a header, and what follows those.
func ReadBody(stored []byte, size uint64, compressed bool) (body, rest []byte, err error) {
	if compressed {
		body, rest, err = inflate.Zlib(stored, size)
		if err != nil {
			return nil, nil, fmt.Errorf("CTF: %w", err)
		}
		return body, rest, nil
	}
	if size > uint64(len(stored)) {
		return nil, nil, fmt.Errorf("the CTF is truncated: its header promises %d bytes, and %d follow", size, len(stored))
	}
	return stored[:size:size], stored[size:], nil
}

// Pack returns the header and the body, compressed if the header says so.
func (c *Container) Pack() []byte {
	w := binio.Writer{Order: c.Order, Data: make([]byte, 0, HeaderSize+8+len(c.Body))}
	w.Uint16(Magic)
	w.Uint8(c.Version)
	w.Uint8(c.Flags)
	for _, word := range c.words() {
		w.Uint32(*word)
	}
	if c.Flags&FlagCompressed == 0 {
		return append(w.Data, c.Body...)
	}
	return inflate.AppendZlib(w.Data, c.Body)
}
