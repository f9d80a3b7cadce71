package tasks

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/symname"
)

// creator is one copy of the code of an rtos.Creator.
type creator struct {
	rtos.Creator
	kernel *rtos.Kernel
	// instance is nil if the arguments are where the calling convention puts them.
	instance *instance
	members  map[string]member // by the Member of its arguments; none for one that the types lack
	// numbers has that of each parameter's first word, if the types have the prototype.
	numbers []int
}

// linkNames returns those of a function, without versions.
func linkNames(f *graph.Function) []string {
	all := append([]string{f.Name}, f.Aliases...)
	for i, name := range all {
		all[i] = symname.Unversioned(name)
	}
	return all
}

func (f *finder) functionNamed(name string) graph.ID {
	if name == "" {
		return graph.NoFunction
	}
	return graph.ID(slices.IndexFunc(f.Graph.Functions, func(function graph.Function) bool {
		return slices.ContainsFunc(linkNames(&function), func(link string) bool { return symname.Unrenamed(link) == name })
	}))
}

// findCreators reports whether the program has any kernel.
func (f *finder) findCreators() bool {
	byName, copies := map[string]*creator{}, map[graph.ID]*creator{}
	for _, kernel := range append(rtos.Kernels(), rtos.Kernel{Name: rtos.User, Creators: f.Creators}) {
		for _, c := range kernel.Creators {
			byName[c.Function] = &creator{Creator: c, kernel: &kernel}
		}
		if (kernel.Name == rtos.User && f.Creators != nil) || slices.ContainsFunc(kernel.Marks, f.Symbols.Defines) {
			f.kernels = append(f.kernels, &kernel)
		}
	}
	hasKernel := len(f.kernels) > 0 && f.kernels[0].Name != rtos.User
	for id := range f.Graph.Functions {
		function := &f.Graph.Functions[id]
		for i := -1; i < len(function.Aliases); i++ {
			link := function.Name
			if i >= 0 {
				link = function.Aliases[i]
			}
			if c := byName[symname.Stem(symname.Unversioned(link))]; c != nil && f.isGenuine(c, function, hasKernel) {
				copies[graph.ID(id)] = c
			}
		}
	}
	f.findUsersCreators(byName, copies)
	if len(copies) == 0 && f.kernels == nil {
		return false
	}
	f.creators, f.inlined = map[graph.ID]*creator{}, map[site]*creator{}
	f.placeArguments(byName, copies)
	for id := range f.creators {
		f.ReadsAll(id)
	}
	return true
}

// isGenuine is false for a namesake of a creator. One that is a layer on another kernel is run like any wrapper, down to
// the creator of that, since the task starts in a function of the layer.
func (f *finder) isGenuine(c *creator, function *graph.Function, hasKernel bool) bool {
	if function.Source != graph.External && (c.IfImported || (c.Companion != "" && !f.Symbols.Defines(c.Companion))) {
		return false
	}
	// On Linux it is the other way round: a kernel's simulator runs on POSIX threads.
	isLayer := hasKernel && !slices.Contains(f.kernels, c.kernel) && (c.kernel.Marks != nil || (c.kernel.Name == rtos.POSIX && !f.isOnLinux()))
	return !isLayer || c.IsBare || c.kernel.Name == rtos.User
}

// findUsersCreators looks their names up as the rest of the configuration does.
func (f *finder) findUsersCreators(byName map[string]*creator, copies map[graph.ID]*creator) {
	if f.Creators == nil {
		return
	}
	index := names.New(f.Graph)
	for _, described := range f.Creators {
		own, clones := index.WithClones(described.Function)
		if own == nil && clones == nil && symname.HasWildcards(described.Function) {
			own, clones = index.GlobWithClones(described.Function)
		}
		c := byName[described.Function]
		if own == nil {
			f.readPrototype(c, graph.NoFunction)
		}
		// Each function that the name stands for has types of its own, which its clones share.
		typed := map[string]*creator{}
		for _, id := range own {
			copies[id] = &creator{Creator: c.Creator, kernel: c.kernel}
			f.readPrototype(copies[id], id)
			origin := symname.Origin(f.Graph.Functions[id].Name)
			if first := typed[origin]; first == nil {
				typed[origin] = copies[id]
			} else if !maps.Equal(first.members, copies[id].members) || !slices.Equal(first.numbers, copies[id].numbers) {
				typed[origin] = c
			}
		}
		for _, id := range clones {
			origin := symname.Origin(f.Graph.Functions[id].Name)
			typed[origin] = cmp.Or(typed[origin], c)
			copies[id] = typed[origin]
		}
		if len(own) == 1 {
			byName[described.Function] = copies[own[0]]
		}
		maps.Copy(byName, typed)
	}
}

// keepsConvention is false for a clone, and for a static that LLVM may have changed, since it keeps the name.
func (f *finder) keepsConvention(id graph.ID) bool {
	function := &f.Graph.Functions[id]
	if function.Source == graph.External {
		return true
	}
	if name := symname.Unversioned(function.Name); symname.Unrenamed(name) != symname.Stem(name) {
		return false
	}
	for _, s := range f.Symbols.Functions().At(function.Place.Address) {
		if s.Bind() != elf.STB_LOCAL {
			return true
		}
	}
	return f.Program.IsAllGNU()
}

// placeArguments decides how each copy is read. One whose arguments cannot be found is left to be run like a wrapper,
// if it leads to another, and otherwise creates a task of which nothing is known.
func (f *finder) placeArguments(byName map[string]*creator, copies map[graph.ID]*creator) {
	var instances []*instance
	isChanged := func(id graph.ID) bool { return !f.keepsConvention(id) && copies[id].kernel.Name != rtos.POSIX }
	if f.kernels != nil || slices.ContainsFunc(sortedKeys(copies), isChanged) {
		instances = f.readInstances(byName)
	}
	for id, c := range copies {
		if c.IsInternal || (c.kernel.Name == rtos.POSIX && !symname.IsClone(f.Graph.Functions[id].Name)) || f.keepsConvention(id) {
			f.creators[id] = c
			continue
		}
		own := *c
		if i := slices.IndexFunc(instances, func(in *instance) bool { return in.function == id && !in.isInlined }); i >= 0 {
			own.instance = instances[i]
		} else {
			own.instance = &instance{}
		}
		if (own.instance.has(c.Entry) && own.instance.has(c.Size)) || !f.leadsTo(id, copies, nil) {
			f.creators[id] = &own
		}
	}
	for _, in := range instances {
		if in.isInlined && f.creators[in.function] == nil && !f.hidesInside(in) {
			own := *in.of
			own.instance = in
			f.inlined[site{in.function, in.start}] = &own
		}
	}
}

// leadsTo reports whether a function calls one of some creators, within a part of its code if that is given.
func (f *finder) leadsTo(id graph.ID, creators map[graph.ID]*creator, within *instance) bool {
	return slices.ContainsFunc(f.Graph.Functions[id].Calls, func(call graph.Call) bool {
		c := creators[call.To]
		if c == nil || c.OnlyNames || c.IsInternal || call.To == id {
			return false
		}
		return within == nil || (within.holds(call.At.Address) && (c.Size.Number != 0 || !within.has(within.of.Entry)))
	})
}

// hidesInside reports whether an inlined creator leaves the work to a function that tells as much, or
// to one that has the entry where DWARF has lost it.
func (f *finder) hidesInside(in *instance) bool { return f.leadsTo(in.function, f.creators, in) }

// isPartOfInlined reports whether a call is made by a creator that was inlined.
func (f *finder) isPartOfInlined(s site) bool {
	for at, c := range f.inlined {
		if at.function == s.function && c.instance.holds(s.at) && !c.OnlyNames {
			return true
		}
	}
	return false
}
