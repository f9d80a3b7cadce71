package calls

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// A linker may fold functions whose code is the same, and the hooks are then told one address for all. Which
// twin was meant is known only from the caller's debug information. Otherwise the calls go to "this or that".

// twin is one of the functions of the source that some code stands for.
type twin struct{ name, unit, link string }

const mostTwinsNamed = 3

// twinsAt returns the functions that were folded into the code at an address, or nil.
func (m *Module) twinsAt(address uint64) []twin {
	symbol, found := m.symbolAt(address)
	if !found {
		return nil
	}
	twins, isKnown := m.twins[symbol.Address]
	if !isKnown {
		twins = m.findTwins(symbol.Address)
		m.twins[symbol.Address] = twins
	}
	return twins
}

func (m *Module) findTwins(address uint64) (twins []twin) {
	for _, found := range m.code.Twins(address) {
		name := symname.Source(symname.Origin(found.Link), m.frameAt(address).Ada) + m.variantMark(found.Link, address)
		t := twin{strings.Clone(name), strings.Clone(found.File), strings.Clone(found.Link)}
		if !slices.ContainsFunc(twins, func(other twin) bool { return other.name == t.name && other.unit == t.unit }) {
			twins = append(twins, t)
		}
	}
	if len(twins) < 2 {
		return nil
	}
	slices.SortFunc(twins, func(a, b twin) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.unit, b.unit)) })
	return twins
}

// narrow returns the twins that an entry may be a call of, given where it was reached from.
func (s *Site) narrow(twins []twin, from origin) []twin {
	m, link := from.place.Module, ""
	switch {
	case m == nil || m.code == nil || m.twinsAt(from.place.Address-1) != nil:
	case from.place == s.places.hook:
		link = m.frameAt(from.place.Address - 1).Name
	case from.tail == file.NoTailCall:
		if m.callSites == nil {
			m.callSites = m.program.ReadCallSites()
		}
		link = m.callSites.CalleeBefore(from.place.Address)
		if call, found := s.caller.call(); found && link == "" {
			link = m.importOf(call)
		}
	}
	meant := slices.DeleteFunc(slices.Clone(twins), func(t twin) bool { return !codemap.IsNameOf(link, t.link) })
	if len(meant) == 0 {
		return twins
	}
	return meant
}

// asTwins renames a function, whose debug information is that of just one twin.
func asTwins(f file.Function, twins []twin) file.Function {
	if len(twins) > 1 {
		names := twinNames(twins)
		return file.Function{Name: joinTwins(names), Module: f.Module, Address: f.Address, Twins: strings.Join(names, "\n")}
	}
	if f.Name != twins[0].name {
		f.Name, f.File, f.Line = twins[0].name, twins[0].unit, 0
	}
	return f
}

// twinNames leads a name by its file where another twin has that name too.
func twinNames(twins []twin) (names []string) {
	for i, t := range twins {
		isShared := (i > 0 && twins[i-1].name == t.name) || (i+1 < len(twins) && twins[i+1].name == t.name)
		if isShared && t.unit != "" {
			t.name = path.Base(t.unit) + ":" + t.name
		}
		names = append(names, t.name)
	}
	return names
}

func joinTwins(names []string) string {
	if rest := len(names) - mostTwinsNamed; rest > 1 {
		return fmt.Sprintf("%s or %d more", strings.Join(names[:mostTwinsNamed], " or "), rest)
	}
	return strings.Join(names, " or ")
}
