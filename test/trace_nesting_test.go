package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// nestedCall is a line of trace replay --json.
type nestedCall struct {
	PID, TID, Stack, Depth int
	Function, End          string
	Inferred, Inherited    bool
	Start                  int64 `json:"start_ns"`
	Duration               int64 `json:"duration_ns"`
}

// nestingBuild is a way to build and run the programs of testdata/trace.
type nestingBuild struct {
	cc, flags string
	runner    string
	command   string // if not record
	isLinked  bool   // with the runtime, which is otherwise preloaded
}

func (b nestingBuild) isClang() bool { return strings.HasPrefix(b.cc, "clang") }
func (b nestingBuild) isMusl() bool  { return b.cc == "musl-gcc" }

type nestingShell struct {
	shell
	nestingBuild
}

func newNestingShell(t *testing.T, b nestingBuild) nestingShell {
	s := nestingShell{newShell(t), b}
	if err := os.CopyFS(s.Root, os.DirFS("testdata/trace")); err != nil {
		t.Fatal(err)
	}
	if b.isLinked {
		s.innards("runtime source -o rt")
		sources, _ := filepath.Glob(s.Path("rt/src/trace/*.c"))
		s.Run(b.cc, append([]string{"-O2", "-Irt/include", "-r", "-nostdlib", "-o", "runtime.o"}, sources...)...)
	}
	return s
}

// build compiles sources, given with any further flags, to ./prog.
func (s nestingShell) build(sources string) {
	s.t.Helper()
	if s.isLinked {
		sources += " runtime.o"
	}
	s.Do(fmt.Sprintf("%s %s -g -finstrument-functions -o prog %s", s.cc, s.flags, sources))
}

// record runs ./prog, and returns its calls and its output.
func (s nestingShell) record(arguments string) (calls []nestedCall, r testkit.Result) {
	s.t.Helper()
	runner := s.runner
	if tool, flags, ok := strings.Cut(runner, " "); ok {
		runner = testkit.Tool(s.t, tool) + " " + flags
	}
	r = s.try("trace " + cmp.Or(s.command, "record") + " -- " + runner + " ./prog " + arguments)
	for lines := json.NewDecoder(strings.NewReader(s.innards("trace replay --json"))); lines.More(); {
		var call nestedCall
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls, r
}

// wantTrees runs ./prog, and compares the trees of its stacks, in any order.
func (s nestingShell) wantTrees(arguments string, want ...string) {
	s.t.Helper()
	calls, r := s.record(arguments)
	got := spellTrees(calls)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Errorf("got:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), r.Stderr)
	}
}

// spellTrees gives a line for each stack, such as "main{ f! g }". A call is marked
// ! if unwound, ... if open, ? if inferred and ^ if inherited; a stack but the first has its number.
func spellTrees(calls []nestedCall) (trees []string) {
	var tree strings.Builder
	for i, c := range calls {
		if tree.Len() == 0 && c.Stack != 0 {
			fmt.Fprintf(&tree, "%d: ", c.Stack)
		}
		tree.WriteString(c.Function)
		if c.Inherited {
			tree.WriteString("^")
		}
		if c.Inferred {
			tree.WriteString("?")
		}
		tree.WriteString(map[string]string{"unwound": "!", "open": "..."}[c.End])
		next := nestedCall{}
		if i+1 < len(calls) {
			next = calls[i+1]
		}
		switch {
		case next.TID != c.TID || next.Stack != c.Stack || (next.Depth == 0 && next.Function == "main"):
			trees = append(trees, tree.String()+strings.Repeat(" }", c.Depth))
			tree.Reset()
		case next.Depth > c.Depth:
			tree.WriteString("{ ")
		default:
			tree.WriteString(strings.Repeat(" }", c.Depth-next.Depth) + " ")
		}
	}
	return trees
}

func TestTraceNesting(t *testing.T) {
	t.Parallel()
	const qemu = "qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"
	for i, b := range testkit.Sweep([]nestingBuild{
		{cc: "gcc", flags: "-O0"},
		{cc: "gcc", flags: "-O2"},
		{cc: "clang", flags: "-O0"},
		{cc: "clang", flags: "-O2"},
		{cc: "gcc", flags: "-O2 -static", isLinked: true},
		{cc: "musl-gcc", flags: "-O2", isLinked: true},
		{cc: "aarch64-linux-gnu-gcc", flags: "-O2 -mbranch-protection=standard", runner: qemu, isLinked: true},
	}, 1) {
		t.Run(b.cc+" "+b.flags, func(t *testing.T) {
			dir := newNestingShell(t, b).Dir
			for name, test := range map[string]func(nestingShell){
				"frames": nestFrames, "deep": nestDeep, "death": nestDeath, "threads": nestThreads, "fork": nestFork, "dlclose": nestPlugins,
				"timer": nestTimer, "altstack": nestAlternateStacks, "swapcontext": nestCoroutines, "throw": nestException,
				"fibers": nestFibers,
				"random": func(s nestingShell) { nestRandomPrograms(s, uint64(i)) },
			} {
				t.Run(name, func(t *testing.T) {
					shared := testkit.NewDir(t) // a skip or a failure must be this test's, not its parent's
					shared.Root = dir.Root
					test(nestingShell{shell{shared, t}, b})
				})
			}
		})
	}
}

func nestFrames(s nestingShell) {
	for source, want := range map[string]string{
		"inline.c":  "main{ host{ tiny small{ tiny leaf } } }",
		"longjmp.c": "main{ mid!{ deep! } after inlined!{ deep! } after leaps! after }",
		"alloca.c":  "main{ grows{ mid!{ deep! } inlined{ leaf } aligned{ leaf } } leaf }",
		"partly.c":  "main{ sorts{ compare } catches{ through_library deep!{ through_library? } } }",
	} {
		s.build(source)
		s.wantTrees("", want)
	}
	s.build("unseen.c")
	s.wantTrees("", "main{ builtin{ leaps!{ called_back? } } }")
	s.wantTrees("library", "main{ jumps!{ called_back? } after }")
}

func nestDeep(s nestingShell) {
	s.build("deep.c")
	s.wantTrees("5000", "main{ "+strings.Repeat("down{ ", 5000)+"down"+strings.Repeat(" }", 5001))
}

func nestDeath(s nestingShell) {
	s.build("die.c")
	start := "main...{ " + strings.Repeat("work ", 1000) + "outer...{ last..."
	for _, how := range []string{"kill", "fault", "exit"} {
		s.wantTrees(how, start+" } }")
	}
	calls, _ := s.record("overflow")
	levels := max(len(calls)-1003, 1)
	if want := start + strings.Repeat("{ overflow...", levels) + strings.Repeat(" }", levels+2); !slices.Equal(spellTrees(calls), []string{want}) {
		s.t.Errorf("an overflow of the stack gave %d calls, which do not nest", len(calls))
	}
}

func nestThreads(s nestingShell) {
	s.build("threads.c -pthread")
	left := "run!{ in_thread! } destroy"
	if s.isMusl() { // whose pthread_exit runs the destructors itself
		left = "run!{ in_thread!{ destroy } }"
	}
	s.wantTrees("", "main", "run{ in_thread } destroy", left)
	s.build("destructors.c -pthread")
	s.wantTrees("", "main", "run destroy destroy destroy destroy")
}

func nestFork(s nestingShell) {
	if s.runner != "" {
		s.t.Log("qemu-user cannot exec a program of its target")
		return
	}
	s.build("fork.c")
	s.wantTrees("", "main{ split in_parent }", "main^!{ split^ in_child }", "main^!{ in_vfork }", "main{ after_exec }", "main{ after_exec }")
}

func nestPlugins(s nestingShell) {
	if strings.Contains(s.flags, "-static") {
		return
	}
	for _, name := range []string{"alpha", "beta"} {
		s.Do(fmt.Sprintf("%s %s -g -finstrument-functions -shared -fPIC -DPLUGIN=%s -o %[3]s.so dlclose.c", s.cc, s.flags, name))
	}
	s.build("dlclose.c -rdynamic")
	s.wantTrees("./alpha.so ./beta.so", "main{ entry{ alpha } entry{ beta } }")
}

func nestTimer(s nestingShell) {
	s.build("timer.c")
	calls, r := s.record("")
	parents := map[string][]string{"main": {""}, "work": {"main"}, "inner": {"work"}, "handler": {"main", "work", "inner"}, "in_handler": {"handler"}}
	counts, path := map[string]int{}, []string{""}
	for _, c := range calls {
		path = append(path[:c.Depth+1], c.Function)
		if !slices.Contains(parents[c.Function], path[c.Depth]) || c.End != "return" || c.Inferred || c.Stack != 0 {
			s.t.Fatalf("%+v is under %v", c, path)
		}
		counts[c.Function]++
	}
	if got := fmt.Sprintln(counts["in_handler"], counts["inner"]); got != r.Stdout {
		s.t.Errorf("got the counts %q, want %q", got, r.Stdout)
	}
}

func nestAlternateStacks(s nestingShell) {
	s.build("altstack.c")
	s.wantTrees("", "main{ "+strings.Repeat("try{ raises{ handler?{ leaf } } leaf } try{ raises!{ handler?!{ leaf } } leaf } ", 2)+"}")
}

func nestCoroutines(s nestingShell) {
	if s.isMusl() { // which has no makecontext
		return
	}
	s.build("swapcontext.c")
	const whole = "body{ step{ yield } finish }"
	s.wantTrees("", "main{ resume resume resume between resume resume resume resume }", "2: "+whole, "3: "+whole,
		"1: body?!{ step?!{ yield?! } }", "4: body?{ step?{ yield? } finish? }") // the first may only have been copied out
}

func nestFibers(s nestingShell) {
	s.build("fiber.c")
	const calls = "...{ session{ work work } }"
	s.wantTrees("", "main{ "+strings.Repeat("resume ", 6)+"}", "1: start"+calls, "2: start"+calls, "3: start?"+calls)
}

func nestException(s nestingShell) {
	if s.isMusl() || s.runner != "" { // which have no C++ library here
		return
	}
	s.build("throw.cc -lstdc++")
	if s.isClang() {
		s.wantTrees("", "main{ mid!{ inlined()!{ thrower! } Guard::~Guard() } caught after }")
	} else {
		s.wantTrees("", "main{ mid{ inlined(){ thrower } Guard::~Guard() } caught after }")
	}
}

// Only inline ranges tell that a jump has left an inlined function.
func TestTraceNestingWithoutDebugInformation(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("inline.c -Wl,--strip-debug")
	s.wantTrees("", "main{ host{ tiny small{ tiny leaf } } }")
	s.build("longjmp.c -Wl,--strip-debug")
	s.wantTrees("", "main{ mid!{ deep! } after inlined!{ deep?! after? leaps?!{ after? } } }")
}
