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

func (s shell) startApp() running {
	r := running{Cmd: exec.Command(s.Path("app"))}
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
