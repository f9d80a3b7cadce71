package dwarf

import (
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

// packageOf returns the sections and the two indexes of a package of two units.
func packageOf(t testing.TB, version string) (sections *Sections, compileIndex, typeIndex []byte) {
	t.Helper()
	dir := testkit.NewDir(t)
	dir.Write("a.cc", "struct a { int x; } a;")
	dir.Write("b.cc", "struct b { long y; } b;")
	dir.Do("clang --target=x86_64-linux-gnu -c -gsplit-dwarf -fdebug-types-section a.cc b.cc -gdwarf-" + version)
	dir.Do("llvm-dwp -o out a.dwo b.dwo")
	f, err := elffile.Parse("out", dir.Read("out"))
	if err != nil {
		t.Fatal(err)
	}
	sections = &Sections{Order: f.Order, File: f.Name, split: true}
	if err := sections.read(f, splitSuffix); err != nil {
		t.Fatal(err)
	}
	return sections, f.Raw(f.Section(compileIndexSection)), f.Raw(f.Section(typeIndexSection))
}

func TestDamagedIndexes(t *testing.T) {
	for _, version := range []string{"4", "5"} {
		sections, index, types := packageOf(t, version)
		if s, err := newSplitFile(sections, index, types); err != nil || len(s.byID) != 2 {
			t.Fatalf("got %v, %v", s, err)
		}
		refused := func(index []byte, cause string) {
			t.Helper()
			if _, err := newSplitFile(sections, index, types); err == nil || !strings.HasPrefix(err.Error(), "out: ") || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
		refused(nil, "leaves this unit out")
		for size := 1; size < len(index); size++ {
			refused(index[:size], "ends too early")
		}
		for at, cause := range map[int]string{0: "version", 7: "columns", 11: "slots", 15: "ends too early", len(index) - 1: "does not fit"} {
			damaged := slices.Clone(index)
			damaged[at] = 0x7f
			refused(damaged, cause)
		}
	}
}

func FuzzPackage(f *testing.F) {
	for _, version := range []string{"4", "5"} {
		s, compileIndex, typeIndex := packageOf(f, version)
		f.Add(compileIndex, typeIndex, s.Info, s.Types, s.Abbrev, s.StrOffsets)
	}
	f.Fuzz(func(t *testing.T, compileIndex, typeIndex, info, types, abbrev, other []byte) {
		sections := &Sections{Order: binio.Little, Info: info, Types: types, Abbrev: abbrev, Str: other, StrOffsets: other, RngLists: other, split: true}
		s, err := newSplitFile(sections, compileIndex, typeIndex)
		if err != nil {
			return
		}
		for id := range s.byID {
			u, err := s.Unit(&Skeleton{ID: id, Unit: &Unit{sections: &Sections{Addr: other, Ranges: other}}})
			if err != nil {
				t.Fatal(err)
			}
			_, _ = newWalker().walk(&Data{Units: append([]*Unit{u}, u.data.Units...)})
		}
	})
}
