package gpr

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/textfile"
)

// Toolchain names a GNAT and its run-time library. The zero value is the native one with its default.
type Toolchain struct {
	Target  string
	Runtime string // a name or a folder
}

// RuntimeCallGraphs returns the .ci files of the run-time library, and the folders that were searched.
func (t Toolchain) RuntimeCallGraphs() (paths, folders []string, err error) {
	if t.Runtime != "" {
		folders = runtimeFolders(t.Runtime)
	}
	if folders == nil {
		installed, err := t.ask()
		if err != nil {
			return nil, nil, err
		}
		folders = slices.DeleteFunc(installed.objects, func(folder string) bool { return !isFolder(folder) })
	}
	for _, folder := range folders {
		found, err := CallGraphsIn(folder)
		if err != nil {
			return nil, nil, err
		}
		paths = append(paths, found...)
	}
	return paths, folders, nil
}

// runtimeFolders returns the object path of the run-time library in a folder, or nil if it holds none.
func runtimeFolders(root string) (folders []string) {
	text, _ := textfile.Read(filepath.Join(root, "ada_object_path"))
	for _, line := range textfile.Lines(cmp.Or(text, "adalib")) {
		if folder := inFolder(root, line); isFolder(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// searchPaths is where a compiler looks for things.
type searchPaths struct{ objects, projects []string }

// ask runs gnatls, since only the compiler knows how it is laid out.
func (t Toolchain) ask() (searchPaths, error) {
	if strings.ContainsAny(t.Target, `/\`) {
		return searchPaths{}, fmt.Errorf("%q is not the name of a target", t.Target)
	}
	tool := "gnatls"
	if t.Target != "" && t.Target != "native" && t.Target != hostTarget() {
		tool = t.Target + "-gnatls"
	}
	path, err := exec.LookPath(tool)
	if err != nil {
		return searchPaths{}, fmt.Errorf("%s is not on PATH, so the run-time library cannot be found (give its folder to --RTS)", tool)
	}
	arguments := []string{"-v"}
	if t.Runtime != "" {
		arguments = append(arguments, "--RTS="+t.Runtime)
	}
	output, err := exec.Command(path, arguments...).CombinedOutput()
	if err != nil || strings.Contains(string(output), "RTS path not valid") {
		return searchPaths{}, fmt.Errorf("%s finds no run-time library %q", tool, cmp.Or(t.Runtime, "default"))
	}
	return parseSearchPaths(string(output)), nil
}

func parseSearchPaths(output string) (paths searchPaths) {
	heading := ""
	for _, line := range textfile.Lines(output) {
		switch {
		case strings.HasSuffix(line, "Search Path:"):
			heading = line
		case line == "<Current_Directory>":
		case strings.HasPrefix(heading, "Object"):
			paths.objects = append(paths.objects, filepath.Clean(line))
		case strings.HasPrefix(heading, "Project"):
			paths.projects = append(paths.projects, line)
		}
	}
	return paths
}

// defaultTarget is the installed gprbuild's name for this machine, which distributions change.
func defaultTarget() string {
	output, _ := exec.Command("gprbuild", "--version").Output()
	line, _, _ := strings.Cut(string(output), "\n")
	if target, found := strings.CutSuffix(line[strings.LastIndexByte(line, '(')+1:], ")"); found && !strings.Contains(target, "-pc-") {
		return target
	}
	return hostTarget()
}

// hostTarget is the name that AdaCore's tools have for this machine.
func hostTarget() string {
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "x86"}[runtime.GOARCH]
	return cmp.Or(machine, runtime.GOARCH) + "-" + runtime.GOOS
}
