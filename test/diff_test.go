package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// wantDiff runs ctf diff, which must print just those lines.
func (s shell) wantDiff(args string, lines ...string) {
	s.t.Helper()
	want := testkit.Result{}
	if len(lines) > 0 {
		want = testkit.Result{Stdout: strings.Join(lines, "\n") + "\n", Status: 3}
	}
	if got := s.try("ctf diff " + args); got != want {
		s.t.Errorf("ctf diff %s: exit status %d and\n%s%s\nwant\n%s", args, got.Status, got.Stdout, got.Stderr, want.Stdout)
	}
}

// compileVersions makes old/a.o and new/a.o, which keep their unused types.
func (s shell) compileVersions(before, after string) {
	for folder, source := range map[string]string{"old": before, "new": after} {
		s.Write(folder+"/a.c", source)
		s.Do(fmt.Sprintf("x86_64-linux-gnu-gcc -w -c -g -fno-eliminate-unused-debug-types -o %s/a.o %[1]s/a.c", folder))
	}
}

func TestDiffSaysWhatChanged(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string
		lines         []string
	}{
		"members": {"struct s { int a, gone; short b; } *v;", "struct s { int a; long b; char c:2; } *v;", []string{
			"struct s: size grew from 12 to 24 bytes",
			"struct s: member gone (int) removed from offset 4",
			"struct s: member b changed type from short to long",
			"struct s: member c (char:2) added at offset 16",
		}},
		"bits": {"struct s { int a:3, b:2; } v;", "struct s { int a:4, b:2; } v;", []string{
			"struct s: member a changed type from int:3 to int:4",
			"struct s: member b moved from offset 0 bit 3 to offset 0 bit 4",
		}},
		"anonymous": {"typedef struct { struct { int x; } in; union { int u; }; } T; T v;", "typedef struct { struct { float x; } in; union { int u, w; }; } T; T v;", []string{
			"typedef T: member w (int) added at offset 4",
			"typedef T.in: member x changed type from int to float",
		}},
		"grouping": {"struct s { int a; } v;", "struct s { union { int a; }; } v;", []string{
			"struct s: members are ordered or grouped differently, at the same offsets",
		}},
		"enums": {"enum e { A, B, C } v; enum { K = 1 };", "enum e { A, C, D } v; enum { K = 2, L };", []string{
			"enum e: enumerator B = 1 removed",
			"enum e: enumerator C changed from 2 to 1",
			"enum e: enumerator D = 2 added",
			"enum {...}: enumerator K changed from 1 to 2",
		}},
		"symbols": {"int f(int a) {} static int s; int gone; typedef int T;", "int f(int a, ...) {} static long s; struct n { int i; } *come; typedef long T;", []string{
			"function f: prototype changed from int (int) to int (int, ...)",
			"struct n: added",
			"typedef T: changed from int to long",
			"variable a.c:s: changed type from int to long",
			"variable come: added: struct n *come",
			"variable gone: removed: int gone",
		}},
		"thread-local":   {"int v;", "__thread int v;", []string{"variable v: changed from ordinary to thread-local"}},
		"forward":        {"struct s *v;", "struct t { int i; }; struct s { struct t t; } *v;", nil},
		"function-scope": {"int f(void) { static int x; return x; }", "int f(void) { static long y; return y; }", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.compileVersions(c.before, c.after)
			s.wantDiff("old/a.o new/a.o", c.lines...)
			s.innards("ctf convert -S new/a.o")
			s.wantDiff("old/a.o new/a.o", c.lines...)
		})
	}
}

func TestDiffPolicyAndFlags(t *testing.T) {
	s := newShell(t)
	s.compileVersions("int v;", "int v; struct unused { int i; };")
	s.wantDiff("old/a.o new/a.o")
	s.wantDiff("--all old/a.o new/a.o", "struct unused: added")
	s.innards("ctf convert --raw -o new.ctf new/a.o")
	wantContains(t, s.says(3, "ctf diff new.ctf old/a.o", "warning: new.ctf: no symbols"), "struct unused: removed")
	s.says(0, "ctf diff new.ctf new/a.o", "warning: new.ctf: no symbols")
	s.wantDiff("--all --json old/a.o new/a.o", `{"schema":1,"equal":false,"compared":1,"compared_types":0,"skipped":[],"changes":[{"subject":"struct unused","kind":"type-added","message":"added"}]}`)
	wantContains(t, s.innards("ctf diff --json old/a.o new/a.o"), `{"schema":1,"equal":true,"compared":1,"compared_types":0,"skipped":[],"changes":[]}`)
	if got := s.try("ctf diff -q --all old/a.o new/a.o"); got != (testkit.Result{Status: 3}) {
		t.Errorf("with -q, got %+v", got)
	}
	s.says(1, "ctf diff old/a.o missing", "missing")
	s.says(2, "ctf diff old/a.o", "missing")
}

func TestDiffComparesLinkage(t *testing.T) {
	withEach(t, []string{"gcc -fuse-ld=bfd", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold"}, func(s shell, cc string) {
		const rest = "int main(void) { return h + s; }"
		s.Write("old/a.c", "int h, s;"+rest)
		s.Write("new/a.c", `__attribute__((visibility("hidden"))) int h; static int s;`+rest)
		for _, v := range []string{"old", "new"} {
			s.Do(fmt.Sprintf("gcc -g -fPIC -c -o %s/a.o %[1]s/a.c", v))
			s.Do(fmt.Sprintf("%s -shared -o %s/lib %[2]s/a.o", cc, v))
			s.Do(fmt.Sprintf("%s -o %s/prog %[2]s/a.o", cc, v))
		}
		s.wantDiff("old/a.o new/a.o", "variable h: changed from global to hidden", "variable s: changed from global to static")
		s.wantDiff("new/lib old/lib", "variable h: changed from local to exported", "variable s: changed from local to exported")
		s.wantDiff("old/prog new/prog")
		s.Do("gcc -shared -o lib new/a.o")
		s.Do("gcc -rdynamic -o prog new/a.o")
		s.wantDiff("lib new/lib")
		s.wantDiff("prog new/prog")
		s.wantDiff("new/a.o new/lib")
	})
}

func TestDiffPairsNamesakes(t *testing.T) {
	s := newShell(t)
	// Each outer is spelt like the others, and differs only in the inner that it leads to.
	build := func(output string, inners ...string) {
		var objects []string
		for _, inner := range inners {
			source := fmt.Sprintf("%s.d/%c/same.c", output, inner[0])
			s.Write(source, fmt.Sprintf(`struct inner { int %s; }; struct middle { struct inner *i; };
				struct outer { struct middle *m; }; static struct outer v __attribute__((used));`, inner))
			objects = append(objects, source)
		}
		s.Do("gcc -g -shared -nostdlib -o " + output + " " + strings.Join(objects, " "))
		s.innards("ctf convert --raw -o " + output + ".ctf " + output)
	}
	build("forth", "a", "b, b2", "c, c2")
	build("back", "c, c2", "a", "b, b2")
	build("changed", "b, b2, b3", "c, c2", "a")
	for _, suffix := range []string{"", ".ctf"} {
		s.wantDiff("--all forth" + suffix + " back" + suffix)
		for _, old := range []string{"forth", "back"} {
			s.wantDiff(old+suffix+" changed"+suffix,
				"struct inner: size grew from 8 to 12 bytes", "struct inner: member b3 (int) added at offset 8")
		}
	}
}

func TestDiffFindsCompilersEqual(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", inspectedSource+"const int table[2][3] = { 1 }; int count(void) { static int n; return n++; }")
	s.Do("gcc -c -g -o gcc.o a.c")
	s.Do("gcc -c -gctf -o gnu.o a.c")
	s.Do("clang -c -g -o clang.o a.c")
	s.wantDiff("gcc.o clang.o")
	s.wantDiff("gnu.o clang.o")
}

func TestDiffFindsRealProgramsEqualToTheirCTF(t *testing.T) {
	withEach(t, []string{pythonPattern, libstdcxxPattern, kernelPattern}, func(s shell, pattern string) {
		input := testkit.RealInput(s.t, pattern)[0]
		s.Run(innards, "ctf", "convert", "--raw", "-o", "types.ctf", input)
		if r := s.Try(innards, "ctf", "diff", input, "types.ctf"); r.Status != 0 {
			s.t.Errorf("exit status %d\n%.2000s%s", r.Status, r.Stdout, r.Stderr)
		}
	})
}

func TestChildrenAreInspectedWithTheirParents(t *testing.T) {
	s := newShell(t)
	s.Write("parent.c", "struct common { long l; } common;")
	s.Write("child.c", "struct common { long l; }; struct own { struct common c; char tag; } own;")
	s.Do("gcc -c -g parent.c child.c")
	s.Write("elsewhere/.keep", "")
	s.innards("ctf convert -S -l base -o elsewhere/parent.o parent.o")
	s.innards("ctf convert -S -l child -d elsewhere/parent.o -o small.o child.o")
	s.Do("rm parent.o")
	s.says(1, "types small.o own", "parent")
	wantContains(t, s.innards("types -p elsewhere/parent.o small.o own struct common"), "struct common c;", "long l;")
	s.wantHeaderCompiles("-p elsewhere/parent.o small.o", "long *l = &own.c.l;")
	s.wantDiff("-p elsewhere/parent.o small.o child.o")
	s.wantDiff("-P elsewhere/parent.o child.o small.o")
}

func TestDiffPassesOverAStaticThatTheOptimiserChanged(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `volatile int v;
		__attribute__((noinline)) static int add(int a, int b) { v = a; return a + b; }
		int main(void) { add(v, v); return END; }`)
	s.Do("clang -g -O2 -DEND=add(v,v) -o old a.c")
	s.Do("clang -g -O2 -DEND=0 -o new a.c")
	s.says(1, "types new add", "the optimiser changed")
	s.innards("ctf diff old new")
	s.innards("ctf diff new old")
}

func TestDiffPassesOverHowCompilersSpellTemplates(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `template <class T, class U, unsigned long N> struct Pool { T first; U items[N]; };
		struct Node { int n; } node; struct Shape { virtual int area(__builtin_va_list); }; int Shape::area(__builtin_va_list) { return 0; }
		typedef Node Base; template <unsigned char N> struct Ring { char at[N]; }; struct Owner : Base, Ring<8> { Ring<16> ring; Pool<const Node *, unsigned long, COUNT> pool; } owner; Base base;
		int use(Pool<Node **, short, 3> *p) { return p->items[0]; }`)
	s.Do("g++ -g -DCOUNT=4 -fPIC -shared -o gcc.so a.cc")
	s.Do("clang -g -fstandalone-debug -DCOUNT=4 -fPIC -shared -o clang.so a.cc")
	s.innards("ctf diff gcc.so clang.so")
	s.Do("clang -g -DCOUNT=5 -fPIC -shared -o clang.so a.cc")
	wantContains(t, s.try("ctf diff gcc.so clang.so").Stdout, "size grew")
}

func TestDiffPairsStaticsThatLTORenamed(t *testing.T) {
	builds := []string{"gcc -flto -flto-partition=max", "gcc -flto -fuse-ld=mold", "clang -flto=thin -fuse-ld=lld", "clang -flto -fuse-ld=lld"}
	withEach(t, builds, func(s shell, cc string) {
		s.Write("a.c", "static volatile TYPE count; int b(void); int a(void) { return ++count; } int main(void) { return a() + b(); }")
		s.Write("b.c", "static volatile short count; int b(void) { return ++count; }")
		s.Do(strings.Fields(cc)[0] + " -g -O1 -DTYPE=long -o plain a.c b.c")
		for _, types := range []string{"long", "char"} {
			s.Do(cc + " -g -O1 -DTYPE=" + types + " -o " + types + " a.c b.c")
		}
		wantContains(s.t, s.try("ctf diff long char").Stdout, "count: changed type from volatile long to volatile char")
		if changes := s.try("ctf diff plain long").Stdout; strings.Contains(changes, "count") {
			s.t.Error(changes)
		}
	})
}

func TestDiffOfClangsWaysToDescribeAClass(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `#include <set>
		struct V { int x; EXTRA };
		std::pair<V, int> make(int a) { return {V{a}, a}; }
		bool add(std::set<int> &s, int a) { return s.insert(a).second; }`)
	for name, flags := range map[string]string{
		"plain": "-DEXTRA=", "whole": "-DEXTRA= -fstandalone-debug",
		"units": "-DEXTRA= -fdebug-types-section", "changed": "-DEXTRA=~V(){} -fdebug-types-section",
	} {
		s.Do("clang -g -fPIC -shared a.cc -o " + name + " " + flags)
	}
	wantContains(t, s.try("ctf diff units changed").Stdout, "by address")
	for _, other := range []string{"units", "whole"} {
		if changes := s.try("ctf diff plain " + other).Stdout; strings.Contains(changes, "by address") || strings.Contains(changes, "changed") {
			t.Errorf("%s: %s", other, changes)
		}
	}
}
