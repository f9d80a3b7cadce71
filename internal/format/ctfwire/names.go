package ctfwire

import (
	"strings"

	"github.com/innards-dev/innards/internal/format/binio"
)

// Names resolves name references. The strings that it returns outlive its inputs.
type Names struct {
	own      string
	external []byte
}

// NewNames takes the CTF's own string table and that of the ELF symbols.
func NewNames(own, external []byte) Names { return Names{string(own), external} }

// At returns the name that ref stands for, or fails r.
func (n *Names) At(r *binio.Reader, ref uint32) string {
	const external = 1 << 31
	switch {
	case ref == 0:
		return ""
	case ref&external != 0 && n.external == nil:
		r.Failf("a name is in the ELF string table, which is not at hand")
		return ""
	case ref&external != 0:
		if name, ok := binio.StringAt(n.external, uint64(ref&^external)); ok {
			return strings.Clone(name)
		}
	case int(ref) < len(n.own):
		if name, _, ok := strings.Cut(n.own[ref:], "\x00"); ok {
			return name
		}
	}
	r.Failf("a name lies outside the string table")
	return ""
}
