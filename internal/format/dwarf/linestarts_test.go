package dwarf

import (
	"bytes"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

func FuzzLineStarts(f *testing.F) {
	f.Add([]byte("\x00\x05\x02\x00\x00\x10\x00\x03\x81\x01\x01\x00\x05\x02\x00"), uint8(4))
	f.Fuzz(func(t *testing.T, section []byte, size uint8) {
		u := &Unit{sections: &Sections{Order: binio.Big}}
		u.AddressSize = size
		for s := range u.LineStarts(section) {
			if !bytes.HasPrefix(section[s.Offset:], []byte{0, size + 1, 2}) || s.Address != binio.Big.Uint(section[s.Offset+3:][:size]) {
				t.Errorf("%+v is not in the section", s)
			}
		}
	})
}
