package typeinfo

import (
	"math"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// Narrow changes what no version of CTF can hold, keeping every size and
// offset. Enumerators that need more than 32 bits move to LostValues, and an
// array of 2^32 elements or more becomes an empty struct of its size.
func (info *Info) Narrow() {
	for id, t := range info.Types.All() {
		if t.Kind == ctype.Array && t.Count > math.MaxUint32 {
			size, _ := info.Types.Size(id)
			*t = ctype.Type{Kind: ctype.Struct, Size: size}
		}
		if t.Kind == ctype.Integer {
			t.Ref = ctype.None
		}
		kept := t.Enumerators[:0]
		for _, e := range t.Enumerators {
			if value, fits := ctfwire.EnumeratorValue(e.Value, t.Size); fits && (t.Wide[e.Name] == "" || t.Size <= 8) {
				kept = append(kept, ctype.Enumerator{Name: e.Name, Value: int64(value)})
			} else {
				info.LostValues = append(info.LostValues, e.Name)
			}
		}
		t.Enumerators, t.Wide = slices.Clip(kept), nil
	}
}
