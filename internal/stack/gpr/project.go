// Package gpr reads GNAT project files, as far as it takes to find the call graphs
// that gprbuild left and the switches of package Stack.
package gpr

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Options is what gprbuild takes on its command line.
type Options struct {
	Scenario map[string]string // -X
	Toolchain
}

// Tree is a project and all that it imports, extends or aggregates.
type Tree struct {
	// Folders are the object and library folders that exist, the root project's first.
	Folders []string
	// CallGraphs are the .ci files in them, less those of units that an extending project compiles again.
	CallGraphs []string
	// Switches are those of the root's package Stack. A relative path in them starts at Folder.
	Switches []string
	Folder   string
	// Toolchain is that of the options, or else of the root project.
	Toolchain
}

// Load reads a project. Its name may lack ".gpr", and be on the project search path.
func Load(name string, options Options) (*Tree, error) {
	l := newLoader(options)
	path, found := l.find(name, ".")
	if !found {
		path = name // for the error of opening it
	}
	root, err := l.load(path)
	if err != nil {
		return nil, err
	}
	if err := l.loadRest(); err != nil {
		return nil, err
	}
	tree := &Tree{Folder: root.folder(), Toolchain: l.toolchainOf(root)}
	if stack := root.findPackage("stack"); stack != nil {
		tree.Switches = stack.attributes[attributeKey{name: "switches"}].items
	}
	return tree, tree.collect(l.projects)
}

type project struct {
	scope
	path, name          string
	abstract, aggregate bool
	complete            bool // it has been read to its end
	extended            *project
	imports             []*project
	limited             []string // the paths of imports that may lead back here, and so are read later
	types               map[string][]string
	packages            map[string]*scope
}

func newProject(path string) *project {
	return &project{scope: newScope(), path: path, types: map[string][]string{}, packages: map[string]*scope{}}
}

// scope is the declarations of a project or a package.
type scope struct {
	variables  map[string]value
	attributes map[attributeKey]value
}

type attributeKey struct{ name, index string }

func newScope() scope { return scope{map[string]value{}, map[attributeKey]value{}} }

func (p *project) folder() string { return filepath.Dir(p.path) }

// findPackage looks in the extended projects too, from which packages are inherited.
func (p *project) findPackage(name string) *scope {
	for ; p != nil; p = p.extended {
		if found := p.packages[name]; found != nil {
			return found
		}
	}
	return nil
}

// inherited returns an attribute of the project, or of the nearest one that it extends.
func (p *project) inherited(key attributeKey) (value, bool) {
	for ; p != nil; p = p.extended {
		if v, found := p.attributes[key]; found {
			return v, true
		}
	}
	return value{}, false
}

func (l *loader) projectAttribute(p *project, key attributeKey) value {
	switch key.name {
	case "project_dir":
		return single(absolute(p.folder()) + string(filepath.Separator))
	case "object_dir":
		return single(cmp.Or(p.attributes[key].text(), "."))
	case "target":
		if target := l.toolchainOf(p).Target; target != "" {
			return single(target)
		}
		return single(defaultTarget())
	case "runtime":
		return single(l.toolchainOf(p).Runtime)
	}
	if v, found := p.inherited(key); found {
		return v
	}
	return unset(key.name)
}

func (l *loader) toolchainOf(p *project) Toolchain {
	target, _ := p.inherited(attributeKey{name: "target"})
	declared, _ := p.inherited(attributeKey{"runtime", "ada"})
	runtime := declared.text()
	if beside := p.resolve(runtime); runtime != "" && runtimeFolders(beside) != nil {
		runtime = beside
	}
	return Toolchain{cmp.Or(l.Target, target.text()), cmp.Or(l.Runtime, runtime)}
}

// resolve makes a path in a project file usable from the working folder. Projects written on Windows have backslashes.
func (p *project) resolve(path string) string {
	return inFolder(p.folder(), strings.ReplaceAll(path, `\`, "/"))
}

func inFolder(folder, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
