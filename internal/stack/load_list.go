package stack

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/stack/gpr"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
)

// listFiles returns every file that the inputs name, once, and the project's switches.
func (in *Inputs) listFiles() (list *fileList, switches []string, err error) {
	list = &fileList{seen: map[string]bool{}}
	toolchain := gpr.Toolchain{Target: in.Target, Runtime: in.Runtime}
	if in.Project != "" {
		tree, err := gpr.Load(in.Project, gpr.Options{Scenario: in.Scenario, Toolchain: toolchain})
		if err != nil {
			return nil, nil, err
		}
		if len(tree.CallGraphs)+len(in.Paths) == 0 {
			return nil, nil, fmt.Errorf("%s: no .ci files in %s (build it with -fcallgraph-info=su,da and the same -X values)",
				in.Project, cmp.Or(status.Examples(tree.Folders), "its object folders, which do not exist"))
		}
		toolchain, switches = tree.Toolchain, list.addProject(tree)
	}
	if err := list.add(in.Paths); err != nil {
		return nil, nil, err
	}
	if toolchain != (gpr.Toolchain{}) || in.Project != "" {
		list.addRuntime(toolchain, in.Log)
	}
	return list, switches, nil
}

type fileList struct {
	paths []string
	lists []string // the files that named others
	seen  map[string]bool
}

func (l *fileList) isNew(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	seen := l.seen[path]
	l.seen[path] = true
	return !seen
}

func (l *fileList) add(operands []string) (err error) {
	var paths []string
	paths, l.lists, err = textfile.ExpandLists(operands)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if !l.isNew(path) {
			continue
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() || mapfile.IsStream(path) {
			l.paths = append(l.paths, path)
		} else if err := l.addFolder(path); err != nil {
			return err
		}
	}
	return nil
}

// addProject returns the switches that are not files.
func (l *fileList) addProject(tree *gpr.Tree) (switches []string) {
	l.addFiles(tree.CallGraphs)
	for _, s := range tree.Switches {
		if !strings.HasPrefix(s, "-") && strings.HasPrefix(filepath.Ext(s), ".ci") { // a filled-in .ciu too
			l.addFiles([]string{inFolder(tree.Folder, s)})
		} else {
			switches = append(switches, s)
		}
	}
	return switches
}

// addRuntime is silent about a run-time library that nobody named: most native ones come without graphs.
func (l *fileList) addRuntime(toolchain gpr.Toolchain, log status.Log) {
	paths, folders, err := toolchain.RuntimeCallGraphs()
	l.addFiles(paths)
	switch {
	case len(paths) > 0 || toolchain == gpr.Toolchain{}:
	case err != nil:
		log.Warn(err)
	default:
		log.Warnf(cmp.Or(status.Examples(folders), toolchain.Runtime, toolchain.Target),
			"the run-time library has no .ci files, so its subprograms are externals")
	}
}

// addFolder looks at any depth, since most build systems mirror the source tree.
func (l *fileList) addFolder(folder string) error {
	paths, err := callGraphsBelow(folder, map[string]bool{})
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return fmt.Errorf("%s: no .ci files in the folder (compile with -fcallgraph-info=su,da)", folder)
	}
	l.addFiles(paths)
	return nil
}

// callGraphsBelow follows symbolic links, and enters each folder once, by whichever path comes first.
func callGraphsBelow(folder string, entered map[string]bool) (paths []string, err error) {
	resolved, err := filepath.Abs(folder)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, mapfile.Named(folder, err)
	}
	if entered[resolved] {
		return nil, nil
	}
	entered[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, mapfile.Named(folder, err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if isFolder(path, entry) {
			below, err := callGraphsBelow(path, entered)
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		} else if filepath.Ext(path) == ".ci" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func isFolder(path string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (l *fileList) addFiles(paths []string) {
	l.paths = append(l.paths, slices.DeleteFunc(paths, func(path string) bool { return !l.isNew(path) })...)
}

func inFolder(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
