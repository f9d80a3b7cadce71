package cfi_test

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/testkit"
)

// The cleanups make landing pads in C, for which every toolchain has a compiler.
const cleanups = `
void work(int), undo(int *);
int none(int n) { work(n); return n; }
int one(int n) { int a __attribute__((cleanup(undo))) = n; work(1); return a; }
int many(int n) {
	work(0);
	int a __attribute__((cleanup(undo))) = n;
	work(1);
	for (int i = 0; i < n; i++) { volatile char big[3000]; big[i] = 0; int b __attribute__((cleanup(undo))) = i; work(2); }
	int c __attribute__((cleanup(undo))) = n;
	work(3);
	return a;
}`

const runtimeStandIns = `
void abort(void) { for (;;); } void work(int n) {} void undo(int *p) {} void _Unwind_Resume(void *p) {}
void __gcc_personality_v0(void) {} void __aeabi_unwind_cpp_pr0(void) {} void __aeabi_unwind_cpp_pr1(void) {}`

func symbolValues(t *testing.T, dir *testkit.Dir, name string) map[string]uint64 {
	f, err := elf.Open(dir.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	values := map[string]uint64{}
	for _, s := range symbols {
		values[s.Name] = s.Value
	}
	return values
}

// callSitesIn returns the labels of the start, end and pad of each call site in an assembly file.
func callSitesIn(assembly string) [][]string {
	const field = `\s*\.(?:uleb128|4byte|word|long)\s+`
	const difference = field + `(\.L\w+)-\.L\w+.*\n`
	return regexp.MustCompile(difference+difference+difference+`\s*\.(?:uleb128|byte)\s+\d`).FindAllStringSubmatch(assembly, -1)
}

func TestLandingPadsAgreeWithLabels(t *testing.T) {
	t.Parallel()
	for _, toolchain := range testkit.Toolchains() {
		t.Run(toolchain.Name, func(t *testing.T) {
			t.Parallel()
			dir := testkit.NewDir(t)
			dir.Write("a.c", cleanups)
			dir.Write("b.c", runtimeStandIns)
			dir.Do(toolchain.Command + " -O2 -fexceptions -fno-pic -S a.c")
			assembly := string(dir.Read("a.s"))
			dir.Write("a.s", strings.ReplaceAll(assembly, ".L", "kept_")) // so that the labels become symbols
			dir.Do(toolchain.Command + " -fno-pic -c a.s b.c")
			dir.Do("ld.lld -e many a.o b.o -o out")

			f, table := read(t, dir, "out")
			values := symbolValues(t, dir, "out")
			at := func(label string) uint64 { return f.CodeAddress(values[strings.Replace(label, ".L", "kept_", 1)]) }
			sites := callSitesIn(assembly)
			want, got := map[cfi.LandingPad]bool{}, map[cfi.LandingPad]bool{}
			for _, site := range sites {
				want[cfi.LandingPad{Start: at(site[1]), End: at(site[2]), Pad: at(site[3])}] = true
			}
			for _, function := range []string{"none", "one", "many", "many.cold"} {
				if values[function] == 0 { // only some compilers split the function
					continue
				}
				pads, err := table.LandingPads(at(function))
				if err != nil || (len(pads) == 0) != (function == "none") {
					t.Fatalf("%s: %x, %v", function, pads, err)
				}
				for _, pad := range pads {
					got[pad] = true
					if !want[pad] {
						t.Errorf("%s: %v is not among %v", function, pad, want)
					}
				}
			}
			if len(got) != len(want) || len(want) < 4 {
				t.Errorf("got %v, want %v", got, want)
			}
			startsOne := func(r cfi.Region) bool { return r.Start == at("one") && r.End == at("many") }
			if f.Machine == elf.EM_ARM && !slices.ContainsFunc(table.ARMIndex, startsOne) {
				t.Errorf("the ARM index is %x", table.ARMIndex)
			}
		})
	}
}
