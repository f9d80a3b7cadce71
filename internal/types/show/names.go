package show

import (
	"fmt"
	"path"
	"slices"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// entryList is the types and symbols, as symname reads them.
type entryList []entry

func (l entryList) Len() int                  { return len(l) }
func (l entryList) Entry(i int) symname.Entry { return l[i].names() }
func (l entryList) File(int) string           { return "" }

// names returns what asks for e. For a type, that is also its keyword and tag, or any of its enumerators.
func (e entry) names() symname.Entry {
	if e.symbol != "" {
		named := symname.Entry{Name: e.symbol, Unit: e.file, Ada: symname.LooksLikeAda(e.symbol)}
		// As an alias, the bare name finds every version even beside a type of that name.
		if bare := symname.Unversioned(e.symbol); bare != e.symbol {
			named.Aliases = []string{bare}
		}
		return named
	}
	named := symname.Entry{Name: e.Name, IsDemangled: true}
	if e.Name != "" {
		named.Aliases = []string{cdecl.Keyword(e.Type) + " " + e.Name}
	}
	for _, enumerator := range e.Enumerators {
		named.Aliases = append(named.Aliases, enumerator.Name, symname.Unqualified(enumerator.Name))
	}
	return named
}

// notFound returns the error for a name that nothing has, with the nearest that do exist.
func notFound(name string, all []entry) error {
	const mostSuggestions = 3
	var known []string
	for _, e := range all {
		if e.Type == nil {
			continue
		}
		named := e.names()
		known = named.AppendNames(known)
		if e.file != "" {
			known = append(known, path.Base(e.file)+":"+symname.Unversioned(e.symbol))
		}
	}
	slices.Sort(known)
	suggester := symname.NewSuggester(name)
	suggester.Offer(known...)
	suggester.OfferLonger(known...)
	return fmt.Errorf("no type, variable or function is called %q%s",
		name, suggester.Question(mostSuggestions))
}
