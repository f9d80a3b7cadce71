//go:build linux

package test

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"
)

// A program may define any of these itself, and so be called by us. Names that start with _ are reserved, and safe.
var runtimeImports = map[string]string{
	// getauxval is called only where the C library lacks __getauxval. A thread's end is known only through a key.
	"innards-trace": "dl_iterate_phdr dlsym environ getauxval pthread_atfork pthread_key_create pthread_setspecific",
	// The caller of backtrace_symbols frees its result, so that must be from the program's malloc.
	"execinfo":        "environ free getauxval gnu_get_libc_version malloc program_invocation_name pthread_getspecific pthread_key_create pthread_setspecific",
	"innards-threads": "dlerror dlsym environ getauxval",
}

func TestRuntimeImports(t *testing.T) {
	onCTargets(t, "all", func(s execinfoShell) {
		for library, allowed := range runtimeImports {
			f, err := elf.Open(s.runtime + "/lib/lib" + library + ".so")
			if err != nil {
				s.t.Fatal(err)
			}
			symbols, _ := f.DynamicSymbols()
			_ = f.Close()
			var imports []string
			for _, symbol := range symbols {
				if symbol.Section == elf.SHN_UNDEF && !strings.HasPrefix(symbol.Name, "_") && !strings.HasPrefix(symbol.Name, "innards_") {
					imports = append(imports, symbol.Name)
				}
			}
			isAllowed := func(name string) bool { return slices.Contains(strings.Fields(allowed), name) }
			if !slices.Contains(imports, "environ") {
				s.t.Errorf("lib%s imports only %v", library, imports)
			}
			if others := slices.DeleteFunc(imports, isAllowed); len(others) > 0 {
				s.t.Errorf("lib%s imports %v", library, others)
			}
		}
	})
}

// programWithFakes exits with 9 if a fake is called. With an argument, it crashes.
const programWithFakes = `
	int usleep(unsigned); void _exit(int);
	#define FAKE(name) void name(void) { _exit(9); }
	FAKE(clock_gettime) FAKE(sigaction) FAKE(sigaltstack) FAKE(sigfillset) FAKE(getpid) FAKE(pthread_once)
	#ifndef STATIC /* there the C library calls some itself */
	FAKE(getenv) FAKE(secure_getenv) FAKE(mmap) FAKE(mprotect) FAKE(open) FAKE(write)
	#endif
	#if !defined STATIC && __has_include(<gnu/libc-version.h>)
	FAKE(getauxval)
	#endif
	static void nap(void) { usleep(30000); }
	int main(int count, char **words) { nap(); if (count > 1) *(volatile int *)0 = 1; return 0; }`

func TestRuntimeCallsNoFakes(t *testing.T) {
	onCTargets(t, "gcc musl aarch64", func(s execinfoShell) {
		s.Write("fakes.c", programWithFakes)
		for _, flags := range []string{"-Wl,-rpath," + s.runtime + "/lib", "-static -DSTATIC"} {
			s.link("-w -fno-builtin -finstrument-functions fakes.c -Wl,-u,innards_install_crash_handler,--no-as-needed -linnards-trace " + flags)
			for _, clock := range []string{"counter", "system"} {
				folder := clock + flags[:2]
				s.Env = []string{"INNARDS_CRASH=1", "INNARDS_TRACE=" + folder, "INNARDS_TRACE_CLOCK=" + clock}
				r := s.start("crash")
				if r.Status != 139 || !strings.Contains(r.Stderr, "SIGSEGV") {
					s.t.Fatalf("with %s: %+v", flags, r)
				}
				s.Env = nil
				wantNap(recorder{s.shell}, folder)
			}
		}
	})
}

func wantNap(s recorder, trace string) {
	s.t.Helper()
	got := s.tally(trace)
	for _, f := range got.Functions {
		if f.Name == "nap" && f.Total > 25e6 && f.Total < 25e9 {
			return
		}
	}
	s.t.Errorf("want a nap of 30 ms in %+v", got)
}

func TestPreloadedRuntimeCallsNoFakes(t *testing.T) {
	withEach(t, []string{"gcc", "musl-gcc"}, func(s shell, cc string) {
		s.Write("fakes.c", programWithFakes)
		const flags = " -g -w -fno-builtin -rdynamic fakes.c -o prog"
		if cc == "gcc" { // musl has no empty hooks to link with
			s.Do(cc + flags + " -finstrument-functions")
			s.innards("trace record ./prog")
			wantNap(recorder{s}, "")
		}
		s.Do(cc + flags)
		s.innards("catch ./prog")
		wantContains(s.t, s.try("catch ./prog crash").Stderr, "SIGSEGV", "fakes.c:12")
	})
}
