package test

import (
	"strings"
	"testing"
)

func TestDiffSeesRecordedConventions(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "struct pair { int x, y; }; ATTRIBUTE struct pair twice(int n) { return (struct pair){n, n}; }\n"+
		"#if WIDE\ntypedef int wide __attribute__((vector_size(32))); wide same(wide v) { return v; }\n#endif")
	for _, c := range []struct{ cc, before, after, want string }{
		{"gcc", "", "-mabi=ms", "calling convention: changed from sysv to ms"},
		{"gcc", "", "-mabi=sysv -freg-struct-return -O2", ""},
		{"gcc -gsplit-dwarf", "", "-fpcc-struct-return", "from registers to memory"},
		{"gcc", "", "-fcall-used-rbx", "from standard to rbx used"},
		{"gcc", "", "-mavx2", ""},
		{"gcc -DWIDE", "", "-mavx2", "32-byte vector arguments: changed from memory to registers"},
		{"gcc -DWIDE", "-march=x86-64-v3", "-mavx512f", ""},
		{"gcc -m32", "-mregparm=1", "-mregparm=3", "from 1 to 3"},
		{"gcc -m32", "-mrtd", "", "from callee to caller"},
		{"gcc -m32", "", "-fpcc-struct-return -mregparm=0", ""},
		{"clang", "--target=aarch64", "--target=riscv64", "machine: changed from aarch64 to riscv"},
		{"clang", "--target=aarch64", "--target=aarch64_be", "from little-endian to big-endian"},
		{"clang --target=aarch64", "", "-UATTRIBUTE -DATTRIBUTE=[[clang::aarch64_vector_pcs]] -std=c2x", "from standard to variant"},
		{"clang --target=mips64", "-march=mips32 -mabi=32", "-mabi=n32", "from o32 to n32"},
		{"clang --target=powerpc64", "-mabi=elfv1", "-mabi=elfv2", "from elfv1 to elfv2"},
		{"clang --target=armv7a-none-eabi", "", "-fshort-wchar", "from 4 bytes to 2 bytes"},
		{"clang --target=riscv32", "-march=rv32i", "-march=rv32imc", ""},
	} {
		if strings.HasPrefix(c.cc, "gcc") && !strings.HasPrefix(s.Do("gcc -dumpmachine"), "x86_64") {
			continue
		}
		s.Do(c.cc + " -DATTRIBUTE= -w -g -c -o old.o a.c " + c.before)
		s.Do(c.cc + " -DATTRIBUTE= -w -g -c -o new.o a.c " + c.after)
		if c.want == "" {
			s.innards("ctf diff old.o new.o")
		} else {
			wantContains(t, s.try("ctf diff old.o new.o").Stdout, c.want)
		}
	}
}

func TestDiffAndTypesKeepAddressSpaces(t *testing.T) {
	s := newShell(t)
	if !strings.HasPrefix(s.Do("gcc -dumpmachine"), "x86_64") {
		t.Skip("the segments are those of x86")
	}
	s.libraries("gcc", "#if !NEW\n#define __seg_gs\n#endif\nint get(const int __seg_gs *p, char *__seg_fs *q) { return *p + **q; }")
	wantContains(t, s.innards("types new.so get"), "const __seg_gs int *")
	wantContains(t, s.try("ctf diff old.so new.so").Stdout, "to int (const __seg_gs int *, char *__seg_fs *)")
	s.Write("new.h", s.innards("types --header new.so get"))
	s.Do("gcc -fsyntax-only -DNEW=1 -include new.h lib.c")
}

func TestSymbolizeTellsModulesOfOneNameApart(t *testing.T) {
	s := newShell(t)
	s.Write("main.c", "void show(void); int main(void) { show(); }")
	for _, name := range []string{"one", "two"} {
		s.Write(name+".c", "#include <execinfo.h>\nvoid show(void) { void *"+name+"; backtrace(&"+name+", 1); backtrace_symbols_fd(&"+name+", 1, 1); }")
		s.sh("d=" + name + `; mkdir $d; gcc -g -shared -fPIC -Wl,--build-id $d.c -o $d/lib.so
			gcc main.c "$PWD/$d/lib.so" -o main; ./main > $d.log; cat $d.log >> both.log`)
	}
	wantContains(t, s.innards("symbolize -e one/lib.so both.log"), "two.c")
	wantContains(t, s.try("symbolize -e one/lib.so two.log").Stderr, "another build")
}

// The compiler refuses a definition whose convention is not that of the header's declaration.
func TestHeaderKeepsEveryConventionOfClang(t *testing.T) {
	s := newShell(t)
	for target, attributes := range map[string]string{
		"x86_64":                     "ms_abi vectorcall regcall intel_ocl_bicc preserve_most preserve_all preserve_none swiftcall swiftasynccall",
		"i386":                       "stdcall fastcall thiscall pascal",
		"armv7a-linux-gnueabihf":     `pcs("aapcs") pcs("aapcs-vfp")`,
		"aarch64 -march=armv8-a+sve": "ms_abi preserve_most ?aarch64_vector_pcs ?aarch64_sve_pcs",
		"riscv64 -march=rv64gcv":     "riscv_vector_cc ?riscv_vls_cc(256)",
	} {
		cc := "clang -Werror -g -c --target=" + target
		for attribute := range strings.FieldsSeq(attributes) {
			attribute, isAmbiguous := strings.CutPrefix(attribute, "?")
			s.Write("f.c", "__attribute__(("+attribute+")) void f(int x) {}\n")
			if s.Try("sh", "-c", cc+" f.c").Status != 0 {
				t.Logf("this clang lacks %s", attribute)
				continue
			}
			header := s.innards("types --header f.o")
			s.Write("f.h", header)
			s.Do(cc + " -include f.h -o again.o f.c")
			if strings.Contains(header, "f(int") == isAmbiguous {
				t.Errorf("%s gave\n%s", attribute, header)
			}
			if isAmbiguous {
				s.says(1, "ctf diff f.o again.o", "could not compare f:", "several calling conventions")
				s.innards("ctf diff --ignore f f.o again.o")
			}
		}
	}
}
