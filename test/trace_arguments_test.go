//go:build linux

package test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// callWithArguments is a line of trace replay --json.
type callWithArguments struct {
	Function  string
	Arguments []struct {
		Name, Type, Value, Error, Target string
		Uncertain                        bool
	}
}

// recordArguments runs ./prog, and returns its calls and its output.
func (s nestingShell) recordArguments(flags, arguments string) (calls []callWithArguments, r testkit.Result) {
	s.t.Helper()
	runner := s.runner
	if tool, rest, ok := strings.Cut(runner, " "); ok {
		runner = testkit.Tool(s.t, tool) + " " + rest
	}
	r = s.try("trace record " + flags + " -- " + runner + " ./prog " + arguments)
	for lines := json.NewDecoder(strings.NewReader(s.try("trace replay --json").Stdout)); lines.More(); {
		var call callWithArguments
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls, r
}

var heapAddress = regexp.MustCompile(`0x[0-9a-f]{5,15}\b`)

// wantArguments checks the calls that have any, with A for each address.
func (s nestingShell) wantArguments(flags, arguments string, want ...string) testkit.Result {
	s.t.Helper()
	calls, r := s.recordArguments(flags, arguments)
	var got []string
	for _, call := range calls {
		var shown []string
		for _, a := range call.Arguments {
			shown = append(shown, strings.TrimSpace(a.Name+"="+a.Value+a.Error+" "+a.Target))
		}
		if shown != nil {
			got = append(got, heapAddress.ReplaceAllString(strings.Join(shown, ", "), "A"))
		}
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("got:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), r.Stderr)
	}
	return r
}

func TestTraceArgumentsBehindPointers(t *testing.T) {
	want := []string{
		`text="turn\t1"`, `text="turn\t2"`, `text="end"`, `text="cut" <unreadable memory>`, "text=A <unreadable memory>",
		"text=0xffffffffffffffff <unreadable memory>", "text=0x0", `text="` + strings.Repeat("x", 128) + `" ... <more>`,
		`r=A {id = 7, path = "/cart"}, then=A <take>`, "r=A <unreadable memory>, then=0x0",
	}
	s := newNestingShell(t, nestingBuild{})
	for _, b := range []nestingBuild{{cc: "clang", flags: "-O0"}, {cc: "gcc", flags: "-O2"}} {
		s.nestingBuild = b
		s.build("arguments.c")
		wantContains(t, s.wantArguments("--args take,handle", "", want...).Stdout, "unharmed")
	}
	filtered := append([]string{`r=A {id = 1, path = "before"}, then=0x0`}, want...)
	wantContains(t, s.wantArguments("--args take,handle", "filtered", filtered...).Stdout, "unharmed")
	s.wantArguments("--ring 1M --exclude pointers --args take,handle", "", want...)
	wantContains(t, s.innards("trace replay"), `take(text="end")`, `-> {id = 7, path = "/cart"}`)
	s.innards("trace export --format perfetto -o out.pftrace")
	wantContains(t, string(s.Read("out.pftrace")), "\x52\x04text\x32\x05\"end\"")
	wantContains(t, s.innards("trace run --live --args take ./prog"), `(text="end")`)

	wantContains(t, s.wantArguments("--args absent", "").Stderr, "--args fits no function")
	s.wantArguments("", "")
	if strings.Contains(string(s.Read("innards.trace")), "/cart") {
		t.Error("the trace has an argument that nobody asked for")
	}
	s.build("arguments.c -Wl,--strip-debug")
	s.wantArguments("--args pointers", "", "...=no debug information (compile with -g)")
}

func TestTraceArgumentsOfCPlusPlus(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "g++", flags: "-O0 -std=c++17"})
	s.build("arguments.cc")
	s.wantArguments("--args Shop::find", "",
		`this=A, key="short", copy="a string that is not stored in place", part="yy", n=1`,
		`this=A, key="`+strings.Repeat("y", 128)+`" ... <more>, copy="", part="y", n=5`)
}

func TestTraceArgumentsOfSlowCalls(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("arguments.c")
	s.recordArguments("--min-time 25ms --args serve", "load 60000")
	wantContains(t, s.innards("trace replay --slowest 5 -f serve"), `serve(id=30000, key="user:30000")`)
	if size := len(s.Read("innards.trace")); size > 20_000 {
		t.Errorf("the trace has %d bytes", size)
	}
	calls, _ := s.recordArguments("--prune --args serve", "load 30000")
	calls = slices.DeleteFunc(calls, func(c callWithArguments) bool { return c.Function != "serve" })
	if len(calls) != 30000 || calls[29999].Arguments[1].Value != `"user:29999"` {
		t.Errorf("--prune leaves %d calls", len(calls))
	}
}

func TestTraceNestingWithArguments(t *testing.T) {
	t.Parallel()
	for _, test := range []func(nestingShell){nestFrames, nestDeath, nestFork, nestTimer, nestAlternateStacks, nestCoroutines, nestPlugins} {
		t.Run("", func(t *testing.T) {
			test(newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", command: "record --args *"}))
		})
	}
}

func TestTraceArgumentsThatDWARFMisplaces(t *testing.T) {
	want := []string{"{a = 1, b = 2, c = 3}", "{a = 1, b = 2}", "{a = 1, b = 2}", "1.5", "1.5"}
	s := newNestingShell(t, nestingBuild{})
	for _, b := range []nestingBuild{{cc: "gcc", flags: "-O2 -w"}, {cc: "clang", flags: "-O0 -w"}} {
		s.nestingBuild = b
		s.build("misplaced.c")
		calls, _ := s.recordArguments("--args take_*", "")
		var got []string
		for _, call := range calls {
			for _, a := range call.Arguments {
				got = append(got, cmp.Or(a.Value, "<unknown>"))
			}
		}
		fits := func(got, want string) bool { return got == "<unknown>" || fitsPassed(got, want) }
		if !slices.EqualFunc(got, want, fits) || !strings.HasPrefix(got[0], "{a = 1, b = 2, ") || (b.isClang() && !slices.Equal(got[:4], want[:4])) {
			t.Errorf("%s %s gives %q", b.cc, b.flags, got)
		}
	}
}
