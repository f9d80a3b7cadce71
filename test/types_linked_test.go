package test

import (
	"fmt"
	"strings"
	"testing"
)

func TestRedirectedSymbolsLoseTheirTypes(t *testing.T) {
	choices := []string{"-O0", "-O2", "-ffunction-sections", "-ffunction-sections -fdata-sections -Wl,--gc-sections,-E", "-fuse-ld=lld", "-fuse-ld=gold"}
	withEach(t, choices, func(s shell, flags string) {
		s.writeAll(map[string]string{
			"m.c": "int hook(int a) { return a; } int keep(void) { return 7; } char level = 1; int main(void) { return 0; }",
			"r.c": "double real(double a, double b) { return a * b; } double depth = 2; long after = 3;",
		})
		s.Do("gcc -g -c m.c r.c " + flags)
		s.Do("gcc -o prog m.o r.o -Wl,--defsym=hook=real,--defsym=level=depth " + flags)
		if s.sh("nm prog | grep -E ' (hook|real)$' | cut -d' ' -f1 | uniq | wc -l") != "1\n" {
			s.t.Fatal("the linker did not redirect the symbol")
		}
		fromDWARF := s.innards("types prog")
		s.Run(innards, "ctf", "merge", "-a", "-o", "prog", "m.o", "r.o")
		merged := s.innards("types prog")
		for _, got := range []string{fromDWARF, merged} {
			wantContains(s.t, got, "double real(double, double);", "int keep(void);", "int main(void);", "long after;")
			if strings.Contains(got, "int hook(int)") || strings.Contains(merged, "char level") {
				s.t.Errorf("an overridden definition gives its type:\n%s", got)
			}
		}
	})
}

func TestTypesOfConvertedObjectsSurviveAPlainLink(t *testing.T) {
	withEach(t, []string{"a.o", "a.o b.o"}, func(s shell, converted string) {
		s.writeAll(map[string]string{
			"a.c": "struct shared { char c; }; struct first { struct shared s; long n; } a;",
			"b.c": "enum second { ON = 5 } b;",
			"c.c": "struct shared { char c; } c;",
		})
		s.Do("gcc -g -fPIC -c a.c b.c c.c")
		for object := range strings.FieldsSeq(converted) {
			s.innards("ctf convert -S " + object)
		}
		s.Do("gcc -shared -o lib.so a.o b.o c.o")
		s.says(0, "types lib.so", "only CTF", "struct first")
		s.says(0, "embed -S -o embedded.so lib.so", "only CTF")
		s.says(0, "ctf convert -S -o converted.so lib.so", "only CTF")
		for _, file := range []string{"lib.so", "embedded.so", "converted.so"} {
			s.Write("use.c", s.try("types --header "+file).Stdout+"_Static_assert(sizeof(struct first) == 16 && ON == 5 && sizeof c == 1, \"\");")
			s.Do("gcc -fsyntax-only use.c")
		}
	})
}

func TestLinkedGNUCTFHasTrueSizesOfBitFields(t *testing.T) {
	bodies := []string{
		"{ unsigned a:12, b:20; }", "{ unsigned long long a:12, b:40; }", "{ unsigned short a:9, b:7; char c; }", "{ char c; unsigned a:24; }",
		"{ int n; unsigned long long a:3, b:29; }", "{ char c; unsigned a:9, b:17; }", "{ char c; struct s0 in; }",
		"__attribute__((packed)) { char c; unsigned a:20, b:20; }", "__attribute__((packed)) { char c; int n; unsigned a:24; }",
		"__attribute__((packed)) { char c; struct s0 in; }", "{ long long n; unsigned a:8, b:24; }",
	}
	withEach(t, []string{"-m64", "-m32"}, func(s shell, width string) {
		s.needGCTF()
		var source strings.Builder
		for i, body := range bodies {
			attribute, members, _ := strings.Cut(body, "{")
			fmt.Fprintf(&source, "struct %s s%d {%s; int f%[2]d(struct s%[2]d *p) { return !p; }\n", attribute, i, members)
		}
		s.Write("a.c", source.String())
		s.Do("gcc -g -fPIC -shared -nostdlib -o dwarf.so a.c " + width)
		s.Do("gcc -gctf -fPIC -shared -nostdlib -o ctf.so a.c " + width)
		if r := s.try("ctf diff dwarf.so ctf.so"); r.Status != 0 || !strings.Contains(r.Stderr, "taken not to be packed") {
			s.t.Errorf("exit status %d\n%s%s", r.Status, r.Stdout, r.Stderr)
		}
	})
}

func TestEmptyArraysHaveNoBytes(t *testing.T) {
	withEach(t, []string{"gcc -fsanitize=address", "clang", "clang -fsanitize=address", "clang --target=aarch64-linux-gnu -fsanitize=hwaddress"}, func(s shell, cc string) {
		s.Write("a.c", `int marker[0]; static char own[0]; char *use = own; _Static_assert(sizeof marker + sizeof own == 0, "");`)
		s.Do(cc + " -g -c a.c")
		if got := s.innards("types a.o"); strings.Count(got, "[]; /* 0 bytes") != strings.Count(got, "]; /*") {
			s.t.Errorf("got\n%s", got)
		}
	})
}

func TestPointersThatClangGivesNoSize(t *testing.T) {
	withEach(t, []string{"--target=msp430 -DNEAR=", "--target=avr -DNEAR=", "--target=x86_64-linux-gnu -fms-extensions -DNEAR=__ptr32"}, func(s shell, flags string) {
		const source = "struct node { struct node *NEAR next; int n; char *NEAR name; int last; char *far; } node; char *p;"
		s.Write("a.c", source)
		s.Do("clang -w -g -c a.c " + flags)
		wantContains(s.t, s.innards("types a.o p"), "char *p;")
		s.Write("made.c", s.innards("types --header --assert a.o")+strings.ReplaceAll(source, "node", "true_node")+
			`_Static_assert(sizeof node.next == sizeof true_node.next && sizeof node.far == sizeof p && sizeof node == sizeof true_node, "");
			_Static_assert(sizeof(*node.far) == 1 && sizeof(node.name + 0) == sizeof true_node.name, "");`)
		s.Do("clang -w -fsyntax-only made.c " + flags)
	})
}
