package ctfwire

import (
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// Names resolves name references. The strings that it returns outlive its inputs.
type Names struct {
	own      string
	external []byte
	copied   string // of external, when first needed: a copy per name could dwarf the file
}

// NewNames takes the CTF's own string table and that of the ELF symbols.
func NewNames(own, external []byte) Names { return Names{own: string(own), external: external} }

// At returns the name that ref stands for, or fails r.
func (n *Names) At(r *binio.Reader, ref uint32) string {
	const external = 1 << 31
	table := n.own
	switch {
	case ref == 0:
		return ""
	case ref&external != 0 && n.external == nil:
		r.Failf("a name is in the ELF string table, which is not at hand")
		return ""
	case ref&external != 0:
		if n.copied == "" {
			n.copied = string(n.external)
		}
		table, ref = n.copied, ref&^external
	}
	if int(ref) < len(table) {
		if name, _, ok := strings.Cut(table[ref:], "\x00"); ok {
			return name
		}
	}
	r.Failf("a name lies outside the string table")
	return ""
}
