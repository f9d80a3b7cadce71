package owners

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// addNamesakes adds the further owners at each function's address.
func (t *Table) addNamesakes() {
	handlers := t.handlers()
	for id := range graph.ID(len(t.graph.Functions)) {
		if f := &t.graph.Functions[id]; len(f.Aliases) > 0 || len(f.Names) > 1 {
			t.addOwnersOf(id, slices.Contains(handlers, id))
		}
	}
}

func (t *Table) addOwnersOf(id graph.ID, isHandler bool) {
	f := &t.graph.Functions[id]
	found, isFolded := t.build.Classify(program.SharedCode{Names: namesOf(f), IsAda: f.Ada, IsHandler: isHandler})
	s := &sharing{isFolded: isFolded}
	for i, o := range found {
		owner := id
		if i > 0 {
			owner = t.add(id, graph.Function{Name: o.Names[0].Link, Unit: o.Names[0].Unit, Ada: f.Ada})
		}
		node := &t.Unfolded.Functions[owner]
		if node.Unit == "" { // a static's own file says more than that of the code
			node.Place = f.Place
		}
		for _, name := range o.Names[1:] {
			node.Aliases = append(node.Aliases, name.Link)
		}
		if o.IsAlias {
			s.aliases = append(s.aliases, owner)
		} else {
			s.principals = append(s.principals, owner)
		}
	}
	t.shared[id] = s
}

// namesOf returns a function's Name first. A name whose binding is not known counts as a static, which is the safe guess.
func namesOf(f *graph.Function) []program.Name {
	own := program.Name{Link: f.Name, Unit: f.Unit}
	if f.Unit == "" {
		own.Binding = elf.STB_GLOBAL
	}
	all := slices.Clone(f.Names)
	if len(all) == 0 || all[0].Link != f.Name {
		all = slices.Insert(all, 0, own)
	}
	listed := make(map[string]bool, len(all))
	for _, name := range all {
		listed[name.Link] = true
	}
	for _, alias := range f.Aliases {
		if !listed[alias] {
			all = append(all, program.Name{Link: alias, Unit: f.Unit})
		}
	}
	return all
}
