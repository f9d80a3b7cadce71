package program_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const importsSource = `
extern int variable;
int first(int), second(int), third(int), pointed_at(int);
static int own(int n) { return n + variable; }
int (*table[])(int) = {own, pointed_at};
int run(int n) { return first(n) + second(n) + third(n) + 1; }`

// linuxTarget is an instruction set, with the prefix of its GNU binutils.
type linuxTarget struct{ triple, binutils string }

var linuxTargets = []linuxTarget{
	{"x86_64-linux-gnu", "x86_64-linux-gnu-"},
	{"aarch64-linux-gnu", "aarch64-linux-gnu-"},
	{"thumbv7a-linux-gnueabi", "arm-none-eabi-"},
	{"riscv64-linux-gnu", "riscv64-linux-gnu-"},
}

// eachLibrary links importsSource into a.so for each target, with each linker.
func eachLibrary(t *testing.T, check func(t *testing.T, dir *testkit.Dir, target linuxTarget)) {
	for _, target := range linuxTargets {
		for _, linker := range []string{target.binutils + "ld", "ld.lld", "mold"} {
			t.Run(target.triple+"/"+linker, func(t *testing.T) {
				t.Parallel()
				dir := testkit.NewDir(t)
				dir.Write("a.c", importsSource)
				dir.Do("clang -O2 -fPIC -c a.c --target=" + target.triple)
				dir.Do(linker + " -shared -o a.so a.o")
				check(t, dir, target)
			})
		}
	}
}

func hex(t *testing.T, digits string) uint64 {
	t.Helper()
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestStubsAreThoseOfObjdump(t *testing.T) {
	t.Parallel()
	label := regexp.MustCompile(`(?m)^([0-9a-f]+) <(\w+)[@$]plt>:`) // mold gives each stub a symbol of its own
	eachLibrary(t, func(t *testing.T, dir *testkit.Dir, target linuxTarget) {
		image := imageOf(t, dir.Path("a.so"))
		labels := label.FindAllStringSubmatch(dir.Do(target.binutils+"objdump -d a.so"), -1)
		if labels == nil { // GNU's does not know lld's stubs for ARM
			labels = label.FindAllStringSubmatch(dir.Do("llvm-objdump -d a.so"), -1)
		}
		labelled := map[string]bool{}
		for _, match := range labels {
			labelled[match[2]] = true
			if got := image.ImportAt(hex(t, match[1])); got != match[2] {
				t.Errorf("the stub at %s leads to %q, want %s", match[1], got, match[2])
			}
		}
		if !labelled["first"] || !labelled["second"] || !labelled["third"] {
			t.Errorf("objdump labels only %q", slices.Collect(maps.Keys(labelled)))
		}
	})
}

func TestRelocationsAreThoseOfReadelf(t *testing.T) {
	t.Parallel()
	entry := regexp.MustCompile(`(?m)^([0-9a-f]+) +[0-9a-f]+ (R_\w+) *(?:[0-9a-f]+ +(\w+))?`)
	eachLibrary(t, func(t *testing.T, dir *testkit.Dir, _ linuxTarget) {
		image := imageOf(t, dir.Path("a.so"))
		own := symbolsOf(t, dir.Path("a.so")).Find("own")
		entries := entry.FindAllStringSubmatch(dir.Do("readelf -rW a.so"), -1)
		entries = slices.DeleteFunc(entries, func(e []string) bool { return strings.HasSuffix(e[2], "_NONE") })
		if len(entries) != len(image.Relocations) || len(entries) < 6 {
			t.Fatalf("got %d relocations, readelf %d", len(image.Relocations), len(entries))
		}
		pointsAtOwn := false
		for _, e := range entries {
			kind, symbol := e[2], e[3]
			r := image.RelocationAt(hex(t, e[1]), 1)
			if r == nil || r.Symbol != symbol || r.IsForCalls != strings.HasSuffix(kind, "_SLOT") {
				t.Fatalf("got %+v for %s", r, e[0])
			}
			if symbol == "" {
				pointsAtOwn = pointsAtOwn || (r.IsKnown && r.Value&^1 == own.Address&^1)
			} else if external := image.ExternalAt(r.Value); external == nil || external.Name != symbol {
				t.Errorf("got %+v for %s", external, e[0])
			}
		}
		if !pointsAtOwn {
			t.Errorf("no relocation leaves %#x: %+v", own.Address, image.Relocations)
		}
	})
}
