package stack

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/mapfile"
	"github.com/innards-dev/innards/internal/format/textfile"
)

// listFiles returns every file that the inputs name, once, and the project's switches.
func (in *Inputs) listFiles() (paths, switches []string, err error) {
	list := fileList{seen: map[string]bool{}}
	if err := list.add(in.Paths); err != nil {
		return nil, nil, err
	}
	return list.paths, switches, nil
}

type fileList struct {
	paths []string
	seen  map[string]bool // lists too, so that one may name itself
}

func (l *fileList) isNew(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	seen := l.seen[path]
	l.seen[path] = true
	return !seen
}

func (l *fileList) add(paths []string) (err error) {
	for _, path := range paths {
		info, statErr := os.Stat(path)
		switch {
		case !l.isNew(path):
		case statErr != nil && strings.HasPrefix(path, "@"):
			err = l.addList(path[1:])
		case statErr == nil && info.IsDir():
			err = l.addFolder(path)
		default:
			l.paths = append(l.paths, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *fileList) addList(path string) error {
	paths, err := textfile.Paths(path)
	if err != nil {
		return err
	}
	return l.add(paths)
}

// addFolder looks at any depth, since most build systems mirror the source tree.
func (l *fileList) addFolder(folder string) error {
	var paths []string
	err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return mapfile.Named(path, err)
		}
		if isCallGraph(entry) {
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return fmt.Errorf("%s: no .ci files in the folder (compile with -fcallgraph-info=su,da)", folder)
	}
	l.addFiles(paths)
	return nil
}

func (l *fileList) addFiles(paths []string) {
	l.paths = append(l.paths, slices.DeleteFunc(paths, func(path string) bool { return !l.isNew(path) })...)
}

func isCallGraph(entry fs.DirEntry) bool {
	return !entry.IsDir() && filepath.Ext(entry.Name()) == ".ci"
}

func inFolder(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
