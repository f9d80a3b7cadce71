package test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

const routeHeader = `
enum colour { RED = -1, GREEN, BLUE };
typedef struct item { struct item *next; enum colour colour:3; unsigned used:1; const char *names[2][3]; int (*old)(); } item;
struct table { item *first, *last; union { double weight; long count; }; int (*compare)(const item *, ...); };
#ifdef __cplusplus
namespace outer { struct box { struct lid { short side; } lid; static int made; long get() const; }; }
#endif
void tick(void);
int insert(struct table *, item *);
static inline int depth(const item *i) { int n = 0; for (; i; i = i->next) n++; return n; }
`

// writeRouteSources writes a program that is both C and C++, with enough in
// common between its files for dwz to share.
func (s shell) writeRouteSources() {
	s.Write("h.h", routeHeader)
	s.Write("a.c", `#include "h.h"
struct table table; static volatile short state = 1;
#ifdef __cplusplus
outer::box box; int outer::box::made; long outer::box::get() const { return lid.side; }
#endif
int main(int argc, char **argv) { item i = {0}; tick(); return insert(&table, &i) + depth(table.first) + state++ + !argv[argc]; }`)
	s.Write("b.c", `#include "h.h"
static volatile float state = 2; item spare[4];
#ifdef __cplusplus
outer::box other;
#endif
int insert(struct table *t, item *i) { if (__builtin_expect(!t, 0)) __builtin_abort(); t->first = i; state = state + 1; return depth(t->last); }`)
	s.Write("c.c", `#include "h.h"
void tick(void) { static volatile struct table local; volatile item i = {0}; local.count = i.used; }`)
}

// facts converts a file, and lists the types of its symbols and the layouts of its named types.
func (s shell) facts(args string) map[string]bool {
	s.t.Helper()
	s.innards("ctf convert -o converted " + args)
	b := s.open("converted")
	symbols, err := b.Symbols()
	if err != nil {
		s.t.Fatal(err)
	}
	facts := map[string]bool{}
	for _, symbol := range symbols {
		facts[fmt.Sprintf("symbol %s %s: %s", symbol.File, symbol.Name, b.spellSymbol(symbol))] = true
	}
	for id, t := range b.Types.All() {
		if t.Kind.IsTagged() && t.Name != "" {
			facts[b.spell(id)+" "+b.layout(id)] = true
		} else if t.Kind == ctype.Typedef {
			facts["typedef "+t.Name+" "+b.spell(t.Ref)] = true
		}
	}
	return facts
}

func (s shell) wantFacts(args string, want map[string]bool) {
	s.t.Helper()
	got := s.facts(args)
	for _, fact := range slices.Sorted(maps.Keys(want)) {
		if !got[fact] {
			s.t.Errorf("%s lacks %s", args, fact)
		}
		delete(got, fact)
	}
	for fact := range got {
		s.t.Errorf("%s adds %s", args, fact)
	}
}

// plainFacts builds prog with its DWARF inside.
func (s shell) plainFacts(cc string) map[string]bool {
	s.t.Helper()
	s.writeRouteSources()
	s.Do(cc + " -g -o prog a.c b.c c.c")
	facts := s.facts("prog")
	if !facts["symbol  table: struct table"] {
		s.t.Fatalf("the plain build has only %v", facts)
	}
	return facts
}

func (s shell) relocate(from, to string) {
	s.t.Helper()
	s.Write(to, string(s.Read(from)))
	s.Do("rm " + from)
}

func (s shell) sectionOf(file, name string) []byte {
	s.t.Helper()
	f, err := elf.NewFile(bytes.NewReader(s.Read(file)))
	if err != nil {
		s.t.Fatal(err)
	}
	section := f.Section(name)
	if section == nil {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		s.t.Fatal(err)
	}
	return data
}

func (s shell) buildIDPath(file string) string {
	id := s.sectionOf(file, ".note.gnu.build-id")[16:]
	return fmt.Sprintf(".build-id/%x/%x.debug", id[:1], id[1:])
}

func (s shell) separateProg() {
	s.t.Helper()
	s.Do("objcopy --only-keep-debug --compress-debug-sections prog prog.debug")
	s.Do("objcopy --strip-debug --keep-file-symbols --add-gnu-debuglink prog.debug prog")
}

func TestSeparateDebugFile(t *testing.T) {
	withEach(t, []string{"gcc -O2 -Wl,--build-id", "gcc -Wl,--build-id=none", "clang -O2", "gcc -r", "gcc -O2 -r -ffunction-sections -Wl,--build-id"}, func(s shell, cc string) {
		want := s.plainFacts(cc)
		s.separateProg()
		s.wantFacts("prog", want)
		s.wantFacts("prog.debug", want)
		s.relocate("prog.debug", "elsewhere/prog.debug")
		s.says(1, "ctf convert prog", "prog: no debug information", "prog.debug", "--debug-dir")
		s.wantFacts("--debug-dir nowhere --debug-dir elsewhere prog", want)
	})
}

func TestSeparateDebugFileOfAChangedModule(t *testing.T) {
	s := newShell(t)
	s.writeRouteSources()
	s.Write("extra.s", ".section .extra,\"a\"\n.zero 100\n.section .note.GNU-stack,\"\"\n")
	s.Write("script", "SECTIONS { .extra : { *(.extra) } }")
	s.Do("gcc -g -r -Wl,-T,script -o prog extra.s a.c b.c c.c")
	want := s.facts("prog")
	s.separateProg()
	s.Do("objcopy -R .extra prog")
	s.wantFacts("prog", want)
}

func TestStrippedLibraryIsTypedByBuildID(t *testing.T) {
	s := newShell(t)
	s.writeRouteSources()
	s.Do("gcc -g -O2 -shared -fPIC -Wl,--build-id -o lib.so a.c b.c c.c")
	s.Do("eu-strip -f lib.debug lib.so")
	s.Do("objcopy -R .gnu_debuglink lib.so")
	path := "debug/" + s.buildIDPath("lib.so")
	s.relocate("lib.debug", path)
	before := s.Read(path)
	s.says(1, "ctf convert lib.so", "compile with -g", "build ID "+filepath.Base(filepath.Dir(path)), "--debug-dir")
	s.innards("ctf convert -S --debug-dir debug lib.so")
	s.open("lib.so").wantSymbols(map[string]string{"insert": "func(*struct table, *item) int", "spare": "[4]item"})
	if !bytes.Equal(s.Read(path), before) {
		t.Error("the debug file changed")
	}
}

func TestDebugFileOfAnotherBuildIsRefused(t *testing.T) {
	withEach(t, []string{"sha1", "none"}, func(s shell, style string) {
		s.plainFacts("gcc -Wl,--build-id=" + style)
		s.separateProg()
		s.Do("gcc -g -O1 -o prog.debug a.c b.c c.c -Wl,--build-id=" + style)
		before := s.Read("prog")
		s.says(1, "ctf convert prog", "prog.debug", map[string]string{"sha1": "build ID", "none": "CRC"}[style], "does not match")
		if !bytes.Equal(s.Read("prog"), before) {
			s.t.Error("the file changed")
		}
	})
}

func TestDwz(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -O2 -gdwarf-4", "g++ -O2", "gcc -O2 -flto -fno-inline -shared -fPIC"}, func(s shell, cc string) {
		want := s.plainFacts(cc)
		s.Write("stranger.c", "#include \"h.h\"\nstruct table mine;\nstruct stranger { long a, b, c, d; struct stranger *e; } stranger; int main(void) { return 0; }")
		s.Do(cc + " -g -o stranger stranger.c")
		s.Do("dwz -o alone prog")
		s.wantFacts("alone", want)
		for section, flags := range map[string]string{".gnu_debugaltlink": "", ".debug_sup": "--dwarf-5"} {
			for copied, original := range map[string]string{"one": "prog", "two": "prog", "three": "stranger", "four": "stranger"} {
				s.Do("cp " + original + " " + copied)
			}
			s.Do("dwz " + flags + " -m common one two three four")
			if s.sectionOf("one", section) == nil {
				s.t.Fatalf("dwz wrote no %s", section)
			}
			s.wantFacts("one", want)
			s.says(1, "ctf convert -o out common", "only what dwz took out")
			s.Do("rm common")
			s.says(1, "ctf convert one", "one: ", "common is missing")
			s.Do("cp stranger three")
			s.Do("cp stranger four")
			s.Do("dwz " + flags + " -m common three four")
			s.says(1, "ctf convert one", "common", "does not match")
		}
	})
}

func TestDistributionLayout(t *testing.T) {
	s := newShell(t)
	want := s.plainFacts("gcc -O2 -Wl,--build-id")
	s.Do("cp prog twin")
	s.Do("dwz -m common -M /usr/lib/debug/.dwz/innards-test/common.debug prog twin")
	s.separateProg()
	s.relocate("prog.debug", "root/"+s.buildIDPath("prog"))
	s.relocate("common", "root/.dwz/innards-test/common.debug")
	s.wantFacts("--debug-dir root prog", want)
}

func TestSplitDWARF(t *testing.T) {
	withEach(t, []string{
		"gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf-5", "gcc -O2 -gdwarf-5 -gdwarf64", "gcc -O2 -gz",
		"g++ -O2 -gdwarf-4 -fdebug-types-section", "g++ -O2 -gdwarf-5 -fdebug-types-section",
		"clang -O2 -gdwarf-4", "clang -O2 -gdwarf-5 -ffunction-sections", "clang -O2 -gdwarf-5 -fbasic-block-sections=all", "clang -O2 -gz",
		"clang++ -xc++ -gdwarf-4 -fdebug-types-section", "clang++ -xc++ -O2 -gdwarf-5 -fdebug-types-section -fsplit-dwarf-inlining",
		"powerpc-linux-gnu-gcc -O2 -gdwarf-4 -nostdlib -r", "clang --target=powerpc-linux-gnu -gdwarf-5 -nostdlib -r",
	}, func(s shell, cc string) {
		want := s.plainFacts(cc)
		s.Do(cc + " -g -gsplit-dwarf -c a.c b.c c.c")
		s.Do(strings.Replace(cc, "-xc++", "", 1) + " -o prog a.o b.o c.o")
		s.wantFacts("prog", want)
		packers := []string{"llvm-dwp"}
		switch {
		case strings.HasPrefix(cc, "powerpc"):
			packers = []string{"powerpc-linux-gnu-dwp"}
		case strings.Contains(cc, "powerpc"): // llvm-dwp reads only little-endian files
			packers = nil
		case strings.Contains(cc, "-gdwarf-4"): // all that GNU dwp reads
			packers = append(packers, "dwp")
		case strings.Contains(cc, "-gdwarf64"), strings.HasPrefix(cc, "g++"): // llvm-dwp mishandles these, and may never end
			packers = nil
		}
		for _, packer := range packers {
			s.Do(packer + " -o " + packer + ".out a.dwo b.dwo c.dwo")
		}
		s.Do("rm a.dwo b.dwo c.dwo")
		s.says(1, "ctf convert prog", "prog: ", "a.dwo is missing")
		for _, packer := range packers {
			s.relocate(packer+".out", "prog.dwp")
			s.wantFacts("prog", want)
		}
	})
}

func TestSplitDWARFInObjectFiles(t *testing.T) {
	s := newShell(t)
	want := s.plainFacts("clang -O2")
	s.Do("clang -O2 -g -c b.c")
	wantOfObject := s.facts("b.o")
	s.Do("clang -O2 -g -gsplit-dwarf=single -c a.c b.c c.c")
	s.Do("clang -o prog a.o b.o c.o")
	s.wantFacts("prog", want)
	s.relocate("b.o", "moved/renamed.o")
	s.wantFacts("moved/renamed.o", wantOfObject)
}

func TestStaleSplitFilesAreRefused(t *testing.T) {
	withEach(t, []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5"}, func(s shell, cc string) {
		want := s.plainFacts(cc)
		s.Do(cc + " -gsplit-dwarf -c a.c b.c c.c")
		s.Do(cc + " -o prog a.o b.o c.o")
		s.relocate("b.dwo", "kept/b.dwo")
		s.Write("h.h", strings.Replace(routeHeader, "long count", "char count", 1))
		s.Do(cc + " -gsplit-dwarf -c b.c")
		s.says(1, "ctf convert prog", "b.dwo", "DWO ID does not match")
		s.says(1, "ctf convert b.dwo", "split DWARF")
		s.Do("llvm-dwp -o prog.dwp a.dwo b.dwo c.dwo")
		s.Do("rm b.dwo")
		s.says(1, "ctf convert prog", "b.dwo is missing", "prog.dwp has no unit")
		s.wantFacts("--debug-dir kept prog", want)
	})
}

func TestManySplitUnitsGiveTheSameBytesForAnyJobs(t *testing.T) {
	s := newShell(t)
	s.Write("h.h", routeHeader)
	var sources []string
	for i := range 24 {
		sources = append(sources, s.Write(fmt.Sprintf("u%d.c", i), fmt.Sprintf("#include \"h.h\"\nstruct own { item i; char pad[%d]; } v%[1]d;", i+1)))
	}
	s.Run("gcc", append([]string{"-gdwarf-4", "-gsplit-dwarf", "-fdebug-types-section", "-shared", "-o", "lib.so"}, sources...)...)
	for _, route := range []string{"dwo", "dwp"} {
		if route == "dwp" {
			s.Do("dwp -e lib.so")
		}
		s.innards("ctf convert -j1 -o one lib.so")
		s.innards("ctf convert -j8 -o eight lib.so")
		if !bytes.Equal(s.Read("one"), s.Read("eight")) {
			t.Errorf("from %s, the output depends on -j", route)
		}
		s.open("one").wantSymbols(map[string]string{"v24": "struct own"})
	}
}

func TestGlibcConvertsFromItsDebugPackage(t *testing.T) {
	s := newShell(t)
	dir := testkit.RealInput(t, "usr/lib/debug")[0]
	pattern := "lib/*/libc.so.6"
	if _, err := os.Stat(filepath.Join(dir, "../../../lib")); err != nil { // later releases have no /lib of their own
		pattern = "usr/" + pattern
	}
	s.Run(innards, "ctf", "convert", "--debug-dir", dir, "-o", "libc.so.6", testkit.RealInput(t, pattern)[0])
	b := s.open("libc.so.6")
	b.wantSymbols(map[string]string{"malloc": "func(size_t) *void", "getenv": "func(*const char) *char", "stdout": "*FILE"})
	b.wantLayouts(map[string]string{"struct timespec": "16: tv_sec@0 __time_t; tv_nsec@64 __syscall_slong_t"})
}

func TestStackTakesNamesFromADebugDir(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", examinedSource)
	s.sh("gcc -g -o app app.c; mkdir symbols; objcopy --only-keep-debug app symbols/app.debug; objcopy -S --add-gnu-debuglink symbols/app.debug app")
	for _, command := range []string{"stack -a", "callgraph"} {
		if strings.Contains(s.try(command+" app").Stdout, "fall") {
			t.Errorf("%s names a function without the debug file", command)
		}
		wantContains(t, s.innards(command+" --debug-dir symbols app"), "fall")
	}
}

func TestRebuiltSplitFilesOfClangAreRefused(t *testing.T) {
	withEach(t, []string{"clang -gdwarf-5", "clang -gdwarf-4"}, func(s shell, cc string) {
		s.Write("a.c", "#include \"point.h\"\nint x_of(struct point *p) { return p->x; }")
		build := func(members, library string) {
			s.Write("point.h", "struct point { int "+members+"; };")
			s.Do(cc + " -gsplit-dwarf -fPIC -c a.c")
			s.Do(cc + " -shared -o " + library + " a.o")
		}
		build("x, y", "old.so")
		s.sh("mkdir kept; cp a.dwo kept; touch -d '1 minute ago' old.so a.dwo a.c; echo >> point.h")
		wantContains(s.t, s.innards("types old.so point"), "8 bytes")
		build("z, x, y", "new.so")
		s.says(1, "ctf diff old.so new.so", "point.h", "another build")
		wantContains(s.t, s.innards("types --debug-dir kept old.so point"), "8 bytes")
		wantContains(s.t, s.innards("types new.so point"), "12 bytes")
	})
}
