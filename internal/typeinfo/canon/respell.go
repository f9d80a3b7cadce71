package canon

import (
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Respell gives a unit that another tool wrote the base types and array indexes
// that reading DWARF gives.
func Respell(names *dedup.Set, u *dedup.Unit, pointerSize int) {
	if pointerSize == 0 { // raw CTF, where the index type is never shown
		pointerSize = 8
	}
	var index dedup.Ref
	for i := range len(u.Nodes) {
		n := u.Nodes[i]
		switch name := names.Text(n.Name); n.Kind {
		case ctype.Integer:
			n.Name = names.Name(usualSpelling(name))
			if n.Detail&uint8(ctype.Bool) != 0 {
				n.Detail = uint8(ctype.Bool)
			}
		case ctype.Float:
			if isQuadName(name) {
				n = Opaque(names, u, name, n.Size, pointerSize)
			}
		case ctype.Function:
			n.Name = 0
		case ctype.Array:
			if index == 0 {
				index = u.Add(ArrayIndex(names, pointerSize))
			}
			n.Index = index
		}
		u.Nodes[i] = n
	}
}
