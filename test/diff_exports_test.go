package test

import (
	"fmt"
	"strings"
	"testing"
)

// libraries links old.so and new.so from one source, in which NEW is 0 and then 1.
func (s shell) libraries(cc, source string, versionScripts ...string) {
	s.Write("lib.c", source)
	for i, name := range []string{"old", "new"} {
		command := fmt.Sprintf("%s -w -g -fPIC -shared -DNEW=%d -o %s.so lib.c", cc, i, name)
		if versionScripts != nil {
			command += " -Wl,--version-script=" + s.Write(name+".map", versionScripts[i])
		}
		s.Do(command)
	}
}

func TestDiffSeesWhatAbidiffSees(t *testing.T) {
	t.Parallel()
	const unlessNew, end = "int kept;\n#if !NEW\n", "\n#endif\n"
	for name, c := range map[string]struct {
		cc, source string
		lines      []string
	}{
		"nothing": {"gcc", `__thread int t; static int real(int a) { return a; }
			static int (*choose(void))(int) { return real; } int f(int) __attribute__((ifunc("choose")));`, nil},
		"ifunc gone": {"gcc", unlessNew + `static long real(long a) { return a; } static long (*choose(void))(long) { return real; }
			long f(long) __attribute__((ifunc("choose")));` + end, []string{
			"function f: removed: long f(long)", "function lib.c:choose: removed: long (*choose(void))(long)", "function lib.c:real: removed: long real(long)",
		}},
		"assembly gone":     {"gcc", unlessNew + `__asm__(".globl stub; .type stub, %function; stub: nop");` + end, []string{"function stub: removed"}},
		"thread-local gone": {"gcc", unlessNew + "__thread char depth;" + end, []string{"variable depth: removed: char depth"}},
		"thread-local grew": {"clang", "__thread char name[8 + NEW];", []string{"variable name: changed type from char [8] to char [9]"}},
		"wide enumerator": {"gcc", "enum mask { TOP = 1ull << (62 + NEW) } mask;",
			[]string{"enum mask: enumerator TOP changed from 4611686018427387904 to 9223372036854775808"}},
		"enumerator's sign": {"gcc", "enum e { LAST = NEW ? 0xffffffffll : -1 } e;", []string{"enum e: enumerator LAST changed from -1 to 4294967295"}},
		"slots": {"gcc -xc++", "struct Pipe {\n#if NEW\nvirtual void put(long), put(int);\n#else\nvirtual void put(int), put(long);\n#endif\n};" +
			"void Pipe::put(int) {} void Pipe::put(long) {}", []string{
			"struct Pipe: virtual method void put(struct Pipe *, long) moved from slot 1 to 0",
			"struct Pipe: virtual method void put(struct Pipe *, int) moved from slot 0 to 1",
		}},
		"pure method": {"gcc -xc++", "struct Sink { virtual void open();\n#if NEW\nvirtual void shut() = 0;\n#endif\n}; void Sink::open() {}",
			[]string{"struct Sink: virtual method shut added", "variable _ZTV4Sink: size grew from 24 to 32 bytes"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.libraries(c.cc, c.source)
			s.wantDiff("old.so new.so", c.lines...)
			if r := s.Try("abidiff", "--harmless", "old.so", "new.so"); (r.Status != 0) != (c.lines != nil) {
				t.Errorf("abidiff ends with %d:\n%s%s", r.Status, r.Stdout, r.Stderr)
			}
			s.Run(innards, "ctf", "convert", "new.so") // its DWARF still counts
			if got, want := s.try("ctf diff old.so new.so").Status, 3*min(len(c.lines), 1); got != want {
				t.Errorf("with CTF beside the DWARF, the status is %d, want %d", got, want)
			}
		})
	}
}

func TestDiffSeesConventionsAndByteOrder(t *testing.T) {
	s := newShell(t)
	s.libraries("clang --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib", "#if NEW\n__attribute__((ms_abi))\n#endif\nint f(int a) { return a; }")
	s.wantDiff("old.so new.so", "function f: prototype changed from int (int) to __attribute__((ms_abi)) int (int)")
	s.libraries("gcc", "struct\n#if NEW\n__attribute__((scalar_storage_order(\"big-endian\")))\n#endif\nwire { int length; } w;")
	s.wantDiff("old.so new.so", "struct wire: member length changed type from int /* signed, 32 bits */ to int /* in reverse byte order */")
}

func TestDiffPairsVersions(t *testing.T) {
	withEach(t, []string{"gcc -fuse-ld=bfd", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld"}, func(s shell, cc string) {
		const first = "A { global: size; local: *; };"
		s.libraries(cc, "int size;", first, "B { global: size; local: *; };")
		s.wantDiff("old.so new.so", "variable size: version changed from @@A to @@B")
		s.libraries(cc, `#if NEW
			int narrow(int n) { return n; } long wide(long n) { return n; }
			__asm__(".symver narrow, size@A; .symver wide, size@@B");
			#else
			int size(int n) { return n; }
			#endif`, first, first+"B { global: size; } A;")
		s.wantDiff("--ignore narrow,wide old.so new.so",
			"function size@@A: version changed from @@A to @A", "function size@@B: added: long size(long)")
		s.wantDiff("new.so new.so")
	})
}

func TestDiffDoesNotPassWhatItCannotSee(t *testing.T) {
	s := newShell(t)
	const source = "struct box { char c[1 + NEW]; }; int peek(struct box *b) { return *b->c; }"
	s.libraries("gcc", source)
	s.Do("gcc -g1 -DNEW=0 -shared -o lines.so lib.c")
	fails := func(args string, phrases ...string) {
		t.Helper()
		r := s.try("ctf diff " + args)
		if r.Status != 1 {
			t.Errorf("ctf diff %s: got %+v", args, r)
		}
		wantContains(t, r.Stdout+r.Stderr, phrases...)
	}
	fails("--json lines.so lines.so", "could not compare peek: it has no type", `"equal":false,"compared":0`, `"skipped":[{"symbol":"peek","reason":`)
	fails("--ignore pe* lines.so lines.so", "nothing was compared")

	s.Write("main.c", "int main(void) { return 0; }")
	s.sh("gcc -c main.c && gcc -g -DNEW=0 -o half main.o lib.c")
	fails("half half", "could not compare main")

	s.libraries("gcc", "int scale(\n#if NEW\nlong by,\n#endif\nint n) { return n; }")
	s.sh("for f in old.so new.so; do " + innards + " ctf convert -S $f; strip $f; done")
	fails("old.so new.so", "could not compare scale: the symbol table")

	s.libraries("gcc -xc++", "thread_local int t; enum Big { B = 1L << (40 + NEW) } big; struct V { virtual void f(); }; void V::f() {}")
	s.says(0, "ctf convert -S new.so", "left out 1 enumerator")
	s.says(1, "ctf diff old.so new.so", "t: CTF has no entry", "_ZTV1V: CTF does not", "Big: CTF does not")
	s.wantDiff("--ignore t,_ZTV*,Big old.so new.so")

	s.Write("start.c", "struct s { int i; } v; void _start(void) {}")
	s.Do("gcc -g -static -nostdlib -o prog start.c")
	s.Do("objcopy --strip-all --keep-section=.debug* prog stripped")
	s.says(1, "ctf diff prog stripped", "could not compare (symbols)")
	s.wantDiff("--ignore (symbols) prog stripped")
}

func TestDiffIgnoresSymbolsAndTheirOwnTypes(t *testing.T) {
	s := newShell(t)
	s.libraries("gcc", `struct own { char c[1 + NEW]; } *debug_own; struct both { char c[2 + NEW]; } *debug_both, *public; int same;`)
	s.wantDiff("--ignore debug_* old.so new.so",
		"struct both: size grew from 2 to 3 bytes", "struct both: member c changed type from char [2] to char [3]")
	s.wantDiff("--all --ignore debug_* --ignore public old.so new.so")
}

func TestCTFThatALinkCarriedAlongYieldsToDWARF(t *testing.T) {
	s := newShell(t)
	s.Write("util.c", "short util;")
	s.Do("gcc -g -c util.c")
	s.innards("ctf convert util.o")
	s.libraries("gcc util.o", "char table[4 << NEW];")
	s.wantDiff("old.so new.so", "variable table: changed type from char [4] to char [8]")
	wantContains(t, s.innards("info new.so"), "types, ctf diff          yes       from DWARF")
	wantContains(t, s.innards("types new.so table"), "char table[8];")
}

func TestDiffSeesTheLabelsOfAnObject(t *testing.T) {
	s := newShell(t)
	s.compileVersions(`int v; __asm__(".globl reset; reset:");`, "int v;")
	s.wantDiff("old/a.o new/a.o", "symbol reset: removed")
	s.Do("objcopy -N a.c new/a.o nameless.o")
	s.wantDiff("new/a.o nameless.o")
}

func TestDiffOfDebugFilesSeesExports(t *testing.T) {
	withEach(t, []string{"gcc -fuse-ld=bfd", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld"}, func(s shell, cc string) {
		split := func() {
			s.Do("objcopy --only-keep-debug old.so old.debug")
			s.Do("eu-strip -f new.debug -o stripped new.so")
		}
		const source = "int stays(void) { return 1; } int leaves(void) { return 2; }"
		const change = "function leaves: changed from exported to local"
		s.libraries(cc, source, "{ global: stays; leaves; local: *; };", "{ global: stays; local: *; };")
		if !strings.Contains(s.Do("nm -D old.so"), "leaves") || strings.Contains(s.Do("nm -D new.so"), "leaves") {
			s.t.Fatal("the linker did not hide the function")
		}
		split()
		s.wantDiff("old.debug new.debug", change)
		s.wantDiff("old.so new.debug", change)
		s.wantDiff("new.so new.debug")

		s.libraries(cc, source, "A { global: stays; local: *; };", "B { global: stays; local: *; };")
		split()
		s.says(1, "ctf diff old.debug new.debug", "(versions)")
		s.says(1, "ctf diff old.so new.debug", "(versions)")
		s.wantDiff("--ignore (versions) old.debug new.debug")

		s.libraries(cc, source+`__asm__(".symver stays,f@A; .symver leaves,f@@B");`, "A {}; B {};", "A {}; B {};")
		split()
		s.wantDiff("--ignore (versions),f old.so new.debug")
		if r := s.try("ctf diff old.so new.debug"); r.Status != 1 || r.Stdout != "" {
			s.t.Errorf("a library differs from its debug file: %+v", r)
		}

		// A program has no exports.
		s.Write("main.c", "LINKAGE int n; int main(void) { return n; }")
		s.Do(cc + " -g -fPIE -pie -DLINKAGE= -o old.so main.c")
		s.Do(cc + " -g -fPIE -pie -DLINKAGE=static -o new.so main.c")
		split()
		s.wantDiff("old.debug new.debug")
	})
}
