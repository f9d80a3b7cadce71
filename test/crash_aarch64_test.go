//go:build linux

package test

import (
	"fmt"
	"strings"
	"testing"
)

const clangForAArch64 = "clang --target=aarch64-linux-gnu"

func TestZeroArgumentsOnAArch64(t *testing.T) {
	withEach(t, []string{clangForAArch64 + " -O2", clangForAArch64 + " -O1 -fomit-frame-pointer -gdwarf-4"}, func(s shell, cc string) {
		s.Write("app.c", `#define APART __attribute__((noinline))
			volatile long sum, *volatile nowhere;
			APART void die(void *p, int n, long *slot, long k) { sum = (long)p + n + *slot + k; *nowhere = 1; }
			APART void work(void *null, int zero, long *slot, long seven) { die(null, zero, slot, seven); sum++; }
			APART void jump(void *gone, long none) { long kept = 5; sum = (long)gone + none; work(0, 0, &kept, 7); sum++; }
			APART void hop(void) { jump(0, 0); }
			int main(void) { hop(); return sum; }`)
		s.Do(cc + " -g -static -o app app.c")
		s.qemuCore("")
		got := valuesOf(s.framesWithValues("core -e app"))
		for name, want := range map[string]string{"work null": "0x0", "work zero": "0", "work seven": "7", "jump gone": "0x0", "jump none": "0"} {
			if got[name] != want {
				s.t.Errorf("%s is %q, want %q", name, got[name], want)
			}
		}
		wantContains(s.t, s.try("print core -e app --frame 1 *slot").Stdout, "= 5\n")
	})
}

func TestInlinedArgumentOfTheNextTurn(t *testing.T) {
	withEach(t, []string{"aarch64-linux-gnu-gcc"}, func(s shell, cc string) {
		s.Write("app.cc", misplacedArguments+`
			#define HOOK extern "C" __attribute__((no_instrument_function, noipa))
			HOOK void __cyg_profile_func_enter(void *f, void *) { if (f == (void *)&List::drop) *(volatile int *)0 = 1; }
			HOOK void __cyg_profile_func_exit(void *, void *) {}`)
		s.Do(cc + " -g -O2 -static -fno-exceptions -finstrument-functions -w -o app app.cc")
		s.qemuCore("")
		frames := s.framesWithValues("core -e app")
		wantContains(s.t, fmt.Sprint(frames), "List::drop")
		for name, value := range valuesOf(frames) {
			if strings.HasSuffix(name, " i") && strings.Contains(name, "drop") && value != "0" {
				s.t.Errorf("%s is %s, want 0", name, value)
			}
		}
	})
}

// The handler's si_addr is the truth, which qemu's cores lack.
func TestFaultAddressOfAPair(t *testing.T) {
	withEach(t, []string{"aarch64-linux-gnu-gcc"}, func(s shell, cc string) {
		cases := []string{"stp q0, q1, [x0]", "ldp d0, d1, [x0, #32]", "ldp x0, x2, [x0, #8]", "stp x0, x2, [x0]", "ldp q2, q3, [x1, #-16]", "str q2, [x1, #-8]"}
		var body strings.Builder
		for i, code := range cases {
			fmt.Fprintf(&body, `if (*argv[1] == '%d') asm volatile("mov x1, %%0; mov x0, #256; %s" :: "r"(end) : "x0", "x1", "x2");`+"\n", i, code)
		}
		s.Write("app.c", `#include <signal.h>
			#include <stdio.h>
			#include <stdlib.h>
			#include <sys/mman.h>
			void report(int n, siginfo_t *info, void *context) { printf("%p", info->si_addr); exit(0); }
			int main(int argc, char **argv) {
				char *end = (char *)mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) + 4096;
				if (argc > 2) sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO}, 0);
			`+body.String()+"}")
		s.Do(cc + " -static -o app app.c")
		for i := range cases {
			address := s.Do(fmt.Sprintf("qemu-aarch64 ./app %d report", i))
			s.qemuCore(fmt.Sprint(i))
			wantContains(s.t, s.try("backtrace core -e app").Stdout, " "+address+" (inferred")
		}
	})
}

func TestSymbolizeAfterABareTrampoline(t *testing.T) {
	withEach(t, []string{"aarch64-linux-gnu-gcc -rdynamic", "aarch64-linux-gnu-gcc -static", "aarch64-linux-gnu-gcc -rdynamic -DPAD"}, func(s shell, cc string) {
		s.Write("app.c", `#include <execinfo.h>
			#include <signal.h>
			#include <unistd.h>
			void handler(int n) { void *pcs[9]; backtrace_symbols_fd(pcs, backtrace(pcs, 9), 1); _exit(0); }
			#ifdef PAD
			void pad(void) {}
			#endif
			__attribute__((noipa)) int load(int *p) { return *p; }
			int main(void) { signal(SIGSEGV, handler); return load(0) + 1; }`)
		s.Do(cc + " -g -O1 -fno-toplevel-reorder -o app app.c")
		s.Write("log", s.Do("qemu-aarch64 -L "+arm64Root+" ./app"))
		want := "handler at app.c:4; load at app.c:8 (uncertain: the frame before may be a signal's); main at app.c:9"
		if strings.HasSuffix(cc, "PAD") { // no call precedes it
			want = "handler at app.c:4; load at app.c:8; main at app.c:9"
		}
		wantContains(s.t, s.addedLines(s.try("symbolize -e app log").Stdout), want)
	})
}

func TestSmashedStackIsNoOtherBuild(t *testing.T) {
	withEach(t, []string{"gcc"}, func(s shell, cc string) {
		s.Write("app.c", `void die(void) { *(volatile int *)0 = 1; }
			void inner(void) { die(); }
			void smash(void) { ((long *)__builtin_frame_address(0))[1] = 0x4141414141414141; inner(); }
			int main(void) { smash(); }`)
		s.Do(cc + " -g -Wl,--build-id=none -o app app.c")
		s.kernelCore("", 256)
		if text := s.try("backtrace core").Stdout; strings.Contains(text, "uncertain") || !strings.Contains(text, "overwritten") {
			s.t.Errorf("the stack is:\n%s", text)
		}
	})
}

func TestOutdatedAliasComesLast(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -s"}, func(s shell, cc string) {
		s.Write("lib.c", `void release(void) {} extern void old(void) __attribute__((alias("release"))); asm(".symver old, crelease@V1, remove");`)
		s.Write("versions", "V1 { global: release; crelease; };")
		s.Do(cc + " -shared -fPIC -Wl,--version-script=versions -o lib.so lib.c")
		address, _, _ := strings.Cut(s.Run("sh", "-c", "nm -D lib.so | grep ' release'"), " ")
		if got := s.try("addr2line -f -e lib.so 0x" + address).Stdout; !strings.HasPrefix(got, "release") {
			s.t.Errorf("the function is %q", got)
		}
	})
}
