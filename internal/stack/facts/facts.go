// Package facts applies what is known of the C and C++ libraries to a graph: which of
// their cycles and frames are bounded, and where their own pointers lead. The facts are the files
// in data, whose tables are those of the configuration with a reason and conditions.
//
// A fact about recursion covers only the cycle that it names, so one through the program's
// own code stays. A fact about pointers takes the place of a guess, and removes from a set that types gave
// the targets that are there only since their own type is not known.
package facts

import (
	"bytes"
	"embed"
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
)

//go:embed data/*.toml
var data embed.FS

// fact is a table. Its names are link names without a clone's suffix, or patterns of path.Match. They need not match anything.
type fact struct {
	Also []string `toml:"also"` // further functions that it is about
	Why  string   `toml:"why"`

	// These are as in the configuration, but that Through goes with Recursion too.
	Calls      *[]string `toml:"calls"`
	NeverCalls []string  `toml:"never_calls"`
	Through    []string  `toml:"through"`
	Unwinds    bool      `toml:"unwinds"`
	// Grows is the most bytes that alloca adds to the frame.
	Grows int64 `toml:"grows"`
	// Recursion counts the activations with only Through, Hooks and all that Hooks call between them.
	Recursion   int      `toml:"recursion"`
	Recursion64 int      `toml:"recursion_64"` // if it is another with 64-bit pointers
	Hooks       []string `toml:"hooks"`
	// RecursionByClasses limits all its functions together to the graph's ClassDepth.
	RecursionByClasses bool `toml:"recursion_by_classes"`

	shape
}

func read() (all []fact, err error) {
	files, _ := data.ReadDir("data")
	for _, file := range files {
		text, _ := data.ReadFile("data/" + file.Name())
		var tables struct {
			Functions map[string]fact `toml:"functions"`
		}
		if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&tables); err != nil {
			return nil, fmt.Errorf("library facts: %s: %w", file.Name(), err)
		}
		for _, name := range slices.Sorted(maps.Keys(tables.Functions)) {
			f := tables.Functions[name]
			f.Also = append(f.Also, name)
			all = append(all, f)
		}
	}
	return all, nil
}

// Apply changes the graph and the options, to both of which the user's configuration must have been applied.
// It asks for the owners only if a function that it knows has a further name.
func Apply(g *graph.Graph, o *bound.Options, table func() *owners.Table) error {
	if g.PointerSize == 0 {
		return nil
	}
	all, err := read()
	a := applier{library: newLibrary(g, table), options: o}
	for i := range all {
		a.apply(&all[i])
	}
	// A limit on recursion is not relied on if a call that never happens has broken its cycle already.
	slices.SortStableFunc(o.Exclusions, func(a, b bound.Exclusion) int { return min(a.Times, 1) - min(b.Times, 1) })
	return err
}

type applier struct {
	*library
	options *bound.Options
}

func (a *applier) apply(f *fact) {
	subjects := slices.DeleteFunc(a.find(f.Also), func(id graph.ID) bool { return !a.isSubject(f, id) })
	if len(subjects) == 0 || a.find(f.UnlessLinked) != nil || a.isUsed(a.find(f.UnlessUsed), nil) {
		return
	}
	reason := graph.Reason{Kind: graph.Library, Detail: f.Why}
	for _, id := range subjects {
		if f.Calls != nil {
			a.replaceGuesses(&a.graph.Functions[id], *f.Calls, reason)
		}
		if f.Grows > 0 && a.options.DynamicFrame == nil {
			a.graph.Functions[id].TakeAsGrowing(f.Grows, reason)
		}
		if f.Unwinds {
			a.graph.Functions[id].TakeAsUnwinding(reason)
		}
	}
	exclusion := bound.Exclusion{Through: setOf(a.find(f.Through)), Hooks: setOf(a.find(f.Hooks)), Yields: true, Reason: reason}
	if callees := a.find(f.NeverCalls); callees != nil {
		exclusion.From, exclusion.Callees = subjects, setOf(callees)
		a.options.Exclusions = append(a.options.Exclusions, exclusion)
	}
	if f.RecursionByClasses {
		a.limit(exclusion, subjects, max(a.graph.ClassDepth(), 1))
	}
	if f.Recursion > 0 {
		most := f.Recursion
		if a.graph.PointerSize > 4 {
			most = max(most, f.Recursion64)
		}
		for _, id := range subjects { // one instance of a template may call another, so each has its own count
			a.limit(exclusion, []graph.ID{id}, most)
		}
	}
}

// isSubject leaves the shape of a function unread if the fact would say nothing about it, since that may need its debug information.
func (a *applier) isSubject(f *fact, id graph.ID) bool {
	function := &a.graph.Functions[id]
	isAboutCallsAlone := f.Calls != nil && !f.RecursionByClasses && !f.Unwinds
	if isAboutCallsAlone && !slices.ContainsFunc(function.Sites, a.mayBeBlurred) {
		return false
	}
	return function.Source == graph.FromCode && a.hasShape(id, &f.shape) && !a.hasOtherTwin(id, f.Also)
}

// mayBeBlurred reports whether a site has targets that are not sure.
func (a *applier) mayBeBlurred(site graph.Site) bool {
	isUnsure := func(id graph.ID) bool { return !slices.Contains(a.graph.Set(site.Sure), id) }
	isTyped := site.Rule == graph.ByType || site.Rule == graph.ByVTable
	return site.Rule.IsGuess() || (isTyped && slices.ContainsFunc(a.graph.Set(site.Targets), isUnsure))
}

// limit yields to the user's own limit on any of the functions.
func (a *applier) limit(e bound.Exclusion, functions []graph.ID, activations int) {
	if slices.ContainsFunc(functions, func(id graph.ID) bool { return a.options.Recursion[id] > 0 }) {
		return
	}
	if len(functions) > 1 && slices.ContainsFunc(functions, a.isClone) { // one activation may be of a function and its part
		activations *= 2
	}
	e.From, e.Callees, e.Times = functions, setOf(functions), activations-1
	a.options.Exclusions = append(a.options.Exclusions, e)
}

// replaceGuesses keeps any target that surely reaches a call. If none of the names is linked, this is not the library that was meant.
func (a *applier) replaceGuesses(f *graph.Function, names []string, reason graph.Reason) {
	targets := a.find(names)
	if targets == nil && len(names) > 0 {
		return
	}
	for i := range f.Sites {
		site := &f.Sites[i]
		if !a.mayBeBlurred(*site) {
			continue
		}
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(targets, a.graph.Set(site.Sure)))))
		if followed := a.graph.Set(site.Targets); site.Rule.IsFollowed() {
			all = slices.DeleteFunc(all, func(id graph.ID) bool { return !slices.Contains(followed, id) })
			if len(all) == len(followed) {
				continue
			}
		}
		site.Rule, site.Targets, site.Detail = graph.ByLibrary, a.graph.AddSet(all), ""
		if !slices.Contains(f.Reasons, reason) {
			f.Reasons = append(f.Reasons, reason)
		}
	}
}

func setOf(ids []graph.ID) map[graph.ID]bool {
	set := make(map[graph.ID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
