package elffile

import (
	"bytes"
	"debug/elf"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func versionedLibrary(t testing.TB) []byte {
	d := testkit.NewDir(t)
	d.Write("a.s", ".globl old, new, plain; old: new: plain: .symver old, f@V1; .symver new, f@@V2")
	d.Write("map", "V1 { }; V2 { } V1;")
	d.Do("gcc -shared -nostdlib -Wl,--version-script=map -o lib a.s")
	return d.Read("lib")
}

func TestVersionsAgreeWithTheStandardLibrary(t *testing.T) {
	data := versionedLibrary(t)
	theirs, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	symbols, err := theirs.DynamicSymbols()
	ours, parseErr := Parse("lib", data)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	versions, err := ours.Versions(len(symbols) + 1)
	if err != nil || !slices.Contains(versions, Version{"V1", true}) {
		t.Fatalf("got %v, %v", versions, err)
	}
	for i, s := range symbols {
		if want := (Version{s.Version, s.VersionIndex.IsHidden()}); versions[i+1] != want {
			t.Errorf("%s: got %+v, want %+v", s.Name, versions[i+1], want)
		}
	}
}

func FuzzVersions(f *testing.F) {
	f.Add(versionedLibrary(f))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if file, err := Parse("lib", data); err == nil {
			_, _ = file.Versions(8)
		}
	})
}
