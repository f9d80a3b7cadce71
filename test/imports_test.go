package test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/innards-dev/innards/"

// floors lists the packages from the top down. A package may import those under
// its own entry and those on lower floors, but none beside it.
var floors = [][]string{
	{"cmd", "test", "tools"},
	{"internal/cli"},
	{"internal/info"},
	{"internal/embed", "internal/observe"},
	{"internal/types", "internal/stack", "internal/trace", "internal/crash"},
	{"internal/value"},
	{"internal/target"},
	{"internal/rtos", "internal/typeinfo", "symbolize"},
	{"internal/frame", "internal/codemap", "internal/cruntime"},
	{"internal/program"},
	{"internal/debugfile", "internal/symname", "internal/symname"},
	{"internal/arch"},
	{"ctf"},
	{"internal/fingerprint"},
	{"ctype"},
	{"internal/format"},
	{"internal/htmlpage", "internal/launch", "internal/safefile", "internal/textfile"},
	{
		"internal/binio", "internal/bytesize", "internal/jsonout", "internal/mapfile",
		"internal/parallel", "internal/status", "internal/sysroot", "internal/testkit",
	},
}

func placeOf(pkg string) (floor int, entry string) {
	for floor, entries := range floors {
		if i := slices.IndexFunc(entries, func(e string) bool { return strings.HasPrefix(pkg+"/", e+"/") }); i >= 0 {
			return floor, entries[i]
		}
	}
	return -1, ""
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || path == ".." {
			return err
		}
		if name := d.Name(); name[0] == '.' || name == "testdata" || name == "build" {
			return filepath.SkipDir
		}
		pkg, _ := build.ImportDir(path, 0)
		if len(pkg.GoFiles) == 0 {
			return nil
		}
		name := filepath.ToSlash(path)[len("../"):]
		floor, entry := placeOf(name)
		if floor < 0 {
			t.Errorf("%s is on no floor", name)
		}
		for _, imported := range pkg.Imports {
			if imported, ours := strings.CutPrefix(imported, module); ours {
				checked++
				if theirFloor, theirEntry := placeOf(imported); theirFloor <= floor && theirEntry != entry {
					t.Errorf("%s imports %s, which is not below it", name, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
