//go:build linux

package test

import (
	"os"
	"strings"
	"testing"
)

// dumpUnusual builds a program of testdata/print/unusual as "app", and runs it to its end.
func (s shell) dumpUnusual(cc, source string) printed {
	s.t.Helper()
	if err := os.CopyFS(s.Root, os.DirFS("testdata/print/unusual")); err != nil {
		s.t.Fatal(err)
	}
	s.Do(cc + " -Wl,--build-id -o app " + source)
	s.kernelCore(">said", 256)
	return printed{s, []string{"core"}, string(s.Read("said"))}
}

// wantLines takes lines of "expression = value".
func (p printed) wantLines(lines string) {
	p.t.Helper()
	var expressions []string
	for line := range strings.Lines(lines) {
		expression, _, _ := strings.Cut(line, " = ")
		expressions = append(expressions, expression)
	}
	if got := unwrapped(p.print(expressions...)); got != lines {
		p.t.Errorf("got\n%s\nwant\n%s", got, lines)
	}
}

func TestPrintCastsClassesAsGDBDoes(t *testing.T) {
	withEach(t, []string{"g++ -g -O2", "clang++ -g -fstandalone-debug"}, func(s shell, cc string) {
		p := s.dumpUnusual(cc, "classes.cc")
		args := []string{"-ex", "set language c++"}
		for _, e := range []string{
			"((Tile *)colour)->row", "((Colour *)&tile)->hue", "((struct Shape *)&tile)->corners", "(long)(Tile *)no_colour",
			"((Express *)weight)->hours", "((Parcel *)weight)->zone", "((Weight *)&express)->grams", "((Colour *)(void *)&tile)->hue",
			"terminal.serial", "output->serial", "((Device *)output)->serial", "((Terminal *)output)->baud", "((Right *)&scales)->right",
			"((depot::Crate *)crate)->count", "((class depot::Crate *)crate)->count", "((depot::Crate::Label *)label)->code",
			"(int)((depot::Shelf<unsigned char,2> *)shelf)->slots[1]", "((depot::Either *)either)->whole",
		} {
			args = append(args, "-ex", `echo \n`+e+` =\040`, "-ex", "output "+e)
		}
		said := s.gdb(append(args, "-ex", `echo \n`, "app", "core")...)
		_, values, _ := strings.Cut(said, "\n((Tile *)colour)")
		p.wantLines("((Tile *)colour)" + values)

		if whole := p.print("terminal"); strings.Count(whole, "serial = 77") != 1 {
			s.t.Errorf("the shared base should be shown once:\n%s", whole)
		}
		wantContains(s.t, p.print("(depot::Door)1"), "ajar")
		p.wantLines("fax.serial = 78\n")
		p.refuses("reader.serial", "ambiguous")
		p.refuses("(Terminal *)device", "virtual base")
		p.refuses("(Weight *)&scales", "2 bases")

		// CTF keeps ordinary bases, and no virtual ones.
		s.innards("embed --strip app")
		p.wantLines("((Tile *)colour)->row = 5\n((Weight *)&express)->grams = 250\n")
		p.refuses("(Device *)output", "virtual bases")
		wantContains(s.t, p.print("terminal"), "baud = 9600", "virtual bases")
	})
}

func TestPrintReshapedStatics(t *testing.T) {
	withEach(t, []string{"clang -O2 -g", "clang -O2 -gdwarf-4"}, func(s shell, cc string) {
		p := s.dumpUnusual(cc, "reshaped.c")
		wantContains(s.t, s.Do("nm -S app"), "0001 b retries\n", " budget.1\n")
		p.wantLines(p.said)
		p.wantLines("budget = {unused = <optimized out>, limit = 45, total = 301}\n")
		p.refuses("&retries", "no address")

		// Without DWARF the flag cannot be turned into the value, and no cast may be advised.
		s.innards("embed --strip app")
		p.refuses("retries", "only a flag")
		p.refuses("running", "only a flag")
	})
}

func TestPrintReversedByteOrder(t *testing.T) {
	withEach(t, []string{"gcc -g", "gcc -O2 -gdwarf-4"}, func(s shell, cc string) {
		p := s.dumpUnusual(cc, "reversed.c")
		wantContains(s.t, p.said, "packet.window = 70000\n")
		p.wantLines(p.said)
		s.innards("embed --strip app")
		p.wantLines(p.said)
	})
}

func TestPrintFloatsThatCTFLacks(t *testing.T) {
	s := newShell(t)
	s.Write("floats.c", `
		typedef const _Float16 half;
		half halves[] = {-1.5, 0.1, 6e-8, 1e9};
		_Float128 third = 1.0f128 / 3;
		int main(void) { __builtin_trap(); }`)
	s.dumpUnusual("gcc -g -w", "floats.c").wantLines("halves = {-1.5, 0.1, 6e-08, inf}\nthird = 0.3333333333333333333333333333333333\n")
}

func TestPrintFollowsTaggedPointers(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `
		#define TAGGED(p) (void *)((unsigned long)(p) | 0xb4ul << 56)
		struct user { int uid; const char *name; } root = {1000}, *owner;
		int main(void) {
			owner = TAGGED(&root);
			owner->name = TAGGED("ada");
			if (*owner->name == 'a') __builtin_trap();
		}`)
	s.Do("aarch64-linux-gnu-gcc -g -static -o app app.c")
	s.qemuCore("")
	p := printed{shell: s, target: []string{"core", "-e", "app"}}
	wantContains(t, p.print("owner", "*owner"), "owner = 0xb4", " <root>\n", "uid = 1000", ` "ada"`)
}

func TestPrintLetsStaticMembersHideThoseOfABase(t *testing.T) {
	withEach(t, []string{"g++ -g", "g++ -gdwarf-4", "clang++ -g -fstandalone-debug"}, func(s shell, cc string) {
		p := s.dumpUnusual(cc, "hiding.cc")
		wantContains(s.t, s.gdb("-ex", "p last.limit", "-ex", "p last.plain", "app", "core"), "$1 = 10\n$2 = 5")
		p.wantLines("last.limit = 10\nlast.plain = 5\n((shop::Base *)&last)->limit = 1\n")
		for _, name := range []string{"rate", "mode", "size"} {
			s.says(1, "print core last."+name, "shop::Derived::"+name+" is not stored")
		}
		s.innards("embed --strip app")
		p.wantLines("last.limit = 10\n")
	})
}

func TestPrintCountsASplitStaticAmongNamesakes(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"split.c": `static struct { int used, idle; } tally = {1, 2}; void lend(void); void abort(void); volatile int seen;
			int main(int n, char **v) { tally.used += n; lend(); seen = tally.used; abort(); }`,
		"whole.c": "static long tally[2] = {3, 4}; void *volatile lent; void lend(void) { lent = tally; }",
	})
	s.dumpUnusual("clang -g -O2", "split.c whole.c")
	wantContains(t, s.Do("nm app"), " tally.0\n")
	s.says(1, "print core tally", "ambiguous", "split.c", "whole.c")
	s.innards("embed --strip app")
	s.says(1, "print core tally", "ambiguous")
}

func TestPrintNamesTheEnumeratorOfABitField(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `struct { enum { DOWN = -2, UP = 1 } way:2; enum { OFF, DIM, LIT } lamp:2; } lift = {DOWN, LIT};
		int main(void) { __builtin_abort(); }`)
	s.Do("gcc -g -Wl,--build-id -o app a.c")
	s.kernelCore("", 256)
	wantContains(t, s.gdb("-ex", "output lift", "app", "core"), "{way = DOWN, lamp = LIT}")
	printed{s, []string{"core"}, ""}.wantLines("lift = {way = -2 DOWN, lamp = 2 LIT}\n")
}

func TestPrintLooksMembersUpAsCXXDoes(t *testing.T) {
	withEach(t, []string{"g++ -g", "g++ -gdwarf-4 -fdebug-types-section", "g++ -g -flto", "clang++ -g -fstandalone-debug"}, func(s shell, cc string) {
		p := s.dumpUnusual(cc, "lookup.cc")
		p.wantLines(string(s.Read("said")))
		p.refuses("torn.side", "ambiguous")
		p.refuses("pets.legs", "ambiguous")
		p.refuses("fish.feed", "not stored")
		if strings.HasPrefix(cc, "g++") {
			s.innards("embed --strip app")
		}
		wantContains(s.t, p.print("penguin.legs"), "uncertain: taken from Bird", "using-declaration")
		p.wantLines("((zoo::Animal *)&penguin)->legs = 1\n")
	})
}

func TestPrintKnowsTheSignOfAnEnum(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `enum way { DOWN = -1, UP = 1 } way = DOWN, odd = -7; enum mask { TOP = 0x80000000 } mask = TOP;
		int main(void) { __builtin_abort(); }`)
	s.Do("gcc -g -Wl,--build-id -o app a.c")
	s.kernelCore("", 256)
	p := printed{s, []string{"core"}, ""}
	p.wantLines("way = DOWN\nodd = -7\n(long)way = -1\n(long)(enum way)0xffffffff = -1\n(long)mask = 2147483648\n")
	wantContains(t, p.print("--json", "way", "mask"), `"value":"-1","label":"DOWN"`, `"value":"0x80000000","label":"TOP"`)
}
