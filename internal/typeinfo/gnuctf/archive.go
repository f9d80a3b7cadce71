package gnuctf

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// GNU ld writes an archive when types conflict: a shared parent, and a child
// for each source file that differs from it. It is always little-endian.

type member struct {
	name string
	data []byte
}

func archiveMembers(data []byte) ([]member, error) {
	r := binio.Reader{Data: data, Section: "archive"}
	r.Seek(16) // past the magic number and the data model
	count, names, dicts := r.Uint64(), r.Uint64(), r.Uint64()
	if count == 0 || count > uint64(r.Len()/16) {
		r.Failf("%d members cannot be right", count)
	}
	var members []member
	var total, end uint64
	for ; count > 0 && r.Err == nil; count-- {
		nameAt, dictAt := r.Uint64(), r.Uint64()
		inner := binio.Reader{Data: data, Section: r.Section}
		inner.Seek(names + nameAt)
		m := member{name: strings.Clone(inner.CString())}
		end = max(end, uint64(inner.Pos))
		inner.Seek(dicts + dictAt)
		m.data = inner.Bytes(inner.Uint64() - 8) // the length counts itself
		end = max(end, uint64(inner.Pos))
		total += uint64(len(m.data) + len(m.name))
		if inner.Err != nil {
			return nil, inner.Err
		} else if total > uint64(len(data)) {
			r.Failf("members overlap")
		}
		if m.name == sharedMember {
			members = slices.Insert(members, 0, m)
		} else {
			members = append(members, m)
		}
	}
	if r.Err == nil && followedByAnother(data[end:]) {
		return nil, ctfwire.ErrConcatenated
	}
	return members, r.Err
}

// followedByAnother looks past the padding between two sections that a linker joined.
func followedByAnother(rest []byte) bool {
	for len(rest) > 0 && rest[0] == 0 {
		rest = rest[1:]
	}
	return Is(rest)
}
