package symname

import (
	"hash/maphash"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ID numbers the entries of a [List] from 0.
type ID interface{ ~int | ~int32 }

// List is the functions or variables that an [Index] searches.
type List[I ID] interface {
	Len() int
	Entry(I) Entry
	// File returns the file of an entry's definition, or "". It may be slow,
	// as it is asked only about "file.c:name" and to tell namesakes apart.
	File(I) string
}

// Index looks names up in a list. Each of its tables is built when it is first
// needed, so nothing is demangled while all the names asked for are link names.
//
// Its methods return IDs in rising order, in slices that the caller must not change.
type Index[I ID] struct {
	// IgnoreCase makes case matter in no name. In Ada's it never does.
	IgnoreCase bool

	list       List[I]
	linkHashes []uint32 // of all link names, for isAlone
	scans      int      // of those
	byLink     map[string][]I
	byAnyName  map[string][]I // in lower case
	byFile     map[string][]I // by base name
	substrings *substrings
	cloneIndex *cloneIndex[I]
}

// NewIndex returns an index of a list, whose names must not change while it is in use.
func NewIndex[I ID](list List[I]) *Index[I] { return &Index[I]{list: list} }

// Find returns what a name fits or, if nothing has that name, what it fits as a pattern.
func (x *Index[I]) Find(name string) []I {
	if x.IsGlob(name) {
		return x.Glob(name)
	}
	return x.All(name)
}

// All returns every entry that a name fits. It is a link name, an alias, or a name from the source,
// which a static that was renamed still answers to. "file.c:name" and "name#2" choose among namesakes.
func (x *Index[I]) All(name string) []I {
	if ids := x.linked(name); ids != nil {
		return ids
	}
	if ids := x.numbered(name); ids != nil {
		return ids
	}
	if ids := x.inNamedFile(name); ids != nil {
		return ids
	}
	return x.called(name) // last, as it demangles every name
}

// Match returns the entries that have a name in which the expression finds a match.
func (x *Index[I]) Match(expression *regexp.Regexp) (ids []I) {
	var names []string
	withResults := strings.Contains(expression.String(), " ")
	for id := I(0); int(id) < x.list.Len(); id++ {
		e := x.list.Entry(id)
		names = forPattern(e.appendFullNames(names[:0]), withResults)
		if slices.ContainsFunc(names, expression.MatchString) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Unique returns a name for which All finds one entry alone: its link name, with its file if it has namesakes.
func (x *Index[I]) Unique(id I) string {
	if name := x.list.Entry(id).Name; x.isAlone(name) || len(x.linked(name)) == 1 {
		return name
	}
	return x.qualified(id)
}

// isAlone is true only of a link name that one entry has. It scans hashes, which for the few names of a report is
// quicker than building byLink.
func (x *Index[I]) isAlone(name string) bool {
	const mostScans = 200
	x.scans++
	if x.byLink != nil || x.scans > mostScans {
		return false
	}
	if x.linkHashes == nil {
		var links []string
		x.linkHashes = make([]uint32, 0, x.list.Len())
		for id := I(0); int(id) < x.list.Len(); id++ {
			e := x.list.Entry(id)
			links = e.appendLinkNames(links[:0])
			for _, link := range links {
				x.linkHashes = append(x.linkHashes, hashOf(link))
			}
		}
	}
	first := slices.Index(x.linkHashes, hashOf(name))
	return first >= 0 && !slices.Contains(x.linkHashes[first+1:], hashOf(name))
}

var seed = maphash.MakeSeed()

func hashOf(name string) uint32 { return uint32(maphash.String(seed, name)) }

// qualified returns "file.c:name", or "name#2" if no file tells an entry from its namesakes.
func (x *Index[I]) qualified(id I) string {
	link := x.list.Entry(id).Name
	namesakes := x.linked(link)
	object := x.list.Entry(id).Object
	for _, file := range [...]string{object, x.home(id)} {
		if file == "" || len(namesakes) > manyNamesakes {
			continue
		}
		for _, name := range [...]string{path.Base(file) + ":" + link, file + ":" + link} {
			if x.linked(name) == nil && slices.Equal(x.inNamedFile(name), []I{id}) {
				return name
			}
		}
	}
	at, _ := slices.BinarySearch(namesakes, id)
	return link + "#" + strconv.Itoa(at+1)
}

// linked returns the entries of a link name.
func (x *Index[I]) linked(name string) []I {
	if x.byLink == nil {
		x.byLink = x.table(func(keys []string, id I) []string {
			e := x.list.Entry(id)
			return e.appendLinkNames(keys)
		})
	}
	return x.byLink[name]
}

// called returns the entries that answer to a name of any kind.
func (x *Index[I]) called(name string) []I {
	if x.byAnyName == nil {
		x.byAnyName = x.table(x.appendLowerCaseNames)
	}
	return filter(x.byAnyName[strings.ToLower(name)], func(id I) bool {
		return anyIs(x.appendNames(nil, id), name, x.ignoresCase(id))
	})
}

// numbered returns the entry that "name#2" stands for.
func (x *Index[I]) numbered(name string) []I {
	mark := strings.LastIndexByte(name, '#')
	if mark < 0 {
		return nil
	}
	namesakes := x.linked(name[:mark])
	n, err := strconv.Atoi(name[mark+1:])
	if err != nil || n < 1 || n > len(namesakes) {
		return nil
	}
	return namesakes[n-1 : n]
}

// manyNamesakes is the number of namesakes above which their files are not looked at one by one.
const manyNamesakes = 64

// inNamedFile returns the entries that "file.c:name" fits. A link name hides the names in the source only within the file.
func (x *Index[I]) inNamedFile(name string) []I {
	file, bare, found := CutFile(name)
	if !found {
		return nil
	}
	if ids := x.inFile(x.linked(bare), file); ids != nil {
		return ids
	}
	return x.inFile(x.called(bare), file)
}

// inFile returns those of some namesakes that are in a file. A file of just that path hides those that end in it.
func (x *Index[I]) inFile(ids []I, file string) []I {
	if len(ids) > manyNamesakes {
		namesakes := ids
		ids = filter(x.inFilesLike(file), func(id I) bool { return contains(namesakes, id) })
	}
	if exact := filter(ids, func(id I) bool { return x.home(id) == file || x.list.Entry(id).Object == file }); exact != nil {
		return exact
	}
	return filter(ids, func(id I) bool { return x.isIn(id, file) })
}

// inFilesLike returns the entries of the files that have the base name of one.
func (x *Index[I]) inFilesLike(file string) []I {
	if x.byFile == nil {
		x.byFile = x.table(func(keys []string, id I) []string {
			return append(keys, path.Base(x.list.Entry(id).Unit), path.Base(x.list.Entry(id).Object), path.Base(x.list.File(id)))
		})
	}
	return x.byFile[path.Base(file)]
}

// home returns the file that best tells an entry from its namesakes.
func (x *Index[I]) home(id I) string {
	if unit := x.list.Entry(id).Unit; unit != "" {
		return unit
	}
	return x.list.File(id)
}

func (x *Index[I]) isIn(id I, file string) bool {
	return IsFile(x.list.Entry(id).Unit, file) || IsFile(x.list.Entry(id).Object, file) || IsFile(x.list.File(id), file)
}

func (x *Index[I]) ignoresCase(id I) bool { return x.IgnoreCase || x.list.Entry(id).Ada }

func (x *Index[I]) appendNames(names []string, id I) []string {
	e := x.list.Entry(id)
	return e.AppendNames(names)
}

func (x *Index[I]) appendLowerCaseNames(names []string, id I) []string {
	start := len(names)
	names = x.appendNames(names, id)
	for i := start; i < len(names); i++ {
		names[i] = strings.ToLower(names[i])
	}
	return names
}

// table lists each entry under all its keys.
func (x *Index[I]) table(appendKeys func([]string, I) []string) map[string][]I {
	table := make(map[string][]I, x.list.Len())
	alone := make([]I, x.list.Len()) // most lists hold one entry, and share this
	var keys []string
	for id := I(0); int(id) < x.list.Len(); id++ {
		alone[id] = id
		keys = appendKeys(keys[:0], id)
		for _, key := range keys {
			if ids := table[key]; len(ids) == 0 {
				table[key] = alone[id : id+1 : id+1]
			} else if ids[len(ids)-1] != id {
				table[key] = append(ids, id)
			}
		}
	}
	return table
}

// filter returns a new slice of the wanted IDs, or nil if there are none.
func filter[I ID](ids []I, wanted func(I) bool) (kept []I) {
	for _, id := range ids {
		if wanted(id) {
			kept = append(kept, id)
		}
	}
	return kept
}

func contains[I ID](sorted []I, id I) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}
