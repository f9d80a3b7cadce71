package cruntime

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/parallel"
)

// Build writes the headers into folder/include, and each library into folder/lib: static,
// shared, and a pkg-config file. cc is a command with any flags; if empty, the usual one.
func Build(folder, cc string) error {
	c, err := findCompiler(cc)
	if err != nil {
		return err
	}
	if err := checkBuildFolder(folder); err != nil {
		return err
	}
	return inWorkshop(c, func(w workshop) error {
		for _, r := range recipes {
			if err := w.buildAll(r, filepath.Join(folder, "lib")); err != nil {
				return err
			}
		}
		return export("c/include", folder)
	})
}

// workshop is a temporary copy of the source, in which libraries are built.
type workshop struct {
	cc   compiler
	root string
}

const stampFile = "source_id.c"

func inWorkshop(cc compiler, work func(workshop) error) error {
	root, err := os.MkdirTemp("", "innards-runtime")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(root) }()
	if err := export("c", root); err != nil {
		return err
	}
	definition := fmt.Appendf(nil, "static const char stamp[] __attribute__((used)) = %q;\n", stamp())
	if err := writeFile(filepath.Join(root, stampFile), definition); err != nil {
		return err
	}
	return work(workshop{cc, root})
}

func (w workshop) buildAll(r recipe, folder string) error {
	objects, err := w.compile(r)
	if err != nil {
		return err
	}
	if err := w.link(r, objects); err != nil {
		return err
	}
	if err := w.deliver(r.name.file(".so"), folder); err != nil {
		return err
	}
	if err := w.archive(r, objects, folder); err != nil {
		return err
	}
	return writeFile(filepath.Join(folder, "pkgconfig", r.name.file(".pc")), r.pkgConfig())
}

func (w workshop) compile(r recipe) (objects []string, err error) {
	folder := filepath.Join(w.root, "src", r.folder)
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	flags := append(strings.Fields(commonCompileFlags+" "+r.compile), "-I", filepath.Join(w.root, "include"))
	for _, file := range files {
		if stem, isC := strings.CutSuffix(file.Name(), ".c"); isC {
			objects = append(objects, filepath.Join(folder, stem+".o"))
		}
	}
	return objects, parallel.Each(len(objects), func(i int) error {
		source := strings.TrimSuffix(objects[i], ".o") + ".c"
		_, err := w.cc.run(slices.Concat(flags, []string{"-c", source, "-o", objects[i]})...)
		return err
	})
}

func (w workshop) link(r recipe, objects []string) error {
	name := r.name.file(".so")
	args := []string{"-fPIC", filepath.Join(w.root, stampFile), "-Wl,-soname," + name, "-o", filepath.Join(w.root, name)}
	_, err := w.cc.run(slices.Concat(objects, args, strings.Fields(commonLinkFlags+" "+r.link))...)
	return err
}

func (w workshop) archive(r recipe, objects []string, folder string) error {
	ar, err := w.cc.archiver()
	if err != nil {
		return err
	}
	name := r.name.file(".a")
	if _, err := runTool(ar, append([]string{"rcs", filepath.Join(w.root, name)}, objects...)...); err != nil {
		return err
	}
	return w.deliver(name, folder)
}

func (w workshop) deliver(name, folder string) error {
	data, err := os.ReadFile(filepath.Join(w.root, name))
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(folder, name), data)
}

// pkgConfig names its folders relative to itself, so that the whole can be moved.
func (r recipe) pkgConfig() []byte {
	return fmt.Appendf(nil, `prefix=${pcfiledir}/../..

Name: lib%[1]s
Description: %[2]s
Version: 1.1
Cflags: -I${prefix}/include
Libs: -L${prefix}/lib -l%[1]s
`, r.name, r.description)
}
