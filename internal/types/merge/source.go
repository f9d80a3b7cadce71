package merge

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/textfile"
)

// Input is an object or an archive.
type Input struct {
	Path    string
	Members []string // of an archive; nil for all
	// FromLinker marks a file that a linker says it read. It may be no object at all.
	FromLinker bool
	// System marks a file of the toolchain, which nobody can be required to give CTF.
	System bool
	// Unlinked marks a file whose types are copied, and which did not go into the link.
	Unlinked bool
}

// Inputs returns the files that operands name, where "@file" is a list of more.
func Inputs(operands []string) ([]Input, error) {
	paths, _, err := textfile.ExpandLists(operands)
	if err == nil && len(paths) == 0 {
		return nil, fmt.Errorf("%s: the list names no file", strings.TrimPrefix(operands[0], "@"))
	}
	inputs := make([]Input, len(paths))
	for i, path := range paths {
		inputs[i].Path = path
	}
	return inputs, err
}

// source is one object: a file, or a member of an archive that stays mapped.
type source struct {
	*Input
	name   string // for messages
	path   string // empty if data is the object
	data   []byte
	member bool
	// twin says that the archive has another member of this name, so the linker may have meant that.
	twin bool
}

// openSources lists the objects, each once. The caller closes the archives.
func openSources(inputs []Input) (sources []source, archives []*archive.File, err error) {
	seen := map[string]bool{}
	for i := range inputs {
		in := &inputs[i]
		if seen[filepath.Clean(in.Path)] {
			continue
		}
		seen[filepath.Clean(in.Path)] = true
		if !archive.IsAt(in.Path) {
			sources = append(sources, source{Input: in, name: in.Path, path: in.Path})
			continue
		}
		a, err := archive.Open(in.Path)
		if err != nil {
			return nil, archives, err
		}
		archives, sources = append(archives, a), append(sources, memberSources(in, a)...)
	}
	return sources, archives, nil
}

func memberSources(in *Input, a *archive.File) (sources []source) {
	wanted := slices.Sorted(slices.Values(in.Members))
	isWanted := func(name string) bool {
		_, found := slices.BinarySearch(wanted, filepath.Clean(name))
		return found
	}
	count := map[string]int{}
	for _, m := range a.Members {
		count[m.Name]++
	}
	for _, m := range a.Members {
		s := source{Input: in, name: in.Path + "(" + m.Name + ")", data: m.Data, member: true, twin: in.FromLinker && count[m.Name] > 1}
		if m.Thin {
			s.path = a.NameOf(&m)
		}
		// Linkers name a thin member by its name in the archive or by its path.
		if in.Members == nil || isWanted(m.Name) || (m.Thin && isWanted(s.path)) {
			sources = append(sources, s)
		}
	}
	return sources
}
