package fromdwarf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// In a class or a namespace, g++ may describe the struct of
//
//	class Window { typedef struct { long offset, length; } Span; void bind(Span *); };
//
// and leave out the typedef. The struct's linkage name, N6Window4SpanE, is then all that
// names it, and the typedef is made again from that.

// unnamedType is a struct, union or enum that has only a linkage name.
type unnamedType struct {
	node        dedup.Ref
	linkageName dedup.Name // perhaps pending; 0 once a typedef is found
}

// restoreTypedefs runs when references are linked, and before names are qualified.
func (b *builder) restoreTypedefs() {
	if len(b.unnamed) == 0 {
		return
	}
	byNode := func(u unnamedType, node dedup.Ref) int { return cmp.Compare(u.node, node) }
	for i := range b.types.Nodes {
		if n := &b.types.Nodes[i]; n.Kind == ctype.Typedef {
			if at, ok := slices.BinarySearchFunc(b.unnamed, n.Ref, byNode); ok {
				b.unnamed[at].linkageName = 0
			}
		}
	}
	for _, u := range b.unnamed {
		if u.linkageName == 0 {
			continue
		}
		name, ok := unqualifiedType(b.set.Text(b.settled(u.linkageName)))
		if !ok {
			continue
		}
		typedef := b.types.Add(dedup.Node{Kind: ctype.Typedef, Name: b.set.Name(name), Ref: u.node})
		if int(u.node) < len(b.nestings) {
			b.place(typedef, nesting{parent: b.nestings[u.node].parent})
		}
	}
}

// unqualifiedType returns the last identifier of a mangled type. It fails
// on "<anon>", which g++ writes for a type that has no linkage.
func unqualifiedType(mangled string) (string, bool) {
	name, ok := strings.CutPrefix(symname.Demangle("_ZTS"+mangled), "typeinfo name for ")
	if at := strings.LastIndex(name, "::"); at >= 0 {
		name = name[at+len("::"):]
	}
	name, _, _ = strings.Cut(name, "[abi:")
	return name, ok && name != "" && !strings.ContainsAny(name, "{}<>() ")
}
