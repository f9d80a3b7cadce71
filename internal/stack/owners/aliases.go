package owners

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// spellings is the symbols of one owner.
type spellings []graph.Name

func (s spellings) allAre(binding elf.SymBind) bool {
	return !slices.ContainsFunc(s, func(n graph.Name) bool { return n.Binding != binding })
}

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
	groups := t.groupSpellings(namesOf(f))
	isDescribed := slices.ContainsFunc(groups, t.isDefined)
	s := new(sharing)
	var principals []spellings
	for i, group := range groups {
		owner := id
		if i > 0 {
			owner = t.add(id, graph.Function{Name: group[0].Link, Unit: group[0].Unit, Ada: f.Ada})
		}
		node := &t.Unfolded.Functions[owner]
		if node.Unit == "" { // a static's own file says more than that of the code
			node.Place = f.Place
		}
		for _, name := range group[1:] {
			node.Aliases = append(node.Aliases, name.Link)
		}
		if t.isAlias(f, group, isDescribed, isHandler) {
			s.aliases = append(s.aliases, owner)
		} else {
			s.principals, principals = append(s.principals, owner), append(principals, group)
		}
	}
	if len(principals) == 0 { // all are weak, so any may be the one that was written
		s.principals, s.aliases, principals = s.aliases, nil, groups
	}
	s.isFolded = t.mayBeTwins(f, principals)
	t.shared[id] = s
}

// namesOf returns a function's Name first. A name whose binding is not known counts as a static, which is the safe guess.
func namesOf(f *graph.Function) []graph.Name {
	own := graph.Name{Link: f.Name, Unit: f.Unit}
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
			all = append(all, graph.Name{Link: alias, Unit: f.Unit})
		}
	}
	return all
}

func (t *Table) groupSpellings(all []graph.Name) (groups []spellings) {
	type key struct{ name, unit string }
	index := map[key]int{}
	for _, name := range all {
		plain, isDecorated := undecorated(name.Link)
		k := key{name: symname.Demangle(plain)}
		if !isDecorated {
			k.unit = name.Unit
		}
		i, found := index[k]
		// A program may have a __flush of its own beside its flush.
		if !found || (!isMangled(plain) && t.defines(name) && t.isDefined(groups[i])) {
			i, groups = len(groups), append(groups, nil)
			index[k] = i
		}
		groups[i] = append(groups[i], name)
	}
	return groups
}

// undecorated drops what toolchains and C libraries add to make another name for a function.
func undecorated(link string) (plain string, isDecorated bool) {
	plain, _ = symname.CutLocalAlias(symname.Unversioned(link))
	for _, prefix := range [...]string{"__GI_", "__libc_", "_IO_new_", "_IO_", "__new_", "__"} {
		plain = strings.TrimPrefix(plain, prefix)
	}
	return plain, plain != link
}

func isMangled(link string) bool { return symname.Demangle(link) != link }

func (t *Table) defines(name graph.Name) bool {
	_, found := t.build.Definitions[symname.Stem(name.Link)]
	return found
}

func (t *Table) isDefined(group spellings) bool { return slices.ContainsFunc(group, t.defines) }

// isC reports whether an owner's name is as its source has it. Other languages have
// weak functions everywhere, and functions whose addresses need not differ.
func isC(f *graph.Function, group spellings) bool { return !f.Ada && !isMangled(group[0].Link) }

// isAlias reports whether an owner is known to have no body of its own in the source.
func (t *Table) isAlias(f *graph.Function, group spellings, isDescribed, isHandler bool) bool {
	if !isC(f, group) || t.isDefined(group) {
		return false
	}
	// GCC folds only what it compiles together, and never makes a weak function an alias. A linker folds anything.
	if group.allAre(elf.STB_WEAK) {
		return !t.build.LinkerMayFold || isDescribed || isHandler
	}
	return !t.build.LinkerMayFold && isDescribed
}

// mayBeTwins knows that GCC gives each global of C an address of its own.
func (t *Table) mayBeTwins(f *graph.Function, principals []spellings) bool {
	if len(principals) == 1 {
		return false
	}
	return t.build.LinkerMayFold || slices.ContainsFunc(principals, func(group spellings) bool {
		return !isC(f, group) || group.allAre(elf.STB_LOCAL) || t.isDefined(group)
	})
}
