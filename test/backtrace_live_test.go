//go:build linux

package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// running is a program that has said that it is ready.
type running struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
	flag   string // that names it
}

func (s shell) startApp() running { return s.start(exec.Command(s.Path("app"))) }

func (s shell) start(command *exec.Cmd) running {
	r := running{Cmd: command}
	r.input, _ = r.StdinPipe()
	output, _ := r.StdoutPipe()
	if err := r.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _, _ = r.Process.Kill(), r.Wait() })
	r.output, r.flag = bufio.NewReader(output), fmt.Sprint("-p ", r.Process.Pid)
	if line, err := r.output.ReadString('\n'); line != "ready\n" {
		s.t.Fatalf("the program said %q: %v", line, err)
	}
	return r
}

func (r running) awaitState(t *testing.T, state string) {
	t.Helper()
	var status []byte
	for range 500 {
		status, _ = os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Process.Pid))
		if strings.Contains(string(status), "State:\t"+state) && strings.Contains(string(status), "TracerPid:\t0\n") {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatalf("the process is not free and in state %s:\n%s", state, status)
}

func TestBacktraceOfLiveProcess(t *testing.T) {
	withEach(t, []string{"gcc -O2 -g", "musl-gcc -O2 -g", "musl-gcc -O2 -g -static"}, func(s shell, cc string) {
		s.buildCrasher(cc, "threads.c")
		app := s.startApp()
		wantWorkers := func() {
			threads := s.stacks(app.flag)
			if len(threads) != 33 || threads[0].calls("main") != "main" {
				s.t.Fatalf("%d threads, the first in %s", len(threads), threads[0].calls())
			}
			for _, thread := range threads[1:] {
				if thread.calls("rest", "descend", "worker") != "rest "+strings.Repeat("descend ", 21)+"worker" || thread.Stopped != "" {
					s.t.Fatalf("a worker is in %s (%s)", thread.calls(), thread.Stopped)
				}
			}
		}
		wantWorkers()
		app.awaitState(s.t, "S")

		// A process that was stopped stays so, and one whose file was replaced is still read from its own.
		_ = app.Process.Signal(syscall.SIGSTOP)
		app.awaitState(s.t, "T")
		s.Do("rm app")
		s.Do("gcc -o app crash.c")
		wantWorkers()
		app.awaitState(s.t, "T")
		_ = app.Process.Signal(syscall.SIGCONT)
		app.awaitState(s.t, "S")
	})
}

func TestBacktraceLosesNoSignalWhileThreadsComeAndGo(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc -O2 -static", "busy.c")
	app := s.startApp()
	for range 40 {
		if threads := s.stacks(app.flag); len(threads) < 2 || threads[0].calls("main") != "main" {
			t.Fatalf("%d threads, the first in %s", len(threads), threads[0].calls())
		}
	}
	_ = app.input.Close()
	counts, _ := app.output.ReadString('\n')
	if err := app.Wait(); err != nil {
		t.Errorf("%v: %s", err, counts)
	}
}

func TestBacktraceNamesAnotherTracer(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("gcc", "threads.c")
	app := s.startApp()
	runtime.LockOSThread() // never unlocked, so that the thread ends with the test and lets go
	if err := unix.PtraceSeize(app.Process.Pid); err != nil {
		t.Fatal(err)
	}
	s.says(1, "backtrace "+app.flag, "cannot attach", "is already tracing it")
}

func TestLiveProcessKeepsItsDebugFile(t *testing.T) {
	const id = "5eed0123456789ab"
	withEach(t, []string{"deleted", "in its own root"}, func(s shell, how string) {
		s.Write("app.c", `
			#include <unistd.h>
			static int patience = 12;
			static void linger(void) { write(1, "ready\n", 6); read(0, &patience, 1); }
			int main(void) { linger(); }`)
		s.Do("gcc -g -static -Wl,--build-id=0x" + id + " -o app app.c")
		s.Do("objcopy --only-keep-debug app app.debug")
		s.Do("objcopy --strip-all --add-gnu-debuglink app.debug app")
		var app running
		switch {
		case how == "deleted":
			app = s.startApp()
			s.Do("rm app")
		case s.Try("chroot", "/", "true").Status != 0:
			s.t.Skip("chroot is not allowed")
		default:
			folder := "usr/lib/debug/.build-id/" + id[:2]
			s.Do("mkdir -p " + folder)
			s.Do("mv app.debug " + folder + "/" + id[2:] + ".debug")
			app = s.start(exec.Command("chroot", s.Root, "/app", "--token=hunter2"))
		}
		text := s.innards("backtrace " + app.flag)
		wantContains(s.t, text, " linger at ")
		wantContains(s.t, s.innards("print "+app.flag+" patience"), "= 12\n")
		if strings.Contains(text, "hunter2") {
			s.t.Errorf("the command line is shown:\n%s", text)
		}
	})
}
