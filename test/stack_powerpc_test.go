package test

import (
	"slices"
	"strings"
	"testing"
)

func isPowerPC(t paintedTarget) bool { return t.name == "powerpc" }

func TestPaintedIdiomsOfPowerPC(t *testing.T) {
	builds := []string{
		"gcc -Os -mno-multiple", "gcc -Os -fPIC", "gcc -O2 -fpic -mbss-plt", "gcc -O2 -maltivec -mabi=altivec",
		"gcc -O2 -meabi -msdata=eabi -DSMALL_DATA", "clang -O2",
	}
	withPainters(t, isPowerPC, builds, func(p painter) {
		p.target.emulator += " -cpu 7450" // which has AltiVec
		p.compile("powerpc.c")
		flags := "-nostdlib -static powerpc.o -lgcc"
		if strings.Contains(p.build, "SMALL_DATA") {
			flags += " -e sets_bases"
		}
		p.link(flags)
		for flag, idiom := range map[string]string{"-mno-multiple": "<_savegpr_", "-Os": "_x>", "-mbss-plt": "blrl", "-maltivec": "stvx", "-msdata": "(r13)"} {
			if strings.Contains(p.build, flag) {
				wantContains(p.t, p.Do("powerpc-linux-gnu-objdump -d prog"), idiom)
			}
		}
		runs, steps := p.check(), p.logSteps()
		p.compareSteps(steps, "prog")
		p.Do("powerpc-linux-gnu-strip -o stripped prog")
		for i := range runs {
			runs[i].want = "covered"
		}
		p.compare(p.withoutSymbols(runs), "stripped", "")
		p.compareSteps(steps, "stripped")
	})
}

func unknownsOf(root stackFigure, kind string) (functions []string) {
	for _, reason := range root.Unknowns {
		if reason.Kind == kind {
			functions = append(functions, reason.Function)
		}
	}
	return functions
}

// Each unit of position-independent code has a base of its own, so that two stubs of the same bytes may lead to different slots.
func TestEachPLTOfPowerPC(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"-fno-pie -no-pie", "-fPIC -pie", "-fpic -shared", "-fPIC -pie -fuse-ld=gold", "-fPIC -pie -fuse-ld=lld", "-fPIC -pie -fno-plt",
		"-fPIC -shared -mbss-plt -Wl,--bss-plt", "-fpic -shared -mbss-plt -Wl,--bss-plt",
	} {
		t.Run(flags, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", `int puts(const char *); int greets(void) { return puts("a") + 1; } int main(void) { return 0; }`)
			s.Write("b.c", `int getpid(void); char *other = "b"; int asks(void) { __asm__("li 0, 20; sc" ::: "r0", "r3", "cr0"); return getpid() + *other; }`)
			s.Do(withLLD(t, "powerpc-linux-gnu-gcc "+flags) + " -O2 -o prog a.c b.c")
			want := map[string]string{"greets": "puts", "asks": "getpid"}
			roots := s.stackFigures("-e greets,asks prog").Roots
			for _, root := range roots {
				if len(root.Unknowns) != 1 || !slices.Equal(unknownsOf(root, "external"), []string{want[root.Name]}) {
					t.Errorf("%s: %+v", root.Name, root.Unknowns)
				}
			}
			if len(roots) != len(want) {
				t.Errorf("roots: %+v", roots)
			}
		})
	}
}

func TestPowerPCCodeThatTheLoaderPatchesIsUndecodable(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `int puts(const char *); int greets(void) { return puts("a") + 1; }`)
	s.Do("powerpc-linux-gnu-gcc -O2 -fno-pie -c a.c")
	s.Do("powerpc-linux-gnu-ld -shared -o prog a.o")
	if root := s.stackFigures("-e greets prog").Roots[0]; len(unknownsOf(root, "undecodable")) == 0 {
		t.Errorf("got %+v", root)
	}
}

func TestVLEAndSPEAreUndecodable(t *testing.T) {
	s := newShell(t)
	// As ordinary code, these bytes would be a function that returns at once.
	s.Write("vle.s", ".section .text_vle, \"axv\"\n.globl odd\n.type odd, @function\nodd: .long 0x60000000, 0x4e800020\n.size odd, 8\n")
	s.Write("spe.s", ".globl odd\n.type odd, @function\nodd: stwu 1, -16(1); evstdd 31, 8(1); addi 1, 1, 16; blr\n.size odd, . - odd\n")
	s.Write("a.c", "void odd(void); void (*volatile hook)(void) = odd; void plain(void) {} void start(void) { hook(); }")
	s.Do("powerpc-linux-gnu-gcc -O2 -fno-pie -fcallgraph-info=su,da -c a.c")
	for _, name := range []string{"vle", "spe"} {
		s.Do("powerpc-linux-gnu-as -mvle -mspe -many -o " + name + ".o " + name + ".s")
		s.Do("powerpc-linux-gnu-ld -e start -o " + name + " a.o " + name + ".o")
		for _, root := range s.stackFigures("-e odd,plain " + name).Roots {
			if isUnread := len(unknownsOf(root, "undecodable")) > 0; isUnread != (root.Name == "odd") {
				t.Errorf("%s: %+v", name, root)
			}
		}
	}
	if root := s.stackFigures("-e start vle").Roots[0]; len(unknownsOf(root, "undecodable")) > 0 || root.Verdict != "unknown" {
		t.Errorf("a pointer was followed although VLE code may set it: %+v", root)
	}
	wantContains(t, s.innards("stack -e plain vle a.ci"), "VLE code is not decoded, so the compiler's figures are used")
}

func TestTaskOnPowerPCHasRoomForItsHeader(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `
		__attribute__((noipa)) void spawn(int a, int b, int c, int d, int e, int f, int g, int h, void (*entry)(void), int bytes) {}
		void worker(void) { volatile char held[200]; held[0] = 1; }
		void start(void) { spawn(1, 2, 3, 4, 5, 6, 7, 8, worker, 1024); }`)
	s.Do("powerpc-linux-gnu-gcc -O2 -fno-pie -no-pie -static -nostdlib -e start -o prog a.c")
	frame := s.stackFigures("-e worker prog").Roots[0].Bytes
	s.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 9, bytes = 10, context = 100 }\n")
	if got := s.stackFigures("-e worker prog").Roots[0].Bytes; frame < 200 || got != frame+100+16 {
		t.Errorf("the task needs %d bytes, and its function %d", got, frame)
	}
	wantContains(t, s.innards("stack --check prog"), "1024")
}
