package ci

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/stack/owners"
)

// A file of annotations often serves several programs, so a name that fits nothing need not be a mistake. But a
// mistake loses a call or a size, and the bound comes out too low. So such a name is an error where it looks like one:
//
//   - It is a slip away from a function that the files do not name in that role.
//   - It is the source of an edge to a function that is here, and that nothing else calls.
//
// Two names are a slip apart if they share a variant: the name in lower case, less at most one letter. "vendro" and
// "vendor" share "vendo". A table of variants finds such pairs without comparing every name with every other.

type role int

const (
	asTitle role = iota
	asSource
	asTarget
)

// mention is a name in an annotation.
type mention struct {
	file   *File
	offset int
	role   role
	name   string
	target string // of the edge whose source it is
}

type namedAs struct {
	owner graph.ID
	role  role
}

type slipFinder struct {
	index
	named   map[namedAs]bool
	missing []mention
}

const orOptional = `; if the record is for another program, add optional: "yes" to it`

// checkNames returns an error for the first name that seems mistyped. The graph has no annotations yet.
func checkNames(g *graph.Graph, files []*File) error {
	table := owners.New(g)
	x := newIndex(table.Unfolded)
	s := slipFinder{index: x, named: map[namedAs]bool{}}
	isSized, isTarget := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		for _, n := range f.nodes {
			isSized[n.title] = true
			if n.nodeExtras == nil || n.aliases == nil {
				s.lookUp(mention{f, n.offset, asTitle, n.title, ""})
			}
		}
		for _, e := range f.edges {
			isTarget[e.target] = true
			s.lookUp(mention{f, e.offset, asSource, e.source, e.target})
		}
	}
	isAbsentSource := func(name string) bool { return !isTarget[name] && len(x.find(name)) == 0 }
	for _, f := range files {
		for _, e := range f.edges {
			if e.target != placeholder && !isAbsentSource(e.source) {
				s.lookUp(mention{f, e.offset, asTarget, e.target, ""})
			}
		}
	}
	// An edge may bring in an external of its own, which other records then describe.
	s.missing = slices.DeleteFunc(s.missing, func(m mention) bool {
		return m.file.optional[m.offset] || (isTarget[m.name] && (m.role != asTarget || isSized[m.name]))
	})
	if len(s.missing) == 0 {
		return nil
	}
	if err := s.findNearMiss(); err != nil {
		return err
	}
	return s.findLostCaller(g, table)
}

func (s *slipFinder) lookUp(m mention) {
	found := s.find(m.name)
	for _, id := range found {
		s.named[namedAs{id, m.role}] = true
	}
	if len(found) == 0 {
		s.missing = append(s.missing, m)
	}
}

// variants has only the name itself for one so short that any other is near it, or so long that nobody typed it.
func variants(name string) []string {
	const shortest, longest = 4, 200
	name = strings.ToLower(name)
	list := []string{name}
	for i := 0; i < len(name) && len(name) >= shortest && len(name) <= longest; i++ {
		list = append(list, name[:i]+name[i+1:])
	}
	return list
}

func (s *slipFinder) findNearMiss() error {
	type key struct {
		variant string
		role    role
	}
	byVariant, hasLength := map[key]*mention{}, map[int]bool{}
	for i, m := range slices.Backward(s.missing) {
		hasLength[len(m.name)] = true
		for _, variant := range variants(m.name) {
			byVariant[key{variant, m.role}] = &s.missing[i]
		}
	}
	for i := range s.graph.Functions {
		for _, name := range s.spellings(graph.ID(i)) {
			if !hasLength[len(name)-1] && !hasLength[len(name)] && !hasLength[len(name)+1] {
				continue
			}
			for _, variant := range variants(name) {
				for r := asTitle; r <= asTarget; r++ {
					if m := byVariant[key{variant, r}]; m != nil && !s.named[namedAs{graph.ID(i), r}] {
						return m.file.errorf(m.offset, "no function is named %q (did you mean %s?)%s", m.name, name, orOptional)
					}
				}
			}
		}
	}
	return nil
}

func (s *slipFinder) spellings(id graph.ID) []string {
	entry := stemList{names.List{Graph: s.graph}}.Entry(id)
	list := entry.AppendNames(nil)
	if f := &s.graph.Functions[id]; f.Unit != "" {
		list = append(list, f.Unit+":"+f.Name, baseName(f.Unit)+":"+f.Name)
	}
	return list
}

func (s *slipFinder) findLostCaller(g *graph.Graph, table *owners.Table) error {
	isCalled := make([]bool, len(g.Functions))
	for i := range g.Functions {
		for _, call := range g.Functions[i].Calls {
			isCalled[call.To] = true
		}
	}
	isLost := func(owner graph.ID) bool {
		id := table.Function(owner)
		return id != graph.NoFunction && g.Functions[id].Source != graph.External && !isCalled[id] && !s.named[namedAs{owner, asTarget}]
	}
	for _, m := range s.missing {
		if m.role == asSource && slices.ContainsFunc(s.find(m.target), isLost) {
			return m.file.errorf(m.offset, "no function is named %q, and nothing else calls %s%s", m.name, m.target, orOptional)
		}
	}
	return nil
}
