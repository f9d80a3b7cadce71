//go:build linux

package test

import (
	"encoding/binary"
	"regexp"
	"strings"
	"testing"
)

// wantMoved checks the core of moved.c, whose frames must all come from call frame information.
func (s shell) wantMoved(args string) {
	s.t.Helper()
	got := s.stacks(args)[0]
	if !strings.HasPrefix(got.calls(), "victim outer main") || got.Frames[1].Inferred || got.Frames[2].Inferred || got.Stopped != "" {
		s.t.Errorf("backtrace %s gives %+v", args, got)
	}
	wantContains(s.t, s.try("print "+args+" answer").Stdout, "answer = 42\n")
}

func TestCoresOfUnusualLayouts(t *testing.T) {
	withEach(t, []string{
		"clang -g -O1 -fuse-ld=lld -Wl,--build-id,-z,max-page-size=65536",
		"gcc -g -O1 -Wl,-z,noseparate-code,-z,max-page-size=0x200000",
		"gcc -g -O1 -no-pie",
	}, func(s shell, cc string) {
		s.buildCrasher(cc, "moved.c")
		for _, argument := range []string{"0", "move", "3000"} {
			s.kernelCore(argument, 256)
			s.wantMoved("core")
		}
		s.gdbCore("move")
		s.wantMoved("core")
	})
}

func TestCoresInEachCompression(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -g -O1 -static", "moved.c")
	s.kernelCore("0", 256)
	for _, packer := range []string{"gzip -1", "xz -0", "xz -0 -T2 --block-size=64k", "lz4", "lz4 -l"} {
		packed := s.Do(packer + " -c core")
		s.Write("packed", packed)
		s.wantMoved("packed")
		s.Write("packed", packed[:len(packed)/2])
		if r := s.try("backtrace packed"); !strings.Contains(r.Stderr, "truncated") && r.Status != 1 {
			t.Errorf("half of %s's output gives status %d and %q", packer, r.Status, r.Stderr)
		}
	}
}

func TestBacktraceFindsCallFramesOutsideTheirSection(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -g -O1"+noCFI, "moved.c")
	s.kernelCore("0", 256)
	s.Do("objcopy --only-keep-debug app app.debug")
	s.Do("objcopy --strip-all --add-gnu-debuglink app.debug app")
	s.wantMoved("core")

	s.Do("gcc -g -O1 -o app moved.c")
	s.kernelCore("0", 256)
	want := s.stacks("core")[0].Frames
	file := s.Read("app")
	const sectionTableAt, sectionCountAt = 40, 60
	binary.LittleEndian.PutUint64(file[sectionTableAt:], 0)
	binary.LittleEndian.PutUint32(file[sectionCountAt:], 0)
	s.Write("app", string(file))
	got := s.stacks("core")[0].Frames
	if len(got) != len(want) {
		t.Fatalf("without sections the frames are %+v", got)
	}
	for i := range want {
		if got[i].PC != want[i].PC || got[i].FoundBy != want[i].FoundBy {
			t.Errorf("without sections, frame %d is %+v, and not %+v", i, got[i], want[i])
		}
	}
}

func TestBacktraceFetchesTheProgramFromDebuginfod(t *testing.T) {
	const id = "feedface01234567"
	s := newShell(t)
	s.buildCrasher("gcc -g -O1 -static -Wl,--build-id=0x"+id, "moved.c")
	s.kernelCore("0", 256)
	s.Do("mkdir -p server/buildid/" + id)
	s.Do("objcopy --only-keep-debug app server/buildid/" + id + "/debuginfo")
	s.Do("strip -o server/buildid/" + id + "/executable app")
	s.Do("rm app")
	wantContains(t, s.try("backtrace core").Stderr, "app: not found")
	s.Env = append(s.Env, "DEBUGINFOD_URLS=file://"+s.Path("server"), "DEBUGINFOD_CACHE_PATH="+s.Path("cache"))
	s.wantMoved("core")
}

func TestBacktraceShowsArgumentsOnlyOnRequest(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -g", "moved.c")
	s.kernelCore("0 --token=hunter2", 256)
	for _, flags := range []string{"", "--json", "--args", "--args --json"} {
		if text := s.innards("backtrace core " + flags); strings.Contains(text, "hunter2") != strings.Contains(flags, "--args") {
			t.Errorf("backtrace %s gives:\n%s", flags, text)
		}
	}
}

func TestBacktracePutsBackTailCalls(t *testing.T) {
	withEach(t, []string{"gcc -O2 -g", "clang -O2 -g", "gcc -O2 -g -fPIC -shared -Wl,-z,now", "gcc -O2 -g -fPIC -shared -fno-plt", "aarch64-linux-gnu-gcc -O2 -g -static"}, func(s shell, cc string) {
		s.buildCrasher(cc, "jumps.c")
		if strings.Contains(cc, "-shared") {
			s.Do("mv app libjumps.so")
			s.Do("gcc -o app " + s.Path("libjumps.so"))
		}
		isEmulated := strings.HasPrefix(cc, "aarch64")
		for _, c := range []struct{ way, calls, mark string }{
			{"either", "fault either main", `either .*\(tail call, perhaps by way of others\)\n`},
			{"pointer", "fault by_pointer main", `by_pointer at .*\(tail call, perhaps by way of others\)\n`},
			{"chain", "fault second first main", `second at .*:9 \(tail call\)\n.* first at .*:10 \(tail call\)\n`},
		} {
			if isEmulated {
				s.qemuCore(c.way)
			} else {
				s.kernelCore(c.way, 256)
			}
			got, text := s.stacks("core -e app")[0], s.try("backtrace core -e app").Stdout
			if !strings.HasPrefix(got.calls(), c.calls) || got.Frames[1].FoundBy != "tail-call" || !regexp.MustCompile(c.mark).MatchString(text) {
				s.t.Errorf("%s: want %s, got:\n%s", c.way, c.calls, text)
			}
		}
		if cc == "gcc -O2 -g" {
			frames := regexp.MustCompile(`(?m)^#[12] +0x0*(\w+) in `).FindAllStringSubmatch(s.gdb("-ex", "bt", "app", "core"), -1)
			if ours := s.stacks("core")[0].Frames; len(frames) != 2 || ours[1].PC != "0x"+frames[0][1] || ours[2].PC != "0x"+frames[1][1] {
				s.t.Errorf("gdb has %v, and innards %+v", frames, ours)
			}
		}
	})
}

func TestBacktraceOfGoAgreesWithItsRuntime(t *testing.T) {
	s := newShell(t)
	s.Write("main.go", `package main
		var ledger *[4]int
		//go:noinline
		func balance(i int) int { return ledger[i] }
		//go:noinline
		func audit(done chan int) { done <- balance(2) }
		func main() { done := make(chan int); go audit(done); <-done }`)
	s.Env = append(s.Env, "CGO_ENABLED=0", "GOTRACEBACK=crash")
	s.Do("go build -trimpath -o app main.go")
	s.kernelCore("2>said", 8192)
	_, traceback, _ := strings.Cut(string(s.Read("said")), "\nmain.balance(")
	traceback, _, _ = strings.Cut(traceback, "\ncreated by")
	want := regexp.MustCompile(`pc=(\w+)`).FindAllStringSubmatch(traceback, -1)
	if len(want) < 3 {
		t.Skip("gdb, standing in for the kernel, stopped the program before its traceback")
	}
	check := func() {
		threads := s.stacks("core")
		for _, thread := range threads {
			if strings.Contains(thread.Stopped, "overwritten") {
				t.Errorf("a stack is called overwritten in %s", thread.calls())
			}
		}
		frames := threads[0].Frames
		frames = frames[max(len(frames)-len(want), 0):]
		for i, f := range frames {
			if f.PC != want[i][1] || f.Inferred {
				t.Errorf("got %+v, and Go has:\n%s", frames, traceback)
				return
			}
		}
		wantContains(t, s.innards("backtrace core"), " main.balance at ", " main.audit at ", " runtime.goexit")
	}
	check()
	s.Do("objcopy --only-keep-debug app app.debug")
	s.Do("objcopy --strip-debug --add-gnu-debuglink app.debug app")
	check()
}
