package elffile

import (
	"bytes"
	"iter"

	"github.com/innards-dev/innards/internal/binio"
)

// Note is an entry of a note section or segment. What its Type means is up to its Owner.
type Note struct {
	Owner string
	Type  uint32
	Data  []byte
}

// Notes yields the notes in a section or segment of some alignment. It stops
// quietly at any damage, since any tool may have written the next one.
func Notes(r binio.Reader, align uint64) iter.Seq[Note] {
	if align != 8 {
		align = 4
	}
	return func(yield func(Note) bool) {
		for r := r; r.Len() > 0; {
			ownerSize, size, kind := r.Uint32(), r.Uint32(), r.Uint32()
			owner, _, _ := bytes.Cut(r.Bytes(uint64(ownerSize)), []byte{0})
			r.Seek(binio.AlignUp(uint64(r.Pos), align))
			data := r.Bytes(uint64(size))
			if r.Err != nil || !yield(Note{string(owner), kind, data}) {
				return
			}
			r.Seek(binio.AlignUp(uint64(r.Pos), align))
		}
	}
}
