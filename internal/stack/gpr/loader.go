package gpr

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/textfile"
)

// loader reads each project of a tree once.
type loader struct {
	Options
	projects []*project // in the order in which they were opened
	byPath   map[string]*project
	// What an aggregate project sets for those that it aggregates:
	externals  map[string]string
	searchPath []string
}

func newLoader(options Options) *loader {
	return &loader{Options: options, byPath: map[string]*project{}, externals: map[string]string{}}
}

// external returns a scenario variable: from the command line, the environment or an aggregate project.
func (l *loader) external(name string) (string, bool) {
	if text, found := l.Scenario[name]; found {
		return text, true
	}
	if text := os.Getenv(name); text != "" {
		return text, true
	}
	text, found := l.externals[name]
	return text, found
}

func (l *loader) load(path string) (*project, error) {
	key := absolute(path)
	if target, err := filepath.EvalSymlinks(key); err == nil {
		key = target
	}
	if known := l.byPath[key]; known != nil {
		return known, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	p := newProject(path)
	l.byPath[key] = p
	l.projects = append(l.projects, p)
	return p, l.evaluate(p, text)
}

func (l *loader) evaluate(p *project, text string) error {
	tokens, err := tokenize(p.path, text)
	if err != nil {
		return err
	}
	reader := parser{loader: l, project: p, scope: &p.scope, tokens: tokens}
	reader.file()
	p.complete = true
	return reader.err
}

// loadRest reads the projects that no declaration can refer to: limited imports and aggregated ones.
func (l *loader) loadRest() error {
	for i := 0; i < len(l.projects); i++ {
		aggregated, err := l.aggregated(l.projects[i])
		if err != nil {
			return err
		}
		for _, path := range slices.Concat(l.projects[i].limited, aggregated) {
			if _, err := l.load(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// aggregated returns the paths of an aggregate's projects, and sets the scene for them. Only the root may do that.
func (l *loader) aggregated(p *project) (paths []string, err error) {
	if !p.aggregate {
		return nil, nil
	}
	if p == l.projects[0] {
		for key, v := range p.attributes {
			if key.name == "external" {
				l.externals[key.index] = v.text()
			}
		}
		for _, folder := range p.attributes[attributeKey{name: "project_path"}].items {
			l.searchPath = append(l.searchPath, p.resolve(folder))
		}
	}
	files := p.attributes[attributeKey{name: "project_files"}]
	for _, pattern := range files.items {
		matches := glob(p.resolve(pattern))
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s:%d: cannot find the project %q", p.path, files.line, pattern)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// glob matches the last part of a path in its folder, or at any depth after "/**/".
func glob(pattern string) (paths []string) {
	folder, name := filepath.Dir(pattern), filepath.Base(pattern)
	deep := filepath.Base(folder) == "**"
	if deep {
		folder = filepath.Dir(folder)
	}
	top := folder + string(filepath.Separator)
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || (entry.IsDir() && path != top && !deep) {
			return filepath.SkipDir
		}
		if matches, _ := filepath.Match(name, entry.Name()); matches && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// find looks for a project in a folder and then along the search path. The compiler is asked last, as that takes time.
func (l *loader) find(name, folder string) (string, bool) {
	if path, found := findIn(name, slices.Concat([]string{folder}, l.searchPath, environmentPath())); found {
		return path, true
	}
	installed, _ := l.ask()
	return findIn(name, installed.projects)
}

func findIn(name string, folders []string) (string, bool) {
	name = strings.ReplaceAll(name, `\`, "/")
	for _, folder := range folders {
		for _, file := range [...]string{name + ".gpr", name} {
			path := inFolder(folder, file)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return path, true
			}
		}
	}
	return "", false
}

func environmentPath() (folders []string) {
	if file := os.Getenv("GPR_PROJECT_PATH_FILE"); file != "" {
		text, _ := textfile.Read(file) // gprbuild too goes on without it
		folders = textfile.Lines(text)
	}
	return slices.Concat(folders, filepath.SplitList(os.Getenv("GPR_PROJECT_PATH")), filepath.SplitList(os.Getenv("ADA_PROJECT_PATH")))
}
