// Package fingerprint hashes the types of a parent, so that a child can tell its
// own parent from another build that has the same label. The hash is part of
// the stored format; see docs/formats.md.
package fingerprint

import (
	"hash/fnv"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
)

// Of covers the types up to and including last. It does not depend on the CTF
// version, nor on the types that an additive merge puts after those.
func Of(g *ctype.Graph, last ctype.ID) uint64 {
	hash := fnv.New64a()
	var w binio.Writer
	for id, t := range g.All() {
		if id > last {
			break
		}
		w.Data = w.Data[:0]
		w.Uint8(uint8(t.Kind))
		w.CString(t.Name)
		for _, n := range [...]uint64{t.Size, t.Count, uint64(t.Bits), uint64(len(t.Members) + len(t.Enumerators) + len(t.Params))} {
			w.ULEB(n)
		}
		t.Refs(func(ref *ctype.ID) { w.ULEB(uint64(*ref)) })
		for _, m := range t.Members {
			w.CString(m.Name)
			w.ULEB(m.Offset)
		}
		for _, e := range t.Enumerators {
			w.CString(e.Name)
			w.ULEB(uint64(uint32(e.Value)))
		}
		_, _ = hash.Write(w.Data)
	}
	return hash.Sum64()
}
