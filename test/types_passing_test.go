package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// The machine code tells how a class is passed: a C caller gets its number back only if that is by value.
func TestClassesArePassedAsTheCompilerDoes(t *testing.T) {
	bodies := []string{
		"", "~S() {}", "~S() = default;", "S(const S &);", "S(S &&);", "S(const S &) = default;", "S(const S &) = delete;",
		"S(const S &) = delete; S(S &&) = default;", "S &operator=(S &&);", "S &operator=(S &&) = default;",
		"S &operator=(S &&); S(const S &) = default;", "S &operator=(const S &);", "S(S *);", "S(int &);",
		"struct In { ~In() {} }; [[no_unique_address]] In in;",
	}
	var before, after, caller strings.Builder
	for i, body := range bodies {
		const format = "struct s%d { int x; %s }; extern \"C\" int f%[1]d(s%[1]d s) { return s.x; }\n"
		fmt.Fprintf(&before, format, i, "")
		fmt.Fprintf(&after, format, i, strings.ReplaceAll(body, "S", fmt.Sprint("s", i)))
		fmt.Fprintf(&caller, "int f%d(int *); if (f%[1]d(&mark) == mark) printf(\"%[1]d \");\n", i)
	}
	withEach(t, []string{"gcc", "clang -fstandalone-debug"}, func(s shell, cc string) {
		s.writeAll(map[string]string{
			"old.cc": before.String(), "new.cc": after.String(),
			"caller.c": "#include <stdio.h>\nint mark = 1; int main(void) { printf(\" \");\n" + caller.String() + "}",
		})
		s.Do(cc + " -g -O1 -c old.cc new.cc")
		s.Do("gcc -o caller caller.c new.o")
		byAddress, changes := s.Do("./caller"), s.try("ctf diff old.o new.o").Stdout
		fromDWARF := s.innards("types --header new.o")
		s.innards("ctf convert new.o")
		fromBoth := s.innards("types --header new.o")
		s.innards("ctf convert -S new.o")
		fromCTF := s.innards("types --header new.o")
		for i, body := range bodies {
			want, declaration := strings.Contains(byAddress, fmt.Sprintf(" %d ", i)), fmt.Sprintf(" f%d(", i)
			if strings.Contains(changes, fmt.Sprintf("struct s%d: is now passed by address", i)) != want {
				s.t.Errorf("by address is %v with %q, but the changes are\n%s", want, body, changes)
			}
			if strings.Contains(fromDWARF, declaration) == want || strings.Contains(fromBoth, declaration) == want || strings.Contains(fromCTF, declaration) {
				s.t.Errorf("by address is %v with %q, which a header has wrong", want, body)
			}
		}
	})
}

// The machine code passes only the first of each pair by value, which gcc's DWARF does not show.
func TestPassingThatDWARFCannotTellIsNotGuessed(t *testing.T) {
	const template = "template<class T> struct In { %s }; In<int> in;"
	cases := map[string][2]string{
		"-std=c++17":               {"S(const S &, int);", "S(const S &, int = 0);"},
		"-gdwarf-4 -gstrict-dwarf": {"~S() = default;", "~S() {}"},
		"-gdwarf-3 -gstrict-dwarf": {"S &operator=(const S &);", "S &operator=(S &&);"},
		"-std=c++20":               {fmt.Sprintf(template, "~In() requires (sizeof(T) > 8) {} ~In() = default;"), fmt.Sprintf(template, "~In() {}")},
	}
	withEach(t, []string{"gcc"}, func(s shell, cc string) {
		s.Write("caller.c", "#include <stdio.h>\nint mark = 1, f(int *); int main(void) { putchar('0' + (f(&mark) == mark)); }")
		s.Do("gcc -c caller.c")
		for flags, bodies := range cases {
			for i, name := range []string{"old", "new"} {
				s.Write(name+".cc", "struct S { int x; "+bodies[i]+" }; extern \"C\" int f(S s) { return s.x; }")
				s.Do(cc + " -g -O1 -c " + flags + " " + name + ".cc")
				s.Do("gcc -o caller caller.o " + name + ".o")
				wantContains(s.t, s.Do("./caller"), fmt.Sprint(i))
			}
			got := s.try("ctf diff --json old.o new.o").Stdout
			wantContains(s.t, got, `"equal":false`)
			wantContains(s.t, got, "does not tell whether the class is passed")
			if strings.Contains(got, "passing-changed") || strings.Contains(s.innards("types --header new.o"), " f(") {
				s.t.Errorf("the passing of %q was guessed:\n%s", bodies, got)
			}
		}
	})
}

func TestLTOObjectsAreNotSaidToLackDebugFlags(t *testing.T) {
	withEach(t, []string{"gcc"}, func(s shell, cc string) {
		s.Write("a.c", "int f(int x) { return x; }")
		s.Do(cc + " -g -flto -c a.c")
		for _, command := range []string{"embed", "types", "ctf convert"} {
			wantContains(s.t, s.try(command+" a.o").Stderr, "an LTO object")
		}
	})
}

func TestVectorsAreNotArrays(t *testing.T) {
	withEach(t, []string{"gcc", "clang"}, func(s shell, cc string) {
		s.libraries(cc+" -O1", "struct quad {\n#if NEW\nfloat v __attribute__((vector_size(16)));\n#else\nfloat v[4];\n#endif\n};"+
			"float last(struct quad q) { return q.v[3]; }")
		s.Write("main.c", "struct quad { float v[4]; }; float last(struct quad); int main(void) { return last((struct quad){{1, 2, 3, 4}}) != 4; }")
		s.sh("gcc -o old main.c ./old.so && ./old")
		s.wantDiff("old.so new.so", "struct quad: member v changed type from float [4] to float __attribute__((vector_size(16)))")
		wantContains(s.t, s.innards("types --header old.so"), " last(")
		s.innards("ctf convert -o both.so new.so")
		for _, file := range []string{"new.so", "both.so"} {
			if header := s.innards("types --header " + file); strings.Contains(header, " last(") {
				s.t.Errorf("an array would go in other registers:\n%s", header)
			}
		}
	})
}

func TestDiffDoesNotPassClassesThatAreLeftOut(t *testing.T) {
	s := newShell(t)
	for cc, flag := range map[string]string{"gcc": "-femit-class-debug-always", "clang": "-fstandalone-debug"} {
		const source = "struct Port {\n#if NEW\nvirtual void shut() = 0;\n#endif\nvirtual void open() = 0; }; extern \"C\" void start(Port *p) { p->open(); }"
		s.libraries(cc+" -xc++", source)
		if strings.Contains(s.Do("readelf -wi new.so"), "shut") {
			t.Fatalf("%s describes the class", cc)
		}
		s.says(1, "ctf diff old.so new.so", "Port", flag)
		s.wantDiff("--ignore Port old.so new.so")
		s.innards("ctf convert old.so")
		s.says(1, "ctf diff old.so new.so", "Port")
		s.libraries(cc+" -xc++ "+flag, source)
		s.wantDiff("old.so new.so", "struct Port: virtual method shut added", "struct Port: virtual method open moved from slot 0 to 1")
	}
	s.libraries("gcc", "struct handle; int use(struct handle *h) { return !h; }")
	s.wantDiff("old.so new.so")
	s.libraries("gcc -xc++", "#include <iosfwd>\n#include <cstdio>\nint use(std::ostream &, FILE *f) { return !f; }")
	s.wantDiff("old.so new.so")
}

// LLVM's own form of each function tells what it really takes.
func TestPromotedPointersGiveNoPrototype(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `struct two { long a, b; }; int g;
		#define LOCAL static __attribute__((noinline))
		LOCAL int one(int *p) { return *p * g; }
		LOCAL long both(struct two *p) { return p->a * p->b; }
		LOCAL int kept(int *p, int i) { return p[i]; }
		LOCAL int idle(int *p) { return 0; } int (*hook)(int *) = idle;
		long f(int c, struct two *t, int *v) { return one(&c) + both(t) + kept(v, c); }`)
	s.Do("clang -g -O3 -c a.c")
	code := s.Do("clang -O3 -S -emit-llvm -o - a.c")
	for _, name := range []string{"one", "both", "kept", "idle"} {
		takesPointer := regexp.MustCompile(`define .*@` + name + `\((ptr|\S+\*) `).MatchString(code)
		if isTyped := s.try("types a.o "+name).Status == 0; isTyped != takesPointer {
			t.Errorf("%s has a type: %v; it takes a pointer: %v", name, isTyped, takesPointer)
		}
	}
}
