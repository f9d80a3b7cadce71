package test

import (
	"slices"
	"strings"
	"testing"
)

const holding = "#define HOLD(name, n) __attribute__((noipa)) int name(int i) { volatile char b[n]; b[i] = 1; return b[0]; }\n"

func (f stackFigure) isUnknownFor(kind, function string) bool {
	return slices.ContainsFunc(f.Unknowns, func(u stackReason) bool { return u.Kind == kind && u.Function == function })
}

func TestFurtherFilesAreToldApart(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", holding+"static HOLD(helper, 3000) HOLD(unused, 10) int serve(int i) { return helper(i) + 1; } int main(void) { return 0; }")
	s.Write("app.c", holding+"static HOLD(helper, 1000) int serve(int); int main(int n) { return helper(n) + serve(n); }")
	s.Do("x86_64-linux-gnu-gcc -O1 -shared -fPIC -o libserve.so lib.c")
	s.Do("x86_64-linux-gnu-gcc -O1 -w -o app app.c -L. -lserve -Wl,-z,now")

	roots := s.stackFigures("app libserve.so").Roots
	if len(roots) != 1 || roots[0].Verdict != "bound" || roots[0].Path[2].Function != "libserve.so:helper" {
		t.Errorf("the default roots are %+v", roots)
	}
	if all := s.innards("stack -a app libserve.so"); strings.Contains(all, "unused") {
		t.Errorf("-a starts from a library's function:\n%s", all)
	}
	for name, least := range map[string]int64{"helper": 1000, "app:helper": 1000, "libserve.so:helper": 3000} {
		if got := s.stackFigures("-e " + name + " app libserve.so").Roots[0].Bytes; got < least || got > least+200 {
			t.Errorf("%s needs %d bytes", name, got)
		}
	}
	s.Write("vague.toml", "[functions.helper]\nframe = 9000\n")
	s.says(1, "stack --config vague.toml app libserve.so", "app:helper", "libserve.so:helper")
	s.Write("exact.toml", "[functions.\"libserve.so:helper\"]\nframe = 9000\n")
	roots = s.stackFigures("--config exact.toml -e main,helper app libserve.so").Roots
	if roots[0].Bytes < 9000 || roots[1].Bytes > 1200 {
		t.Errorf("the library's helper was given a size, and the roots are %+v", roots)
	}
}

func TestLazyBindingAcrossFiles(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", holding+"HOLD(serve, 100) int apply(int (*f)(int)) { return f(0) + 1; }")
	s.Write("app.c", `int serve(int); int (*volatile kept)(int);
		int direct(void) { return serve(0) + 1; }
		int by_pointer(void) { kept = serve; return kept(0) + 1; }
		int main(void) { return 0; }`)
	s.Do("x86_64-linux-gnu-gcc -O1 -shared -fPIC -o libserve.so lib.c")
	for how, isLazy := range map[string]bool{"lazy": true, "now": false} {
		s.Do("x86_64-linux-gnu-gcc -O1 -fno-pie -no-pie -o app app.c -L. -lserve -Wl,-z," + how)
		for _, root := range s.stackFigures("-e direct,by_pointer app libserve.so").Roots {
			if root.Bytes < 100 || root.isUnknownFor("external", "_dl_runtime_resolve") != isLazy {
				t.Errorf("with -z %s: %+v", how, root)
			}
		}
	}
}

func TestFilesThatDoNotFitAreRefused(t *testing.T) {
	s := newShell(t)
	const thumb = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 -nostdlib -fno-toplevel-reorder "
	s.Write("rom.c", holding+"HOLD(first, 100) HOLD(second, 100)")
	s.Write("newer.c", holding+"HOLD(second, 100) HOLD(first, 100)")
	s.Write("app.c", "int first(int); int main(void) { return first(0) + 1; }")
	s.Do(thumb + "-Wl,-Ttext=0x800000,-e,first -o rom.elf rom.c")
	s.Do(thumb + "-Wl,-Ttext=0x800000,-e,first -o newer.elf newer.c")
	s.Do(thumb + "-Wl,-e,first -o low.elf rom.c")
	s.Do(thumb + "-Wl,-e,main,--just-symbols=rom.elf -o app app.c")
	s.Do("x86_64-linux-gnu-gcc -shared -fPIC -o host.so rom.c")
	s.Do("x86_64-linux-gnu-gcc -o host app.c rom.c")

	s.says(1, "stack app newer.elf", "newer.elf", "first", "0x800000")
	s.says(1, "stack app low.elf", "low.elf", ".text", "disagree about the address 0x8000")
	s.says(1, "stack app host.so", "host.so", "X86_64", "ARM")
	s.says(1, "stack host.so host", "host", "it is a program")
	s.says(1, "stack --source compiler app rom.elf", "rom.elf", "is a linked file too")
}
