package test

import (
	"fmt"
	"strings"
	"testing"
)

// Each change is one that breaks a program which was built for the old library.
func TestDiffSeesWhatCHasNoWordsFor(t *testing.T) {
	const overloads = `struct N { int n; }; struct V {
		#if NEW
		virtual int f(%[2]s; virtual int f(%[1]s;
		#else
		virtual int f(%[1]s; virtual int f(%[2]s;
		#endif
		}; int V::f(%[1]s { return 1; } int V::f(%[2]s { return 2; }`
	const either = "#if NEW\n%s\n#else\n%s\n#endif\n"
	withEach(t, []string{"g++ -xc++", "clang++ -fstandalone-debug -xc++"}, func(s shell, cc string) {
		for source, want := range map[string]string{
			fmt.Sprintf(overloads, "N *)", "N &)"):                                                  "virtual method f(N *) moved from slot 0 to 1",
			fmt.Sprintf(overloads, "N &)", "N &&)"):                                                 "virtual method f(N &&) moved from slot 1 to 0",
			fmt.Sprintf(overloads, ") &", ") &&"):                                                   "virtual method f() & moved from slot 0 to 1",
			fmt.Sprintf(either, "struct X {}; double X::*m;", "struct X {}; int X::*m;"):            "from int X::* to double X::*",
			fmt.Sprintf(either, "struct X {}; int (X::*m)(char *);", "struct X {}; int (X::*m)();"): "to int (X::*)(char *)",
		} {
			s.libraries(cc, source)
			wantContains(s.t, s.try("ctf diff old.so new.so").Stdout, want)
			s.innards("ctf diff new.so new.so")
		}
	})
}

func TestDiffOfCTFNamesTheClassesItCannotSee(t *testing.T) {
	s := newShell(t)
	s.libraries("g++ -xc++ -fvisibility=hidden", `#define API __attribute__((visibility("default")))
		struct Store { virtual int get() = 0; }; struct Mine : Store { int get() { return 1; } };
		extern "C" API Store *open_store() { return new Mine; }
		struct Token { int n; }; API int each(int (*visit)(Token)) { return visit({1}); }`)
	s.innards("ctf convert old.so")
	s.innards("ctf convert new.so")
	s.innards("ctf diff old.so new.so")
	s.innards("ctf convert -S old.so")
	s.says(1, "ctf diff old.so new.so", "Store: CTF does not hold virtual", "Token: CTF does not say how")
	s.innards("ctf diff --ignore Store,Token old.so new.so")
}

func TestVariableWithAFlexibleMemberHasItsSymbolsSize(t *testing.T) {
	s := newShell(t)
	s.libraries("gcc", "const struct list { int n, a[]; } list = {1, {[3 * NEW + 1] = 1}};")
	wantContains(t, s.Do("nm -S -td new.so"), "024 R list")
	wantContains(t, s.innards("types new.so list"), "list; /* 24 bytes")
	wantContains(t, s.try("ctf diff old.so new.so").Stdout, "variable list: size grew from 12 to 24 bytes")
}

func TestDiffSeesFloatingPointConventions(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "long double half(long double x, float y) { return x / y; }")
	for _, c := range []struct{ cc, before, after, want string }{
		{"clang --target=thumbv7em-none-eabi -mcpu=cortex-m4", "-mfloat-abi=softfp", "-mfloat-abi=hard", "from soft to hard"},
		{"clang --target=armebv7a-none-eabi", "-mfloat-abi=hard", "-mfloat-abi=soft", "from hard to soft"},
		{"clang --target=riscv64 -march=rv64gc", "-mabi=lp64", "-mabi=lp64d", "from soft to double"},
		{"clang --target=mips-linux-gnu", "-mhard-float", "-msoft-float", "from double to soft"},
		{"clang --target=powerpc64le-linux-gnu", "-mabi=ibmlongdouble", "-mabi=ieeelongdouble -w", "from ibm128 to ieee128"},
		{"gcc", "-mlong-double-80", "-mlong-double-128", "to _Float128 (_Float128, float)"},
	} {
		if c.cc == "gcc" && !strings.HasPrefix(s.Do("gcc -dumpmachine"), "x86_64") {
			continue
		}
		s.Do(c.cc + " -g -c -o old.o a.c " + c.before)
		s.Do(c.cc + " -g -c -o new.o a.c " + c.after)
		s.sh("rm -f *.a; ar rcS old.a old.o; ar rcS new.a new.o")
		wantContains(t, s.try("ctf diff old.o new.o").Stdout, c.want)
		wantContains(t, s.try("ctf diff old.a new.a").Stdout, c.want)
		s.innards("ctf diff new.o new.o")
	}
}

func TestBitFieldsKeepTheirEnums(t *testing.T) {
	withEach(t, []string{"gcc", "clang -gdwarf-4"}, func(s shell, cc string) {
		const source = `enum tide { EBB, FLOW } t; typedef enum { DIM, LIT } lamp; lamp l;
			struct buoy {
			#if NEW
			%s;
			#else
			%s;
			#endif
			}; int read(struct buoy *b) { return b->f; }`
		for _, c := range []struct{ before, after, want string }{
			{"enum tide f:2", "lamp f:2", "member f changed type from enum tide:2 to lamp:2"},
			{"lamp f:32", "enum tide f:32", "member f changed type from lamp:32 to enum tide:32"},
			{"enum tide f:2", "unsigned f:2", "member f changed type from enum tide:2 to unsigned int:2"},
			{"enum { A, B } f:2", "enum { B, A } f:2", "struct buoy.f: enumerator A changed from 0 to 1"},
		} {
			s.libraries(cc, fmt.Sprintf(source, c.after, c.before))
			if s.Try("abidiff", "--harmless", "old.so", "new.so").Status&4 == 0 {
				s.t.Errorf("abidiff sees no change from %s to %s", c.before, c.after)
			}
			if !strings.Contains(c.before, "{") {
				said := s.Run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "ptype struct buoy", "old.so")
				wantContains(s.t, strings.ReplaceAll(said, " : ", ":"), c.before+";")
				wantContains(s.t, s.innards("types old.so buoy"), c.before+";")
			}
			wantContains(s.t, s.try("ctf diff old.so new.so").Stdout, c.want)
			s.Write("old.h", s.innards("types --header old.so buoy"))
			s.Do(cc + " -fsyntax-only -xc old.h")
			s.innards("ctf convert new.so")
			s.innards("ctf convert -S -o bare.so old.so")
			wantContains(s.t, s.try("ctf diff old.so new.so").Stdout, c.want)
			s.wantDiff("old.so bare.so")
		}
	})
}

func TestDiffSeesTheSignOfAnEnum(t *testing.T) {
	withEach(t, []string{"g++ -xc++", "clang++ -xc++"}, func(s shell, cc string) {
		for _, body := range []string{"{}", "{ low, high }"} {
			s.libraries(cc, "#if NEW\n#define SIGN unsigned\n#else\n#define SIGN\n#endif\n"+
				"enum class Level : SIGN short "+body+"; int widen(Level l) { return (int)l; }")
			r := s.try("ctf diff old.so new.so")
			wantContains(s.t, r.Stdout, "enum Level: underlying type changed from signed to unsigned")
			if r.Status != 3 {
				s.t.Errorf("exit status %d, want 3", r.Status)
			}
			s.innards("ctf diff new.so new.so")
		}
	})
}

func TestDiffTellsNamesakesApart(t *testing.T) {
	withEach(t, []string{"g++ -xc++", "clang++ -xc++"}, func(s shell, cc string) {
		s.libraries(cc, `#if NEW
			#define PICK(before, after) after
			#else
			#define PICK(before, after) before
			#endif
			struct In { enum { SIZE = PICK(20, 30) }; }; struct Out { enum { SIZE = 20 }; };
			template <class T> using Ref = T *;
			struct Pipe { Ref<In> in; Ref<Out> out; Ref<PICK(Out, In)> last; In first; Out second; };
			int room(Pipe *p) { return p->in ? (int)In::SIZE : (int)Out::SIZE; }
			int one() { PICK(, typedef char Cell; Cell c = 0; return c;) return 0; }
			int two() { PICK(typedef long Cell; Cell c = 0; return c;, ) return 0; }`)
		got := s.try("ctf diff old.so new.so").Stdout
		wantContains(s.t, got, "enumerator In::SIZE changed from 20 to 30", "struct Pipe: member last changed type")
		if strings.Count(got, "\n") != 2 {
			s.t.Errorf("want two changes, got\n%s", got)
		}
		wantContains(s.t, s.innards("types new.so Out::SIZE"), "= 20")
	})
}
