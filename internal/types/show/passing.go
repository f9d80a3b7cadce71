package show

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// passedOtherwise returns the types that a function may not take as it would a C struct of the same members: classes
// that go by address, and what holds a vector. CTF records neither. So for CTF the file's DWARF is asked, and if that
// does not have a type, and there is C++ in the file, the type may be such a class.
func passedOtherwise(file string, info *typeinfo.Info, o typeinfo.Options) map[*ctype.Type]bool {
	if !info.UsesCTF {
		return cdecl.Holders(info.Types, hasOwnPassing)
	}
	verdicts := map[typeName]bool{}
	if o.Source != typeinfo.CTFSource {
		verdicts = verdictsOfDWARF(file, o.DebugDirs)
	}
	found, hasCXX := cdecl.Holders(info.Types, hasOwnPassing), hasCXX(info.Symbols)
	for name, aggregate := range namedAggregates(info.Types) {
		isOtherwise, known := verdicts[name]
		found[aggregate] = found[aggregate] || isOtherwise || (!known && hasCXX)
	}
	return found
}

func hasOwnPassing(t *ctype.Type) bool { return t.Vector || t.InDoubt || cdecl.IsPassedByAddress(t) }

// typeName is a tag, or the typedef of an anonymous struct or union.
type typeName struct {
	kind ctype.Kind
	text string
}

func verdictsOfDWARF(file string, debugDirs []string) map[typeName]bool {
	verdicts := map[typeName]bool{}
	info, err := typeinfo.Open(file, typeinfo.Options{Source: typeinfo.DWARFSource, DebugDirs: debugDirs})
	if err != nil {
		return verdicts
	}
	found := cdecl.Holders(info.Types, hasOwnPassing)
	for name, aggregate := range namedAggregates(info.Types) {
		verdicts[name] = verdicts[name] || found[aggregate]
	}
	return verdicts
}

func namedAggregates(g *ctype.Graph) iter.Seq2[typeName, *ctype.Type] {
	return func(yield func(typeName, *ctype.Type) bool) {
		for id, t := range g.All() {
			aggregate := g.Type(g.Resolve(id))
			isItsName := t.Name != "" && cdecl.IsAggregate(aggregate) && (aggregate == t || aggregate.Name == "")
			if isItsName && !yield(typeName{t.Kind, t.Name}, aggregate) {
				return
			}
		}
	}
}

// hasCXX goes by the names of sources and of symbols.
func hasCXX(symbols *ctfelf.Symbols) bool {
	isSource := func(file string) bool {
		return slices.Contains([]string{".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".cppm", ".ii", ".mm"}, path.Ext(file))
	}
	isMangled := func(s ctfelf.Symbol) bool { return strings.HasPrefix(s.Name, "_Z") }
	return slices.ContainsFunc(symbols.Files, isSource) || slices.ContainsFunc(symbols.Functions, isMangled) || slices.ContainsFunc(symbols.Objects, isMangled)
}
