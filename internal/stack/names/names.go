// Package names finds the functions of a graph by the names that people type, and spells them for people to read.
package names

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// Source returns a function's name as the programmer wrote it.
func Source(f *graph.Function) string {
	if f.Label != "" {
		return f.Label
	}
	return demangled(f, f.Name)
}

func demangled(f *graph.Function, symbol string) string {
	if f.Ada {
		return symname.DemangleAda(symbol)
	}
	return symname.Demangle(symbol)
}

// Index looks names up in a graph. Its tables are built when they are first needed.
type Index struct {
	// IgnoreCase makes case matter in no name. In Ada's it never does.
	IgnoreCase bool

	graph    *graph.Graph
	byLink   map[string][]graph.ID
	bySource map[string][]graph.ID // in lower case

	byFile     map[string][]graph.ID // by base name
	substrings *substrings
	cloneIndex *cloneIndex
}

// New returns an index of g, whose names must not change while it is in use.
func New(g *graph.Graph) *Index { return &Index{graph: g} }

// appendSourceNames appends the label and the demangled names, with and without their parameters.
func appendSourceNames(names []string, f *graph.Function) []string {
	add := func(name string) {
		if name != "" && name != f.Name {
			names = append(names, name)
			if symname.WithoutParameters(name) != name {
				names = append(names, symname.WithoutParameters(name))
			}
		}
	}
	add(f.Label)
	var buffer [4]string
	for _, link := range appendLinkNames(buffer[:0], f) {
		add(demangled(f, link))
	}
	return names
}

// appendLinkNames appends a function's symbols, and what they were called before any renaming.
func appendLinkNames(names []string, f *graph.Function) []string {
	start := len(names)
	names = append(append(names, f.Name), f.Aliases...)
	for _, link := range names[start:] {
		if plain := symname.Unrenamed(link); plain != link {
			names = append(names, plain)
		}
	}
	return names
}

func appendAllNames(names []string, f *graph.Function) []string {
	return appendSourceNames(appendLinkNames(names, f), f)
}

func (x *Index) table(keys func([]string, *graph.Function) []string) map[string][]graph.ID {
	table := make(map[string][]graph.ID, len(x.graph.Functions))
	alone := make([]graph.ID, len(x.graph.Functions)) // most lists hold one function, and share this
	var scratch []string
	for i := range x.graph.Functions {
		alone[i] = graph.ID(i)
		scratch = keys(scratch[:0], &x.graph.Functions[i])
		for _, key := range scratch {
			if ids := table[key]; len(ids) == 0 {
				table[key] = alone[i : i+1 : i+1]
			} else if ids[len(ids)-1] != graph.ID(i) {
				table[key] = append(ids, graph.ID(i))
			}
		}
	}
	return table
}

func (x *Index) linked(name string) []graph.ID {
	if x.byLink == nil {
		x.byLink = x.table(appendLinkNames)
	}
	return x.byLink[name]
}

// called returns the functions of that link name, or failing those, of that source name.
func (x *Index) called(name string) []graph.ID {
	if ids := x.linked(name); ids != nil {
		return ids
	}
	if x.bySource == nil {
		x.bySource = x.table(func(keys []string, f *graph.Function) []string {
			keys = appendAllNames(keys, f)
			for i := range keys {
				keys[i] = strings.ToLower(keys[i])
			}
			return keys
		})
	}
	return x.keep(x.bySource[strings.ToLower(name)], func(f *graph.Function) bool {
		return x.IgnoreCase || f.Ada || slices.Contains(appendSourceNames(nil, f), name)
	})
}

func (x *Index) keep(ids []graph.ID, wanted func(*graph.Function) bool) (kept []graph.ID) {
	for _, id := range ids {
		if wanted(&x.graph.Functions[id]) {
			kept = append(kept, id)
		}
	}
	return kept
}

// All returns every function that a name fits. It is a link name, an alias, or a name
// from the source, which a static that was renamed still answers to. "file.c:name" and "name#2" choose among namesakes.
func (x *Index) All(name string) []graph.ID {
	if ids := x.called(name); ids != nil {
		return ids
	}
	if i := strings.LastIndexByte(name, '#'); i >= 0 {
		if n, err := strconv.Atoi(name[i+1:]); err == nil && n >= 1 && n <= len(x.linked(name[:i])) {
			return x.linked(name[:i])[n-1 : n]
		}
	}
	return x.inNamedFile(name)
}

// crowd is the number of namesakes above which they are not looked at one by one.
const crowd = 64

// inNamedFile returns the functions that "file.c:name" fits.
func (x *Index) inNamedFile(name string) []graph.ID {
	file, bare, found := cutFile(name)
	if !found {
		return nil
	}
	ids := x.called(bare)
	if len(ids) > crowd {
		ids = slices.DeleteFunc(slices.Clone(x.inFilesLike(file)), func(id graph.ID) bool {
			_, isCalled := slices.BinarySearch(ids, id)
			return !isCalled
		})
	}
	if exact := x.keep(ids, func(f *graph.Function) bool { return x.file(f) == file }); exact != nil {
		return exact
	}
	return x.keep(ids, func(f *graph.Function) bool { return x.isIn(f, file) })
}

// cutFile splits at the last colon that is not one of C++'s pairs.
func cutFile(name string) (file, bare string, found bool) {
	i := strings.LastIndexByte(strings.ReplaceAll(name, "::", "__"), ':')
	return name[:max(i, 0)], name[i+1:], i > 0
}

func (x *Index) file(f *graph.Function) string {
	if f.Unit != "" {
		return f.Unit
	}
	return x.graph.Resolve(f.Place).File
}

func (x *Index) isIn(f *graph.Function, file string) bool {
	suffix := "/" + strings.TrimPrefix(path.Clean(file), "/")
	return strings.HasSuffix("/"+path.Clean(f.Unit), suffix) || strings.HasSuffix("/"+path.Clean(x.graph.Resolve(f.Place).File), suffix)
}

// One returns the only function that a name fits.
func (x *Index) One(name string) (graph.ID, error) {
	return x.Only(name, x.All(name))
}

// Only returns the function that was found for a name, or an error if there are none or several.
func (x *Index) Only(name string, ids []graph.ID) (graph.ID, error) {
	if len(ids) == 0 {
		return 0, x.Missing(name)
	}
	if len(ids) == 1 {
		return ids[0], nil
	}
	choices := make([]string, len(ids))
	for i, id := range ids {
		choices[i] = x.Unique(id)
	}
	return 0, fmt.Errorf("%q fits %d functions: write one of %s", name, len(ids), status.Examples(choices))
}

// Missing returns the error for a name that fits nothing.
func (x *Index) Missing(name string) error {
	_, bare, _ := cutFile(name)
	near := NewNearest(bare)
	var scratch []string
	for i := range x.graph.Functions {
		scratch = appendAllNames(scratch[:0], &x.graph.Functions[i])
		near.Offer(scratch...)
	}
	if ids := x.All(near.Best); near.Best != "" && ids != nil {
		if bare != name {
			near.Best = x.qualified(ids[0])
		}
		return fmt.Errorf("no function is called %q; did you mean %s?", name, near.Best)
	}
	return fmt.Errorf("no function is called %q (it may have been inlined, or dropped by the linker)", name)
}

// Unique returns a name by which One finds a function: its link name, with its file if it has namesakes.
func (x *Index) Unique(id graph.ID) string {
	if name := x.graph.Functions[id].Name; len(x.linked(name)) == 1 {
		return name
	}
	return x.qualified(id)
}

func (x *Index) qualified(id graph.ID) string {
	f := &x.graph.Functions[id]
	namesakes := x.linked(f.Name)
	if file := x.file(f); file != "" && len(namesakes) <= crowd {
		for _, name := range [...]string{path.Base(file) + ":" + f.Name, file + ":" + f.Name} {
			if x.linked(name) == nil && slices.Equal(x.inNamedFile(name), []graph.ID{id}) {
				return name
			}
		}
	}
	at, _ := slices.BinarySearch(namesakes, id)
	return f.Name + "#" + strconv.Itoa(at+1)
}

// Match returns the functions that have a name in which the expression finds a match.
func (x *Index) Match(expression *regexp.Regexp) (ids []graph.ID) {
	var scratch []string
	for i := range x.graph.Functions {
		scratch = appendAllNames(scratch[:0], &x.graph.Functions[i])
		if slices.ContainsFunc(scratch, expression.MatchString) {
			ids = append(ids, graph.ID(i))
		}
	}
	return ids
}
