package gnuctf

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
)

// matchEach finds each symbol's type by its name, and then gives an alias, which
// gcc leaves out, the type of the one symbol that has its place and size.
func matchEach[T any](file *elffile.File, symbols []ctfelf.Symbol, types []T, byName func(*ctfelf.Symbol, string) (T, bool)) {
	type place struct{ address, size uint64 }
	bareName := func(s *ctfelf.Symbol) string { return symname.Unversioned(s.Name) }
	namesakes := map[string]int{}
	globals := map[string]int{}
	for i := range symbols {
		namesakes[bareName(&symbols[i])]++
		if !symbols[i].Local() {
			globals[bareName(&symbols[i])]++
		}
	}
	isLinked := file.Type != elf.ET_REL
	owners := map[place][]int{}
	var untyped []int
	for i := range symbols {
		s, known := &symbols[i], false
		name := bareName(s)
		// Of several versions of a name, any or none may be what the source calls so.
		if namesakes[name] == 1 || (isLinked && !s.Local() && globals[name] == 1) {
			types[i], known = byName(s, name)
		}
		if address, placed := file.Address(&s.Symbol); placed && known {
			owners[place{address, s.Size}] = append(owners[place{address, s.Size}], i)
		} else if placed && !strings.Contains(name, ".") && (!isLinked || !s.Local()) { // ld drops the types of statics, which may be twins
			untyped = append(untyped, i)
		}
	}
	// GNU ld folds nothing. So if sizes differ at one address, it was told to point a symbol at another's definition.
	sizes := map[uint64]int{}
	for at := range owners {
		if at.size > 0 {
			sizes[at.address]++
		}
	}
	for at, owner := range owners {
		for _, i := range owner {
			if isLinked && at.size > 0 && sizes[at.address] > 1 {
				types[i] = *new(T)
			}
		}
	}
	for _, i := range untyped {
		address, _ := file.Address(&symbols[i].Symbol)
		if owner := owners[place{address, symbols[i].Size}]; len(owner) == 1 {
			types[i] = types[owner[0]]
		}
	}
}

// areAlike reports whether two types differ at most in typedefs and qualifiers, as a declaration and its definition may.
func areAlike(g *ctype.Graph, a, b *ctype.Type) bool {
	budget := 1000
	var alike func(a, b *ctype.Type) bool
	alikeIDs := func(a, b ctype.ID) bool { return alike(g.Type(g.Resolve(a)), g.Type(g.Resolve(b))) }
	alike = func(a, b *ctype.Type) bool {
		budget--
		if a == b || a == nil || b == nil || budget < 0 {
			return a == b
		}
		return a.Kind == b.Kind && !a.Kind.IsTagged() && a.Name == b.Name && a.Count == b.Count && a.Variadic == b.Variadic &&
			alikeIDs(a.Ref, b.Ref) && slices.EqualFunc(a.Params, b.Params, alikeIDs)
	}
	return alike(a, b)
}
