package cli

import (
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/cli/release"
	"github.com/innards-dev/innards/internal/parallel"
)

// onWrite is a standard output that runs a function in the middle of a command.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func faultyStep() { panic("out of order") }

// faultInWorker leaves the caller's goroutine unharmed: both jobs meet, and only the other one panics.
func faultInWorker() {
	var met sync.WaitGroup
	met.Add(2)
	job := func() {
		met.Done()
		met.Wait()
		stack := make([]byte, 1<<16)
		if !strings.Contains(string(stack[:runtime.Stack(stack, false)]), "cli.Main") {
			parallel.Do(faultyStep)
		}
	}
	parallel.Do(job, job)
}

func TestPanicPrintsABugReport(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, fault := range []onWrite{faultyStep, faultInWorker} {
		var stderr strings.Builder
		exit := Main([]string{"/secret/innards", "ctf", "-j", "2", "dump", "--help", "secret.o"}, fault, &stderr)
		report := stderr.String()
		for _, want := range []string{
			"innards: internal error: out of order (", "\nversion   " + release.Current().Version,
			"\nplatform  " + runtime.GOOS + "/" + runtime.GOARCH, "\ncommand   innards ctf dump\n", "cli.faultyStep(",
		} {
			if !strings.Contains(report, want) {
				t.Errorf("no %q in:\n%s", want, report)
			}
		}
		if exit != exitFailed || strings.Contains(report, "secret") {
			t.Errorf("exit status %d, and:\n%s", exit, report)
		}
	}
}
