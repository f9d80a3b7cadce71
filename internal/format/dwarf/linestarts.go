package dwarf

import (
	"bytes"
	"iter"
)

// LineStart is what looks like a DW_LNE_set_address, with which each sequence of rows starts.
type LineStart struct {
	Address uint64
	Offset  uint64 // in .debug_line
}

// LineStarts searches .debug_line for addresses of the unit's size and byte order. It runs no
// program, which makes it many times faster than decoding, and so may yield some that are none.
func (u *Unit) LineStarts(section []byte) iter.Seq[LineStart] {
	return func(yield func(LineStart) bool) {
		size := int(u.AddressSize)
		operation := []byte{lineExtended, byte(1 + size), lineSetAddress}
		for at := 0; size <= 8; at += len(operation) {
			skipped := bytes.Index(section[at:], operation)
			at += skipped
			if skipped < 0 || len(section)-at < len(operation)+size {
				return
			}
			operand := section[at+len(operation):]
			if !yield(LineStart{Address: u.sections.Order.Uint(operand[:size]), Offset: uint64(at)}) {
				return
			}
		}
	}
}
