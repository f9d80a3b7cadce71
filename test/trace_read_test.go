package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/trace/file"
)

// scriptedTrace writes a trace with exact times, from one script for each stack.
// A script starts with "TID.STACK". Then "f@10" enters f at 10 ns, "f?@10" does so
// as inferred, "f^@10" as inherited, "@20" returns, and "!@20" unwinds. A name may
// be led by its source file, as in "b.c/f". Each call adds 16 bytes to its stack.
func scriptedTrace(losses []file.Loss, scripts ...string) string {
	var out bytes.Buffer
	w := file.NewWriter(&out)
	process := w.AddProcess(file.Process{PID: 1, Command: []string{"./prog"}})
	sites := map[[2]string]file.SiteID{}
	siteOf := func(caller, callee string) file.SiteID {
		if key := [2]string{caller, callee}; sites[key] == 0 {
			source, name, found := strings.Cut(callee, "/")
			if !found {
				source, name = "a.c", callee
			}
			f := w.AddFunction(file.Function{Name: name, Module: "/bin/prog", Address: 0x100 * uint64(name[0]), File: source, Line: 1})
			sites[key] = w.AddSite(file.Site{Function: f, Caller: caller, Address: 0x100*uint64(caller[0]) + 5, File: "a.c", Line: len(caller)})
		}
		return sites[[2]string{caller, callee}]
	}
	for _, script := range scripts {
		words, stack := strings.Fields(script), file.Stack{Process: process}
		_, _ = fmt.Sscanf(words[0], "%d.%d", &stack.TID, &stack.Number)
		s, path := w.AddStack(stack), []string{"_start"}
		for _, word := range words[1:] {
			name, digits, _ := strings.Cut(word, "@")
			time, _ := strconv.ParseUint(digits, 10, 64)
			if end, isExit := map[string]file.Kind{"": file.Return, "!": file.Unwound}[name]; isExit {
				s.Exit(time, end)
				path = path[:len(path)-1]
				continue
			}
			flags := map[byte]file.Flags{'?': file.Inferred, '^': file.Inherited}[name[len(name)-1]]
			name = strings.TrimRight(name, "?^")
			s.Enter(siteOf(path[len(path)-1], name), time, 16*uint64(len(path)), flags)
			path = append(path, name)
		}
	}
	for _, loss := range losses {
		w.AddLoss(loss)
	}
	_ = w.Close()
	return out.String()
}

// withSmallTrace has recursion, an unwound call, an open one, a second thread and a coroutine.
func withSmallTrace(t *testing.T) shell {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil,
		"1.0 main@0 walk@100 walk@200 leaf@300 @350 @1200 @2100 leaf@3000 @3020 fail@4000 !@5000 @2000000",
		"2.0 work@500 leaf?@600 @630",
		"2.1 task@700 @710"))
	return s
}

func (s shell) wantPrinted(args, want string) {
	s.t.Helper()
	if got := s.innards(args); got != strings.TrimPrefix(want, "\n") {
		s.t.Errorf("innards %s printed\n%swant%s", args, got, want)
	}
}

func TestTraceReadReplay(t *testing.T) {
	s := withSmallTrace(t)
	s.wantPrinted("trace replay", `
process 1 (prog), thread 1
  2.000 ms  main
  2.000 us    walk
  1.000 us      walk
     50 ns        leaf
     20 ns    leaf
  1.000 us    fail [unwound]

process 1 (prog), thread 2
    130 ns  work [open]
     30 ns    leaf [inferred]

process 1 (prog), thread 2, stack 1
     10 ns  task
`)
	s.wantPrinted("trace replay --json -t 2", `
{"pid":1,"tid":2,"stack":0,"depth":0,"function":"work","start_ns":500,"duration_ns":130,"end":"open"}
{"pid":1,"tid":2,"stack":0,"depth":1,"function":"leaf","start_ns":600,"duration_ns":30,"end":"return","inferred":true}
{"pid":1,"tid":2,"stack":1,"depth":0,"function":"task","start_ns":700,"duration_ns":10,"end":"return"}
`)
	s.wantPrinted("trace replay --events -t 1 --only main,fail", `
ENTER: main (0x6d00) called from _start (0x5f05)
ENTER: fail (0x6600) called from main (0x6d05)
EXIT : fail (0x6600) returning to main (0x6d05) [unwound]
EXIT : main (0x6d00) returning to _start (0x5f05)
`)
	s.wantPrinted("trace replay --events --only work,task", `
# process 1 (prog), thread 2
ENTER: work (0x7700) called from _start (0x5f05)
# process 1 (prog), thread 2, stack 1
ENTER: task (0x7400) called from _start (0x5f05)
EXIT : task (0x7400) returning to _start (0x5f05)
`)
}

func TestTraceReadFilters(t *testing.T) {
	s := withSmallTrace(t)
	for filter, want := range map[string]string{
		"-d 1":                       "0main 0work 0task",
		"-t 1 -d 2":                  "0main 1walk 1leaf 1fail",
		"-f walk":                    "0walk 1walk 2leaf",
		"-f w* -d 2":                 "0walk 1walk 0work 1leaf",
		"--only ?ai?":                "0main 1fail",
		"-t 1 --exclude walk,nobody": "0main 1leaf 1leaf 1fail",
		"--min-time 1us":             "0main 1walk 2walk 1fail",
		"--min-time 1001ns":          "0main 1walk",
		"-f walk --exclude walk":     "0leaf",
	} {
		var got []string
		for line := range strings.Lines(s.innards("trace replay --json " + filter)) {
			var call struct {
				Depth    int
				Function string
			}
			if err := json.Unmarshal([]byte(line), &call); err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprint(call.Depth, call.Function))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s keeps %v, want %s", filter, got, want)
		}
	}
}

func TestTraceReadReport(t *testing.T) {
	s := withSmallTrace(t)
	s.wantPrinted("trace report -t 1", `
     Calls       Total        Self         Min         Max         p50         p99  Function
         1    2.000 ms    1.996 ms    2.000 ms    2.000 ms    2.000 ms    2.000 ms  main
         2    2.000 us    1.950 us    1.000 us    2.000 us    1.000 us    2.000 us  walk
         1    1.000 us    1.000 us    1.000 us    1.000 us    1.000 us    1.000 us  fail
         2       70 ns       70 ns       20 ns       50 ns       20 ns       50 ns  leaf
`)
	wantContains(t, s.innards("trace report"), "The parent of 1 call is inferred")
	wantContains(t, s.innards("trace report --json --sort calls"),
		`{"schema":1,"lost":0,"functions":[{"name":"leaf","calls":3,"total_ns":100,"self_ns":100,"min_ns":20,"max_ns":50,`)
	s.wantPrinted("trace report --callers leaf", `
     Calls       Total        Self         Min         Max         p50         p99  Function and callers
         3      100 ns      100 ns       20 ns       50 ns       30 ns       50 ns  leaf
         1       50 ns       50 ns       50 ns       50 ns       50 ns       50 ns    from walk  a.c:4
         1       30 ns       30 ns       30 ns       30 ns       30 ns       30 ns    from work  a.c:4
         1       20 ns       20 ns       20 ns       20 ns       20 ns       20 ns    from main  a.c:4
`)
	s.wantPrinted("trace report --stack -t 1", `
process 1 (prog), thread 1: at least 64 bytes
     Frame       Total  Function, and where it was called
        16          16  main  a.c:6
        16          48  walk  a.c:4  (2 times)
        16          64  leaf  a.c:4
`)
	wantContains(t, s.innards("trace report --stack --json"),
		`{"pid":1,"tid":2,"stack":1,"bytes":16,"path":[{"function":"task","bytes":16}]}`)
}

func TestTraceReadDiff(t *testing.T) {
	s := newShell(t)
	s.Write("old", scriptedTrace(nil, "1.0 main@0 scan@0 @700 same@700 @710 @900"))
	s.Write("new", scriptedTrace(nil, "5.0 main@0 hash@0 @20 hash@20 @50 same@50 @60 @300"))
	s.wantPrinted("trace report --diff old new", `
     Calls      Change       Total      Change        Self      Change  Function
         0          -1        0 ns     -700 ns        0 ns     -700 ns  scan [gone]
         1           =      300 ns     -600 ns      240 ns      +50 ns  main
         2          +2       50 ns      +50 ns       50 ns      +50 ns  hash [new]
         1           =       10 ns           =       10 ns           =  same
`)
	wantContains(t, s.innards("trace report --json --diff old new"), `"old":{"calls":1,"total_ns":900,"self_ns":190,`)
}

// A function's label depends on which of its namesakes ran, and its file may move.
func TestTraceReadDiffPairsNamesakes(t *testing.T) {
	s := newShell(t)
	s.Write("old", scriptedTrace(nil, "1.0 main@0 net.c/init@0 @10 x.c/moved@10 @20 @20"))
	s.Write("new", scriptedTrace(nil, "1.0 main@0 net.c/init@0 @10 y.c/moved@10 @20 disk.c/init@20 @50 @50"))
	s.wantPrinted("trace report --diff old new", `
     Calls      Change       Total      Change        Self      Change  Function
         1           =       50 ns      +30 ns        0 ns           =  main
         1          +1       30 ns      +30 ns       30 ns      +30 ns  disk.c:init [new]
         1           =       10 ns           =       10 ns           =  moved [was in x.c]
         1           =       10 ns           =       10 ns           =  net.c:init
`)
}

func TestTraceReadInheritedTime(t *testing.T) {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil, "1.0 split@0 @10", "2.0 split^@5 save@5 @505 @525"))
	s.wantPrinted("trace report --only split", `
     Calls       Total        Self         Min         Max         p50         p99  Function
         1      530 ns      530 ns       10 ns       10 ns       10 ns       10 ns  split
         -      520 ns      520 ns           -           -           -           -    of which inherited, as through a fork
`)
	wantContains(t, s.innards("trace report --json"), `"max_ns":10,"p50_ns":10,"p99_ns":10,"inherited_total_ns":520,"inherited_self_ns":20,`)
}

func TestTraceReadNames(t *testing.T) {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil, "1.0 main^@0 x.c/init@0 @40 y.c/init@40 @70 f<a,b>(int)@70 @90 \x1b[2J\"@90 @100 @100"))
	s.wantPrinted("trace report", `
     Calls       Total        Self         Min         Max         p50         p99  Function
         0      100 ns        0 ns           -           -           -           -  main
         1       40 ns       40 ns       40 ns       40 ns       40 ns       40 ns  x.c:init
         1       30 ns       30 ns       30 ns       30 ns       30 ns       30 ns  y.c:init
         1       20 ns       20 ns       20 ns       20 ns       20 ns       20 ns  f<a,b>(int)
         1       10 ns       10 ns       10 ns       10 ns       10 ns       10 ns  \x1b[2J"
`)
	s.wantPrinted("trace export --format folded --only y.c:init,f<a,b>", "y.c:init 30\nf<a,b>(int) 20\n")
	wantContains(t, s.innards("trace replay --json"), `"function":"\u001b[2J\""`, `"end":"return","inherited":true`)
	if text := s.innards("trace replay") + s.innards("trace replay --events"); strings.Contains(text, "\x1b") {
		t.Errorf("a name drives the terminal: %q", text)
	}
}

// repeatedCalls is a script of n rounds, in which tiny takes 20 ns and slow 500.
func repeatedCalls(n int) string {
	var script strings.Builder
	script.WriteString("1.0 main@0")
	for i := range n {
		fmt.Fprintf(&script, " tiny@%d @%d slow@%[2]d @%d", 520*i, 520*i+20, 520*i+520)
	}
	return script.String() + " @0"
}

func TestTraceReadHint(t *testing.T) {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil, repeatedCalls(10_000)))
	wantContains(t, s.innards("trace report"), "Hint: 49% of the calls", "--exclude tiny\n", "-exclude-function-list=tiny\n")
	if text := s.innards("trace report --exclude tiny"); strings.Contains(text, "Hint") {
		t.Errorf("no function is tiny in:\n%s", text)
	}
}

func TestTraceReadHintCountsWhatItDoesNotList(t *testing.T) {
	s := newShell(t)
	var script strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&script, " get%d@%d @%d", i%40, 20*i, 20*i+20)
	}
	s.Write("innards.trace", scriptedTrace(nil, "1.0"+script.String()))
	wantContains(t, s.innards("trace report"), "Hint: 100% of the calls", "which have 20% of the calls")
}

func TestTraceReadDeepRecursion(t *testing.T) {
	s := newShell(t)
	const depth = 100_000
	s.Write("innards.trace", scriptedTrace(nil, "1.0"+strings.Repeat(" f@1", depth)+strings.Repeat(" @8", depth)))
	wantContains(t, s.innards("trace report --json"), `"calls":100000,"total_ns":7,"self_ns":7,`)
	wantContains(t, s.innards("trace report --stack"), "1600000 bytes", "(99999 times)")
	if tree := s.innards("trace replay"); strings.Count(tree, " 7 ns ") != depth || !strings.HasSuffix(tree, " [99999] f\n") {
		t.Errorf("the tree ends with %q", tree[len(tree)-200:])
	}
	if folded := s.says(0, "trace export --format folded", "deeper than 1024"); !strings.HasSuffix(folded, "\n"+strings.Repeat("f;", 1023)+"f 7\n") {
		t.Error("the deepest calls lost their time")
	}
}

func TestTraceReadSaysWhatIsMissing(t *testing.T) {
	s := newShell(t)
	whole := scriptedTrace(nil, repeatedCalls(40_000))
	s.Write("cut", whole[:len(whole)/2])
	s.Write("damaged", whole[:len(whole)/2]+"damage"+whole[len(whole)/2+6:])
	s.Write("lossy", scriptedTrace([]file.Loss{{Events: 12, Reason: "the disk was full"}}, "1.0 main@0"))
	for _, reader := range []string{"replay", "report", "export --format folded"} {
		wantContains(t, s.says(0, "trace "+reader+" cut", "cut: ", "truncated"), "tiny")
		wantContains(t, s.says(0, "trace "+reader+" damaged", "damaged: ", "unreadable", "offset 0x"), "tiny")
		s.says(0, "trace "+reader+" lossy", "12 events were lost: the disk was full")
	}
	wantContains(t, s.says(0, "trace report --json lossy"), `"lost":12,`)
	wantContains(t, s.says(0, "trace report --json cut"), `"warnings":["the trace is truncated`)
	wantContains(t, s.says(0, "trace report --stack cut"), "does not say")
	wantContains(t, s.says(0, "trace replay -d 1 cut"), "main [open]")
	wantContains(t, s.says(0, "trace replay -d 1 damaged"), "main [open]", "? [inherited] [inferred]")
}

func TestTraceReadFromAPipe(t *testing.T) {
	s := withSmallTrace(t)
	for _, reader := range []string{"replay", "report", "export --format folded", "report innards.trace --diff"} {
		for _, stream := range []string{"/dev/stdin", "-"} {
			got := s.Run("sh", "-c", `cat innards.trace | "$0" trace $1 $2`, innards, reader, stream)
			if got != s.innards("trace "+reader+" innards.trace") {
				t.Errorf("from %s, %s printed:\n%s", stream, reader, got)
			}
		}
	}
}

func TestTraceReadMistakes(t *testing.T) {
	s := withSmallTrace(t)
	s.Write("notes", "not a trace\n")
	s.says(1, "trace replay missing", "missing: no such trace")
	s.says(1, "trace report notes", "notes: not a trace")
	s.says(1, "trace report --diff notes", "innards: notes: not a trace")
	s.says(1, "trace replay -f wlak", "innards.trace: no function", "wlak")
	s.says(1, "trace report --callers wlak", "no function", "wlak")
	s.says(1, "trace replay -t 9", "thread 9")
	s.says(2, "trace replay --min-time 5", "duration")
	s.says(2, "trace replay -d -1", "negative")
	s.says(2, "trace replay --events --json", "choose one")
	s.says(2, "trace report --sort size", "--sort takes")
	s.says(2, "trace report --stack -d 2", "--stack goes with")
	s.says(2, "trace export", "--format")
	s.Write("old.trace", string(s.Read("innards.trace")))
	s.unchanged("old.trace", func() { s.says(1, "trace export --format folded -o old.trace", "would overwrite a trace") })
	s.says(2, "trace export --format html -o innards.trace", "the trace itself")
}

func TestTraceReadRecordedProgram(t *testing.T) {
	s := newShell(t)
	s.Write("fib.c", `static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { return fib(22) != 17711; }
`)
	s.Do("gcc -g -finstrument-functions -o fib fib.c")
	s.innards("runtime source -o rt")
	s.Run("sh", "-c", "gcc -g -finstrument-functions -Irt/include -o linked fib.c rt/src/trace/*.c")
	s.Do("env INNARDS_TRACE=folder ./linked")
	s.innards("trace record -- ./fib")
	s.Do("rm fib")
	for _, trace := range []string{"innards.trace", "folder"} {
		// fib(n) makes 2 fib(n+1) - 1 calls.
		wantContains(t, s.innards("trace report --json "+trace), `{"name":"fib","calls":57313,`)
		wantContains(t, s.innards("trace report --callers fib "+trace), "from main  fib.c:2", "from fib  fib.c:1")
		wantContains(t, s.innards("trace replay --events -d 2 "+trace), "\nENTER: fib (0x", ") returning to main (0x")
		wantContains(t, s.innards("trace export --format folded "+trace), "\nmain"+strings.Repeat(";fib", 22)+" ")
	}
	s.says(1, "trace replay rt", "rt: not a trace")
}
