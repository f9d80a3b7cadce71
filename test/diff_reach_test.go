package test

import (
	"strings"
	"testing"
)

func TestDiffFollowsPointersToMembers(t *testing.T) {
	const class = "struct S { int a;\n#if NEW\n~S() {}\n#endif\n}; S s; struct T {} t;\n"
	withEach(t, []string{"g++ -xc++", "clang++ -xc++"}, func(s shell, cc string) {
		for _, export := range []string{"int (T::*m)(S);", "S (*T::*m)();"} {
			s.libraries(cc, class+export)
			wantContains(s.t, s.try("ctf diff old.so new.so").Stdout, "struct S: is now passed by address")
			s.innards("ctf diff new.so new.so")
		}
		s.libraries(cc, "struct V { virtual void f(); int a; }; int V::*offset;")
		s.says(1, "ctf diff old.so new.so", "V: the class is only declared")
	})
}

func TestDiffTakesArraysAsEitherCompilerSpellsThem(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `typedef unsigned char id[N]; typedef const id fixed; typedef id two[2];
		id now; const id none = {0}; const volatile two both; fixed *last; struct dev { const id ids[3]; } dev; void f(const id *p) {}
		typedef const int number; const number *twice;`)
	s.Do("gcc -g -c -DN=16 a.c -o gcc.o")
	s.Do("clang -g -c -DN=16 a.c -o clang.o")
	s.Do("clang -g -c -DN=8 a.c -o short.o")
	s.innards("ctf diff gcc.o clang.o")
	wantContains(t, s.try("ctf diff gcc.o short.o").Stdout, "variable none: changed type", "typedef id: changed")
	s.Write("a.cc", "struct S { int a; } s; typedef S two[2]; const two *p;")
	s.Do("g++ -g -c a.cc -o gcc.o")
	s.Do("clang++ -g -c a.cc -o clang.o")
	s.innards("ctf diff gcc.o clang.o")
}

func TestDiffSeesAParameterChangeItsRegister(t *testing.T) {
	s := newShell(t)
	if !strings.HasPrefix(s.Do("gcc -dumpmachine"), "x86_64") {
		t.Skip("the registers are those of x86-64")
	}
	s.libraries("gcc -O1", "struct __attribute__((aligned(8))) s { float a;\n#if NEW\nint : 32;\n#endif\n}; float f(struct s s) { return s.a; }")
	wantContains(t, s.try("ctf diff old.so new.so").Stdout, "function f: parameter 1 moved from floating-point to integer registers")
	s.Do("gcc -g -O0 -fPIC -shared -DNEW=1 lib.c -o plain.so")
	s.innards("ctf diff plain.so new.so")
	s.Write("union.c", "union u { float f; int i; }; float get(union u x) { return x.f; }")
	s.Do("gcc -g -O2 -fPIC -shared union.c -o gcc.so")
	s.Do("clang -g -O2 -fPIC -shared union.c -o clang.so")
	s.innards("ctf diff gcc.so clang.so")
}

func TestDiffNamesAThrownClassThatIsNotDescribed(t *testing.T) {
	s := newShell(t)
	const source = "struct Error { int code[1 + NEW]; }; void f() { throw Error{7}; }"
	s.libraries("g++ -xc++ -O2", source)
	s.says(1, "ctf diff old.so new.so", "Error: its typeinfo is exported")
	s.innards("ctf diff --ignore Error old.so new.so")
	s.libraries("g++ -xc++ -O2 -fno-eliminate-unused-debug-types", source)
	wantContains(t, s.try("ctf diff old.so new.so").Stdout, "struct Error: size grew")
}

func TestDiffAcceptsOrdinaryClasses(t *testing.T) {
	withEach(t, []string{"g++ -O2 -xc++", "clang++ -O2 -xc++"}, func(s shell, cc string) {
		s.libraries(cc, `int n; struct B { ~B(); }; B::~B() { n++; } struct D : B { ~D(); }; D::~D() {}
			enum Mode { fast }; namespace ns { template <class T, Mode> struct V { virtual T f() { return 0; } }; }
			ns::V<unsigned long, fast> v; inline void *local() { struct L { virtual void f() {} }; return new L; } void *p = local();`)
		s.innards("ctf diff old.so new.so")
	})
}
