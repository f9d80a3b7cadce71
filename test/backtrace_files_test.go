//go:build linux

package test

import (
	"debug/elf"
	"encoding/binary"
	"strings"
	"testing"
)

func TestBacktraceFindsOnlyTheRightFile(t *testing.T) {
	const id = "c0ffee0123456789"
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g -Wl,--build-id=0x"+id, "crash.c")
	s.kernelCore("store", 8192)
	s.Do("mkdir -p kept root" + s.Root + " ids/.build-id/c0")
	s.Do("mv app kept/renamed")

	s.says(0, "backtrace core", "app: not found", id, "-e", "--sysroot")
	wantContains(t, s.innards("backtrace core -e kept/renamed"), " victim at ")

	s.Do("gcc -O2 -g -o app crash.c")
	for _, flags := range []string{"", " -e app"} {
		if text := s.says(0, "backtrace core"+flags, "app: not used: its build ID is", id); strings.Contains(text, "victim") {
			t.Errorf("another build was used:\n%s", text)
		}
	}

	s.Do("cp kept/renamed ids/.build-id/c0/" + id[2:])
	wantContains(t, s.innards("backtrace core --debug-dir ids"), " victim at ")
	wantContains(t, s.says(0, "backtrace core --debug-dir ids -e app", "app: not used: its build ID is"), " victim at ")

	// The link is absolute, as those of a system image are.
	s.Do("cp kept/renamed root/real")
	s.Do("ln -s /real root" + s.Path("app"))
	wantContains(t, s.says(0, "backtrace core --sysroot root", "libc.so.6: not found"), " victim at ")
}

func TestBacktraceWithoutBuildID(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g -Wl,--build-id=none", "crash.c")
	s.kernelCore("store", 8192)
	wantContains(t, s.says(0, "backtrace core", "assumed to be the file that ran", "--build-id"), " victim at ")
	s.Do("gcc -O0 -g -Wl,--build-id=none -o app crash.c")
	s.says(0, "backtrace core", "not used: it differs")
}

func TestBacktraceOfCompressedAndTruncatedCores(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -g", "threads.c")
	s.kernelCore("crash", 8192)
	s.Do("zstd -q -1 core")
	if plain, packed := s.innards("backtrace core"), s.innards("backtrace core.zst"); plain != packed {
		t.Errorf("compressed:\n%s\nplain:\n%s", packed, plain)
	}

	core := s.Read("core")
	f, err := elf.Open(s.Path("core"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if f.Progs[0].Off > uint64(len(core)/2) {
		t.Skip("the kernel wrote no core, and gdb puts the threads last")
	}
	s.Write("half", string(core[:len(core)/2]))
	whole, cut := 0, 0
	for _, thread := range s.stacks("half") {
		if thread.calls("worker") != "" {
			whole++
		} else if strings.Contains(thread.Stopped, "truncated") {
			cut++
		}
	}
	if whole < 8 || whole+cut != 33 {
		t.Errorf("half a core gives %d whole stacks and %d cut ones", whole, cut)
	}
	packed := s.Read("core.zst")
	s.Write("cut.zst", string(packed[:len(packed)-100]))
	for _, name := range []string{"half", "cut.zst"} {
		wantContains(t, s.try("backtrace "+name).Stderr, name+": the core is truncated")
	}
	s.Write("start", string(core[:f.Progs[0].Off+8]))
	s.says(1, "backtrace start", "truncated", "threads")

	binary.LittleEndian.PutUint64(core[64+56+32:], 1<<50) // the size of the second segment
	s.Write("bomb", string(core))
	s.Do("zstd -q -1 bomb")
	s.says(1, "backtrace bomb.zst", "would decompress to more than")
}

func TestTruncatedGcoreStillHasVariables(t *testing.T) {
	withEach(t, []string{"gcc -g", "gcc -g -static"}, func(s shell, cc string) {
		s.buildCrasher(cc, "coroutine.c")
		s.gdbCore("")
		core := s.Read("core")
		s.Write("cut", string(core[:len(core)*3/4]))
		wantContains(s.t, s.try("backtrace cut").Stderr, "threads, libraries and memory may be missing", "innards print can still")
		if r := s.try("print cut -e app switches"); r.Stdout != "switches = 1\n" {
			s.t.Errorf("print gives %q\n%s", r.Stdout, r.Stderr)
		}
	})
}

func TestBacktraceRefusals(t *testing.T) {
	s := newShell(t)
	s.Write("text", "not a core")
	s.Do("zstd -q text")
	s.says(1, "backtrace text", "text: not an ELF file")
	s.says(1, "backtrace text.zst", "after decompression: not an ELF file")
	s.says(1, "backtrace "+innards, "not a core file", "-e")
	s.says(1, "backtrace -p 2000000000", "no such process")
	s.says(2, "backtrace", "missing CORE")
	s.says(2, "backtrace app core", "unexpected argument", "-e")
}

func TestRebuiltFileWithoutBuildIDIsDoubted(t *testing.T) {
	s := newShell(t)
	// All the builds have the same headers.
	build := func(first, second, body string) {
		s.Write("app.c", "int hits = 3;\n"+first+second+"int main(void) { "+body+" return n; }\n")
		s.Do("gcc -g -Wl,--build-id=none -o app app.c")
	}
	const peek, count = "int peek(void) { return *(volatile int *)0; }\n", "int count(void) { return hits; }\n"
	const body = `__asm__("nop; nop; nop; nop"); int n = peek();`
	build(peek, count, body)
	s.kernelCore("", 256)
	if text := s.try("backtrace core").Stdout + s.try("print core hits").Stdout; strings.Contains(text, "uncertain") {
		t.Errorf("the right file is doubted:\n%s", text)
	}
	wantContains(t, s.try("backtrace --json core").Stdout, `"file_assumed":true`)

	build(count, peek, body)
	wantContains(t, s.try("backtrace core").Stdout, "app.c:2 (uncertain: the file is newer than the core")
	wantContains(t, s.try("print core hits").Stdout, "hits = 3 /* uncertain: the file is newer")
	wantContains(t, s.try("print --json core hits").Stdout, `"file_assumed":true,"uncertain":"the file`)

	// Here the call has moved, which shows whatever the files' times are.
	build(count, peek, `int n = peek(); __asm__("nop; nop; nop; nop");`)
	s.Do("touch -d 2001-01-01 app")
	wantContains(t, s.try("backtrace core").Stdout, "app.c:2 (uncertain: ", "this file, which may be another build")

	// gdb's core has the code, so all frames fit that, and it is the file that does not.
	build(peek, count, body)
	s.gdbCore("")
	if text := s.try("backtrace core").Stdout; strings.Contains(text, "uncertain") {
		t.Errorf("the right file is doubted:\n%s", text)
	}
	build(count, peek, body)
	s.Do("touch -d 2001-01-01 app")
	wantContains(t, s.try("backtrace core").Stdout, "app.c:2 (uncertain: the core has other code")
}
