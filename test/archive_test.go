package test

import (
	"strings"
	"testing"
)

func TestStaticLibraries(t *testing.T) {
	withEach(t, []string{"ar rcs", "ar rcsT", "llvm-ar --format=bsd rcs"}, func(s shell, ar string) {
		s.writeAll(map[string]string{
			"ring.c":  "struct ring { int head, tail; }; int used(struct ring *r) { return r->head - r->tail; }",
			"queue.c": "struct ring { int head, tail; } queue = { 5, 2 };",
			"main.c":  "extern struct ring queue; int used(struct ring *); int main(void) { return used(&queue) != 3; }",
			"notes":   "not an object",
		})
		s.Do("gcc -g -c ring.c queue.c")
		s.Do(ar + " lib.a ring.o notes queue.o")
		s.wantCarried(s.info("lib.a"), "archive members dwarf ctf=absent")
		before := s.innards("types lib.a")
		wantContains(s.t, before, "int used(struct ring *);", "struct ring queue;")
		s.innards("ctf convert -o copy.a lib.a")
		s.wantCarried(s.info("ring.o"), "object ctf=absent")
		s.innards("ctf convert --raw -o lib.ctf lib.a")
		wantContains(s.t, s.innards("ctf dump -t lib.ctf"), "STRUCT ring")

		s.innards("ctf convert -S lib.a")
		s.wantCarried(s.info("lib.a"), "archive ctf dwarf=absent")
		if after := s.innards("types lib.a"); after != before || strings.Count(after, "struct ring {") != 1 {
			s.t.Errorf("the types were\n%s\nand are\n%s", before, after)
		}
		wantContains(s.t, s.innards("ctf dump lib.a"), "ring.o", "queue.o", "STRUCT ring")
		s.wantDiff("copy.a lib.a")
		s.Do("clang -fuse-ld=lld -o prog main.c lib.a")
		s.Do("./prog")
		s.Do("ar rc less.a ring.o")
		s.wantDiff("lib.a less.a", "variable queue: removed: struct ring queue")
	})
}

func TestMembersWithoutTypes(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{"typed.c": "int typed;", "bare.c": "int bare;"})
	s.sh("gcc -g -c typed.c && gcc -c bare.c && ar rc some.a typed.o bare.o && ar rc none.a bare.o && ar rc text.a bare.c")
	s.says(0, "types some.a typed", "no types in 1 member", "bare.o")
	s.says(0, "ctf convert some.a", "1 member: bare.o")
	if got := s.info("some.a").commands["types"]; got != "partly" {
		t.Errorf("info says %q of types", got)
	}
	s.unchanged("none.a", func() {
		s.says(1, "ctf convert none.a", "none.a(bare.o): no debug information")
		s.says(1, "ctf convert text.a", "no ELF object")
	})
}

func TestCompressedModules(t *testing.T) {
	withEach(t, []string{"xz .xz", "gzip .gz", "zstd .zst"}, func(s shell, choice string) {
		tool, suffix, _ := strings.Cut(choice, " ")
		module := "net.ko" + suffix
		s.Write("net.c", "long probe(char *name) { return *name; }")
		s.Do("gcc -g -c -o net.ko net.c")
		s.Do(tool + " -k net.ko")
		s.wantCarried(s.info(module), "object dwarf")
		s.wantDiff("net.ko " + module)
		s.innards("ctf convert -S " + module)
		s.innards("ctf convert -S net.ko")
		if s.Do(tool+" -dc "+module) != string(s.Read("net.ko")) {
			s.t.Error("the module differs from the one that was converted uncompressed")
		}
		wantContains(s.t, s.innards("ctf dump -f "+module), "probe")
	})
}

func TestRawCTFOfStrippedMembers(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{"a.c": "struct left { char c; long n; } left;", "b.c": "struct right { short s[3]; } right;"})
	s.sh("gcc -g -c a.c b.c && ar rc dwarf.a a.o b.o")
	wantContains(t, s.Do("pahole --sizes a.o")+s.Do("pahole --sizes b.o"), "left\t16", "right\t6")
	s.innards("ctf convert -S a.o")
	s.Do("ar rc mixed.a a.o b.o")
	s.innards("ctf convert -S -o ctf.a dwarf.a")
	for _, name := range []string{"dwarf", "mixed", "ctf"} {
		s.innards("ctf convert --raw -o " + name + ".ctf " + name + ".a")
		wantContains(t, s.innards("types "+name+".ctf left right"), "/* 16 bytes", "/* 6 bytes")
		s.wantDiff("dwarf.ctf " + name + ".ctf")
	}
}
