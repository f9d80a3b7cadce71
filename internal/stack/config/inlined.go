package config

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/names"
	"github.com/innards-dev/innards/internal/symname"
)

// inlined is the functions of the source whose code lies in others, with the lists of calls that are given for them.
type inlined struct {
	ids    map[graph.Written]graph.ID // in index
	index  *names.Index
	within map[graph.ID][]graph.ID // by the function that holds them

	lists    map[graph.ID]setting   // those that are surely meant for them
	mayBeFor map[graph.ID][]setting // those that may be meant for a namesake, and so only add targets
	isUsed   map[*value]bool        // by list
	settled  []graph.ID             // the functions whose own lists closed a site
}

func isOpen(site graph.Site) bool { return site.Rule.IsOpen() }

// findInlined reads the debug information, if some entry has calls.
func (a *applier) findInlined() {
	entries := slices.DeleteFunc(slices.Clone(a.functions), func(entry *value) bool { return entry.get("calls") == nil })
	if len(entries) == 0 || a.graph.Inlining == nil {
		return
	}
	a.inlined = inlined{
		ids: map[graph.Written]graph.ID{}, within: map[graph.ID][]graph.ID{},
		lists: map[graph.ID]setting{}, mayBeFor: map[graph.ID][]setting{}, isUsed: map[*value]bool{},
	}
	// A name with no symbol may be inlined anywhere, even where no indirect call is left of it.
	a.listInlined(slices.ContainsFunc(entries, func(entry *value) bool { return a.withoutClones(entry.name()).own == nil }))
	for _, entry := range entries {
		a.giveToInlined(entry)
	}
}

func (a *applier) listInlined(everywhere bool) {
	in, nodes := &a.inlined, new(graph.Graph)
	for id := range graph.ID(len(a.graph.Functions)) {
		f := &a.graph.Functions[id]
		if !f.Place.InCode || (!everywhere && !slices.ContainsFunc(f.Sites, isOpen)) {
			continue
		}
		for _, w := range a.graph.Inlining.Within(f.Place.Address) {
			if _, isListed := in.ids[w]; !isListed {
				isAda := symname.IsAdaFile(w.File)
				in.ids[w] = nodes.Add(graph.Function{Name: w.Name, Place: graph.Place{File: w.File}, Ada: isAda})
			}
			in.within[id] = append(in.within[id], in.ids[w])
		}
		slices.Sort(in.within[id])
		in.within[id] = slices.Compact(in.within[id])
	}
	in.index = names.New(nodes)
}

// giveToInlined gives an entry's calls to the inlined functions that its name stands for.
func (a *applier) giveToInlined(entry *value) {
	in, name := &a.inlined, entry.name()
	found := a.withoutClones(name)
	list := setting{value: entry.get("calls"), name: name, exact: found.exact || !in.index.IsGlob(name)}
	var sure, unsure []graph.ID
	switch fitting := in.index.All(name); {
	case !list.exact:
		sure = in.index.Glob(name)
	case found.own == nil && len(fitting) == 1:
		sure = fitting
	default:
		unsure = fitting
	}
	for _, owner := range found.own {
		same, alike := a.inlinedCopies(owner)
		sure = append(sure, same...)
		unsure = append(unsure, alike...)
	}
	for _, id := range sure {
		if list.precedence() >= in.lists[id].precedence() {
			in.lists[id] = list
		}
	}
	for _, id := range unsure {
		in.mayBeFor[id] = append(in.mayBeFor[id], list)
	}
	in.isUsed[list.value] = len(sure)+len(unsure) > 0
}

// inlinedCopies returns the inlined function that is an owner's, and those that may be.
func (a *applier) inlinedCopies(owner graph.ID) (same, alike []graph.ID) {
	f := &a.owners.Unfolded.Functions[owner]
	origin, file := symname.Origin(f.Name), a.fileOf(a.owners.Function(owner))
	if id, found := a.inlined.ids[graph.Written{Name: origin, File: file}]; found {
		if symname.IsClone(f.Name) { // which may call less than its origin does
			return nil, []graph.ID{id}
		}
		return []graph.ID{id}, nil
	}
	// GCC describes a static of C++ by its bare name.
	bare := symname.WithoutParameters(symname.Demangle(origin))
	bare = bare[strings.LastIndexByte(bare, ':')+1:]
	if id, found := a.inlined.ids[graph.Written{Name: bare, File: file}]; found {
		return nil, []graph.ID{id}
	}
	return nil, nil
}

// fileOf returns the file that a function was written in, or "" if no debug information describes it.
func (a *applier) fileOf(id graph.ID) string {
	if id == graph.NoFunction || a.graph.Inlining == nil || !a.graph.Functions[id].Place.InCode {
		return ""
	}
	chain := a.graph.Inlining.At(a.graph.Functions[id].Place.Address)
	if chain == nil {
		return ""
	}
	return chain[len(chain)-1].File
}

// inlinedLists returns the lists of all that was inlined into a function. They go to each of its sites,
// since a compiler may merge two calls into one instruction, which it describes as only one of them.
func (a *applier) inlinedLists(id graph.ID) (lists []setting) {
	for _, inner := range a.inlined.within[id] {
		if list, found := a.inlined.lists[inner]; found {
			lists = append(lists, list)
		}
		lists = append(lists, a.inlined.mayBeFor[inner]...)
	}
	return lists
}

// applyInlinedCalls deals with what the entries of the outer functions have left.
func (a *applier) applyInlinedCalls() error {
	for _, entry := range a.functions {
		if list := entry.get("calls"); a.inlined.isUsed[list] { // a wrong name is an error, wherever the list goes
			if _, err := a.targets([]setting{{value: list}}); err != nil {
				return err
			}
		}
	}
	for id := range graph.ID(len(a.graph.Functions)) {
		if err := a.addInlinedTargets(id); err != nil {
			return err
		}
	}
	return a.addCallsOfUncalled()
}

// addInlinedTargets is for a function that has no list of its own. Its sites stay open, even one that is described as written
// in a function with a list: a compiler may have merged that with any other call. But the guess for them may lack those targets.
func (a *applier) addInlinedTargets(id graph.ID) error {
	f, lists := &a.graph.Functions[id], a.inlinedLists(id)
	if lists == nil || !slices.ContainsFunc(f.Sites, isOpen) {
		return nil
	}
	targets, err := a.targets(lists)
	if err != nil {
		return err
	}
	f.AddTargets(targets...)
	a.note(lists[0].value, "calls closes no call in %s, into which %s was inlined, since a compiler may merge calls (give it calls too: [] if it has no others)",
		a.owners.List([]graph.ID{id}), lists[0].name)
	return nil
}
