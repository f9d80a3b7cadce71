package names

import (
	"index/suffixarray"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// IsGlob reports whether a name has "*" or "?" in it, and is not a function's own, as "f(char*)" may be.
func (x *Index) IsGlob(name string) bool {
	return strings.ContainsAny(name, "*?") && x.All(name) == nil
}

// Glob returns the functions that fit a pattern of "*" and "?", which may follow "file.c:".
func (x *Index) Glob(pattern string) []graph.ID {
	file, bare, inFile := cutFile(pattern)
	quoted := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(bare))
	expression, err := regexp.Compile("^" + quoted + "$")
	if err != nil {
		return nil // not UTF-8, or megabytes long
	}
	var candidates []graph.ID
	if inFile {
		candidates = x.keep(x.inFilesLike(file), func(f *graph.Function) bool { return x.isIn(f, file) })
	} else {
		candidates = x.candidates(bare)
	}
	var scratch []string
	return x.keep(candidates, func(f *graph.Function) bool {
		scratch = appendAllNames(scratch[:0], f)
		return slices.ContainsFunc(scratch, expression.MatchString)
	})
}

// inFilesLike returns, in order, the functions of the files that have the base name of one.
func (x *Index) inFilesLike(file string) []graph.ID {
	if x.byFile == nil {
		x.byFile = x.table(func(keys []string, f *graph.Function) []string {
			return append(keys, path.Base(f.Unit), path.Base(x.graph.Resolve(f.Place).File))
		})
	}
	return x.byFile[path.Base(file)]
}

// separator stands between the names of a substrings, so that a search can ask for the start or the end of one.
const separator = "\x00"

// substrings finds text in the names of all functions, so that a pattern need not be tried on each.
type substrings struct {
	*suffixarray.Index
	starts []int // by function: the offset of the separator before its names
}

func newSubstrings(g *graph.Graph) *substrings {
	s := &substrings{starts: make([]int, len(g.Functions))}
	var text []byte
	var scratch []string
	for i := range g.Functions {
		s.starts[i], scratch = len(text), appendAllNames(scratch[:0], &g.Functions[i])
		for _, name := range scratch {
			text = append(append(text, separator...), name...)
		}
		text = append(text, separator...)
	}
	s.Index = suffixarray.New(text)
	return s
}

// candidates returns, in order, the functions that have the rarest of a pattern's literal parts in a name.
func (x *Index) candidates(pattern string) (ids []graph.ID) {
	if x.substrings == nil {
		x.substrings = newSubstrings(x.graph)
	}
	parts := strings.FieldsFunc(separator+pattern+separator, func(c rune) bool { return c == '*' || c == '?' })
	for _, offset := range x.substrings.rarest(parts) {
		ids = append(ids, graph.ID(sort.SearchInts(x.substrings.starts, offset+1)-1))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// rarest returns the offsets of a part that occurs about as seldom as any, in time that the others do not add to.
func (s *substrings) rarest(parts []string) []int {
	for limit := 16; ; limit *= 4 {
		for _, part := range parts {
			if offsets := s.Lookup([]byte(part), limit); len(offsets) < limit {
				return offsets
			}
		}
	}
}
