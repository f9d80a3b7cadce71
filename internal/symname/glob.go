package symname

import (
	"index/suffixarray"
	"slices"
	"sort"
	"strings"
)

// IsGlob reports whether a name has "*" or "?" in it, and is not an entry's own, as "f(char*)" may be.
func (x *Index[I]) IsGlob(name string) bool { return HasWildcards(name) && x.All(name) == nil }

// Glob returns the entries that fit a pattern of "*" and "?", which may follow "file.c:".
func (x *Index[I]) Glob(pattern string) []I {
	if file, bare, found := CutFile(pattern); found {
		inFile := filter(x.inFilesLike(file), func(id I) bool { return x.isIn(id, file) })
		if inFile != nil {
			return x.matching(inFile, bare)
		}
	}
	return x.matching(x.candidates(pattern), pattern)
}

func (x *Index[I]) matching(ids []I, pattern string) []I {
	var names []string
	withResults := spellsResult(pattern)
	return filter(ids, func(id I) bool {
		e := x.list.Entry(id)
		names = forPattern(e.appendFullNames(names[:0]), withResults)
		return anyMatches(names, pattern, x.ignoresCase(id))
	})
}

// separator stands between the names of a substrings, so that a search can ask for the start or the end of one.
const separator = "\x00"

// substrings finds text in the lower-case names of all entries, so that a pattern need not be
// tried on each. Without it, a configuration with a pattern for each file would take quadratic time.
type substrings struct {
	*suffixarray.Index
	starts []int // by entry: the offset of the separator before its names
}

func (x *Index[I]) newSubstrings() *substrings {
	s := &substrings{starts: make([]int, x.list.Len())}
	var text []byte
	var names []string
	for i := range s.starts {
		s.starts[i] = len(text)
		names = x.appendLowerCaseNames(names[:0], I(i))
		for _, name := range names {
			text = append(text, separator...)
			text = append(text, name...)
		}
		text = append(text, separator...)
	}
	s.Index = suffixarray.New(text)
	return s
}

// candidates returns the entries that have the rarest of a pattern's literal parts in a name.
func (x *Index[I]) candidates(pattern string) (ids []I) {
	if x.substrings == nil {
		x.substrings = x.newSubstrings()
	}
	isWildcard := func(c rune) bool { return strings.ContainsRune(wildcards, c) }
	literals := strings.FieldsFunc(separator+strings.ToLower(pattern)+separator, isWildcard)
	for _, offset := range x.substrings.rarest(literals) {
		next := sort.SearchInts(x.substrings.starts, offset+1)
		ids = append(ids, I(next-1))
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
