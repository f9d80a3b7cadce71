package show

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// inferPointerSize makes up for raw CTF, which does not record it. On ELF
// targets a pointer is as wide as a long.
func inferPointerSize(g *ctype.Graph) (size int, certain bool) {
	matters := false
	for ; g != nil; g = g.Parent() {
		for _, t := range g.All() {
			isLong := t.Kind == ctype.Integer && strings.Count(t.Name, "long") == 1 && !strings.Contains(t.Name, ":")
			if isLong && (t.Size == 4 || t.Size == 8) && uint64(t.Bits) == 8*t.Size {
				return int(t.Size), true
			}
			matters = matters || t.Kind == ctype.Pointer
		}
	}
	return 8, !matters
}

// withPointerSize returns a copy of a graph and its parent.
func withPointerSize(g *ctype.Graph, size int) (*ctype.Graph, error) {
	fill := func(to, from *ctype.Graph) *ctype.Graph {
		for _, t := range from.All() {
			to.Add(*t)
		}
		return to
	}
	if g.Parent() == nil {
		return fill(ctype.New(size), g), nil
	}
	child := fill(ctype.NewChild(size), g)
	return child, child.SetParent(fill(ctype.New(size), g.Parent()))
}
