package show

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// notes is what the remarks on members and enumerators need to know of the file.
type notes struct {
	otherOrder string // the byte order of the types that are reversed
	fromCTF    bool
}

func notesOf(info *typeinfo.Info) notes {
	if info.Target.Order == binio.Big {
		return notes{"little-endian", info.UsesCTF}
	}
	return notes{"big-endian", info.UsesCTF}
}

// unsigned returns what else an enumerator may be, or 0. CTF keeps 32 bits and no
// sign. A small negative number is taken as meant, since every error code is one.
func (n notes) unsigned(enum *ctype.Type, e ctype.Enumerator) uint32 {
	const leastSmall = -1 << 16
	if n.fromCTF && enum.Size == 4 && e.Value < leastSmall {
		return uint32(e.Value)
	}
	return 0
}
