//go:build linux

package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// recorder is a shell with testdata/record/subject.c built as ./subject.
type recorder struct{ shell }

// tally is what a trace adds up to.
type tally struct {
	Lost      int
	Functions []struct {
		Name  string
		Calls int
		Total int `json:"total_ns"`
	}
}

func (t tally) calls(name string) (calls int) {
	for _, f := range t.Functions {
		if f.Name == name {
			calls += f.Calls
		}
	}
	return calls
}

func (s recorder) build(compiler, flags string) {
	s.t.Helper()
	source, err := os.ReadFile("testdata/record/subject.c")
	if err != nil {
		s.t.Fatal(err)
	}
	s.Write("subject.c", string(source))
	s.innards("runtime source -o rt")
	s.Do(compiler + " -g -finstrument-functions -Irt/include -pthread -o subject subject.c " + flags)
}

func (s recorder) tally(trace string) (t tally) {
	s.t.Helper()
	r := s.try("trace report --json " + trace)
	if err := json.Unmarshal([]byte(r.Stdout), &t); err != nil {
		s.t.Fatalf("%v\n%s", err, r.Stderr)
	}
	return t
}

// wantCalls checks a trace that lacks nothing.
func (s recorder) wantCalls(trace string, want map[string]int) {
	s.t.Helper()
	t := s.tally(trace)
	for name, calls := range want {
		if t.calls(name) != calls || t.Lost != 0 {
			s.t.Errorf("%s has %d calls, want %d; %d events were lost", name, t.calls(name), calls, t.Lost)
		}
	}
}

// wantAccounted checks that each of a loop's events is either in the trace or counted as lost.
func (s recorder) wantAccounted(trace string, leaves int) {
	s.t.Helper()
	t := s.tally(trace)
	// Besides the leaves there are main and last, and a call or two may have one event in the trace.
	if missing := 2*(leaves-t.calls("leaf")) - t.Lost; t.Lost == 0 || t.calls("leaf") == 0 || missing < -5 || missing > 1 {
		s.t.Errorf("of %d calls, %d are in the trace, and %d events were lost", leaves, t.calls("leaf"), t.Lost)
	}
}

func (s recorder) number(text string) (n int) {
	s.t.Helper()
	if _, err := fmt.Sscan(text, &n); err != nil {
		s.t.Fatalf("%q: %v", text, err)
	}
	return n
}

// outline returns the names of a trace's calls, each after a > for each level.
func (s recorder) outline() string {
	var calls []string
	for lines := json.NewDecoder(strings.NewReader(s.try("trace replay --json").Stdout)); lines.More(); {
		var call struct {
			Depth    int
			Function string
		}
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		calls = append(calls, strings.Repeat(">", call.Depth)+call.Function)
	}
	return strings.Join(calls, " ")
}

func TestTraceRecord(t *testing.T) {
	testRecording(recorder{newShell(t)})
}

func TestTraceRecordUnderUBSan(t *testing.T) {
	s := recorder{newShell(t)}
	s.Run(innards, "runtime", "build", "-o", "checked", "--cc", testkit.Tool(t, "clang")+" -fsanitize=undefined -fsanitize-trap=undefined")
	testRecording(s, "INNARDS_RUNTIME="+s.Path("checked"))
}

func testRecording(built recorder, environment ...string) {
	built.build("gcc", "-O2")
	for name, test := range map[string]func(recorder){
		"streams and status": recordStreams, "live": recordLive, "run": recordRun, "daemon": recordDaemon,
		"threads": recordThreads, "forks": recordForks, "long handlers": recordLongHandlers, "jumping handlers": recordJumpingHandlers,
		"reuse": recordReuse, "ring": recordRing, "limits": recordLimits, "dead recorder": recordWithDeadRecorder,
		"halted recorder": recordWithHaltedRecorder, "filters": recordFilters, "pause": recordPause, "clocks": recordClocks,
		"mistakes": recordMistakes,
	} {
		built.t.Run(name, func(t *testing.T) {
			s := recorder{newShell(t)}
			if err := os.Symlink(built.Path("subject"), s.Path("subject")); err != nil {
				t.Fatal(err)
			}
			s.Env = append(s.Env, environment...)
			test(s)
		})
	}
}

func (s recorder) wantNoFolder() {
	s.t.Helper()
	if left, _ := filepath.Glob(s.Path("innards*r[au][wn]*")); len(left) > 0 {
		s.t.Errorf("%v was left behind", left)
	}
}

func recordStreams(s recorder) {
	r := s.Try("sh", "-c", `echo hello | "$0" trace record ./subject echo 7`, innards)
	if want := (testkit.Result{Stdout: "hello\n", Stderr: "to stderr\n", Status: 7}); r != want {
		s.t.Errorf("got %+v", r)
	}
	s.wantCalls("", map[string]int{"main": 1})
	s.wantNoFolder()
}

// recordLive sees the events of a program that has not ended, and then ends it through the recorder.
func recordLive(s recorder) {
	command := exec.Command(innards, "trace", "run", "--live", "-o", "kept", "./subject", "linger")
	command.Dir = s.Root
	out, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		s.t.Fatal("cannot start", err)
	}
	var seen string
	for lines := bufio.NewScanner(out); !strings.Contains(seen, "EXIT : top") && lines.Scan(); {
		seen += lines.Text() + "\n"
	}
	_ = command.Process.Signal(syscall.SIGTERM)
	_ = command.Wait()
	if command.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		s.t.Errorf("it ended with %v", command.ProcessState)
	}
	wantContains(s.t, seen, "ENTER: leaf (0x", "called from middle (0x", "returning to top (0x")
	s.wantCalls("kept", map[string]int{"main": 1, "leaf": 1})
}

func recordRun(s recorder) {
	s.Env = append(s.Env, "TMPDIR="+s.Root)
	wantContains(s.t, s.innards("trace run ./subject top"), "  main\n", "    top\n", "        leaf\n")
	for _, flag := range []string{"--live", "--events"} {
		wantContains(s.t, s.Run("sh", "-c", `"$0" trace run $1 ./subject loop 100000 | head -1`, innards, flag), "ENTER: main")
	}
	s.wantNoFolder()
}

func recordDaemon(s recorder) {
	s.innards("trace record ./subject daemonize 100000")
	s.wantCalls("", map[string]int{"leaf": 100000})
}

func recordThreads(s recorder) {
	if size := s.number(s.innards("trace record ./subject short_threads 3000")); size > 3000*4500 {
		s.t.Errorf("the raw folder grew to %d bytes", size)
	}
	s.wantCalls("", map[string]int{"short_thread": 3000, "leaf": 3000, "destructor": 3000, "last": 3000})
	s.innards("trace record ./subject busy_threads 100000")
	s.wantCalls("", map[string]int{"busy_thread": 4, "top": 400000, "leaf": 400000})
}

func recordForks(s recorder) {
	s.innards("trace record ./subject many_forks 60")
	s.wantCalls("", map[string]int{"main": 1, "leaf": 60, "last": 60})
	if children := strings.Count(s.outline(), "main >last"); children != 60 {
		s.t.Errorf("%d children have their call inside main", children)
	}
	s.innards("trace record ./subject bare_fork 50000")
	s.wantCalls("", map[string]int{"leaf": 50000, "last": 50000})
}

func recordLongHandlers(s recorder) {
	leaves := s.number(s.innards("trace record ./subject long_handlers 100"))
	s.wantCalls("", map[string]int{"long_handler": 100, "last": 900000, "leaf": leaves})
	leaves = s.number(s.try("trace record --ring 16K ./subject long_handlers 100").Stdout)
	if t := s.tally(""); t.Lost > 2*(900101+leaves) || t.Lost < 2*(900101+leaves)-1400 {
		s.t.Errorf("the ring lost %d events of %d", t.Lost, 2*(900101+leaves))
	}
}

func recordJumpingHandlers(s recorder) {
	s.innards("trace record ./subject jumping_handlers 500")
	s.wantCalls("", map[string]int{"jumping_handler": 500, "last": 1})
}

func recordReuse(s recorder) {
	const calls = 3000000
	if size := s.number(s.innards(fmt.Sprint("trace record ./subject long_loop ", calls))); size > calls*32/2 {
		s.t.Errorf("the raw folder grew to %d bytes", size)
	}
	s.wantCalls("", map[string]int{"leaf": calls})
}

func recordRing(s recorder) {
	size := s.number(s.says(0, "trace record --ring 64K ./subject long_loop 200000", "events were lost: the ring keeps"))
	s.wantAccounted("", 200000)
	if t := s.tally(""); t.calls("last") != 1 || t.calls("leaf") < 2000 || t.calls("leaf") > 2600 || size > 256<<10 {
		s.t.Errorf("a folder of %d bytes kept %+v", size, t)
	}
}

func recordLimits(s recorder) {
	s.says(0, "trace record --max-size 100K ./subject loop 1000000", "lost: the size limit was reached")
	s.wantAccounted("", 1000000)
	if size := len(s.Read("innards.trace")); size > 200<<10 {
		s.t.Errorf("the trace has %d bytes", size)
	}
	s.says(0, "trace record ./subject small_files 100000", "lost: the program's limit on the size of files")
	s.wantAccounted("", 100000)
	r := s.try("trace record -o /dev/full ./subject long_loop 100000")
	wantContains(s.t, r.Stderr, "the disk was full")
	if r.Status != 1 || r.Stdout == "" {
		s.t.Errorf("with no room for the trace: %+v", r)
	}
}

func recordWithDeadRecorder(s recorder) {
	// The pipe stays open until the program has finished.
	wantContains(s.t, s.Run("sh", "-c", `"$0" trace record ./subject kill_recorder 500000 | cat`, innards), "finished")
	left, _ := filepath.Glob(s.Path("innards.trace.raw*"))
	if len(left) != 1 {
		s.t.Fatalf("it left %v", left)
	}
	t := s.tally(filepath.Base(left[0]))
	if leaves := t.calls("leaf"); leaves < 500000 || 2*leaves+t.Lost < 2*1000000-2 || t.calls("last") != 1 {
		s.t.Errorf("the folder holds %+v", t)
	}
}

func recordWithHaltedRecorder(s recorder) {
	s.innards("trace record ./subject halt_recorder 500000")
	s.wantCalls("", map[string]int{"leaf": 500000, "last": 1})
}

func recordFilters(s recorder) {
	for flags, want := range map[string]string{
		"--only main,l*":            "main >leaf",
		"--exclude m?ddle":          "main >top >>leaf",
		"--depth 2":                 "main >top",
		"--only m* --exclude main ": "middle",
	} {
		s.innards("trace record " + flags + " ./subject top")
		if s.outline() != want {
			s.t.Errorf("%s gives %s, want %s", flags, s.outline(), want)
		}
	}
}

func recordPause(s recorder) {
	s.Do("./subject pausing")
	s.innards("trace record ./subject pausing")
	s.wantCalls("", map[string]int{"top": 1, "middle": 2, "leaf": 2, "pauser": 1, "last": 1, "resumer": 0})
	if outline := s.outline(); !strings.HasSuffix(outline, " >middle >>leaf") {
		s.t.Errorf("after the pause: %s", outline)
	}
}

// recordClocks holds the time of a call between those that the program took inside and around it.
func recordClocks(s recorder) {
	for _, clock := range []string{"", "system"} {
		s.Env = append(s.Env, "INNARDS_TRACE_CLOCK="+clock)
		times := strings.Fields(s.innards("trace record ./subject sleeping 50000"))
		total := 0
		for _, f := range s.tally("").Functions {
			if f.Name == "sleeper" {
				total = f.Total
			}
		}
		if total < s.number(times[0])*99/100 || total > s.number(times[1])*101/100 {
			s.t.Errorf("clock %q: %d ns, want within %v", clock, total, times)
		}
	}
}

func recordMistakes(s recorder) {
	s.says(2, "trace record", "missing CMD")
	s.says(2, "trace record --ring lots ./subject", "a size such as 64M")
	s.says(2, "trace record --depth -1 ./subject", "no negative number")
	s.says(2, "trace run --live --ring 1M ./subject", "--live does not go with")
	s.says(127, "trace record ./absent", "./absent: command not found")
	s.innards("trace record ./subject top")
	s.unchanged("innards.trace", func() { s.says(127, "trace record ./absent") })
	s.says(1, "trace record -o no/such ./subject top", "no/such: no such file")
	s.says(1, "trace record -o subject ./subject top", "subject: -o would overwrite")
	s.wantNoFolder()
}
