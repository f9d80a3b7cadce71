package gpr

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/mapfile"
)

// outputFolders returns the attributes that say where a build puts things.
func outputFolders() []string { return []string{"object_dir", "library_dir", "library_ali_dir"} }

func (p *project) folders() (folders []string) {
	for _, name := range outputFolders() {
		v, declared := p.attributes[attributeKey{name: name}]
		if declared || (name == "object_dir" && !p.abstract && !p.aggregate) {
			folders = append(folders, p.resolve(v.text()))
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !isFolder(folder) })
}

func (t *Tree) collect(projects []*project) error {
	files := map[*project][]string{}
	replaced := map[*project]map[string]bool{}
	for _, p := range projects {
		replaced[p] = map[string]bool{}
	}
	for _, p := range projects {
		for _, folder := range p.folders() {
			paths, err := CallGraphsIn(folder)
			if err != nil {
				return err
			}
			files[p] = append(files[p], paths...)
			if !slices.Contains(t.Folders, folder) {
				t.Folders = append(t.Folders, folder)
			}
		}
		for base := p.extended; base != nil; base = base.extended {
			for _, path := range files[p] {
				replaced[base][filepath.Base(path)] = true
			}
		}
	}
	listed := map[string]bool{}
	for _, p := range projects {
		for _, path := range files[p] {
			if !replaced[p][filepath.Base(path)] && !listed[path] {
				listed[path] = true
				t.CallGraphs = append(t.CallGraphs, path)
			}
		}
	}
	return nil
}

// CallGraphsIn lists the .ci files of a folder. It does not look in those below, which often hold other builds.
func CallGraphsIn(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, mapfile.Named(folder, err)
	}
	for _, entry := range entries {
		if !entry.IsDir() && filepath.Ext(entry.Name()) == ".ci" {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, nil
}
