package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/report"
)

func provenFunction(name string, frame int64, callees ...graph.ID) graph.Function {
	f := graph.Function{Name: name, Frame: frame, Source: graph.FromCode}
	for _, to := range callees {
		f.Calls = append(f.Calls, graph.Call{To: to, Depth: frame})
	}
	return f
}

// cortexImage has a default handler for NMI, HardFault and two interrupts, and three handlers of its own.
func cortexImage() *graph.Graph {
	g := &graph.Graph{Symbol: func(name string) (graph.Symbol, error) {
		return graph.Symbol{Value: map[string]uint64{"_estack": 0x20001000, "_sstack": 0x20000c00}[name], IsAddress: true}, nil
	}}
	reset := g.Add(provenFunction("reset", 8, g.Add(provenFunction("main", 100))))
	fallback := g.Add(provenFunction("fallback", 4))
	g.Vectors = &graph.VectorTable{ExceptionFrame: 36, Vectors: []graph.Vector{
		{Number: 1, Handler: reset}, {Number: 2, Handler: fallback}, {Number: 3, Handler: fallback},
		{Number: 15, Handler: g.Add(provenFunction("tick", 10))}, {Number: 16, Handler: g.Add(provenFunction("uart0", 20))},
		{Number: 17, Handler: g.Add(provenFunction("uart1", 40))}, {Number: 18, Handler: fallback}, {Number: 19, Handler: fallback},
	}}
	return g
}

func analyzeWith(t *testing.T, g *graph.Graph, toml string, o Options) *bound.Result {
	t.Helper()
	var err error
	o.Config, err = config.Parse("c.toml", toml)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Analyze(g, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantReported(t *testing.T, result *bound.Result, phrases ...string) {
	t.Helper()
	var text strings.Builder
	if err := report.New(result, report.Options{Verbose: true}).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text.String(), phrase) {
			t.Errorf("%q is not in:\n%s", phrase, &text)
		}
	}
}

func TestMainStackNestsByPriority(t *testing.T) {
	const reset, fallback, tick, uart0, uart1 = 108, 4 + 36, 10 + 36, 20 + 36, 40 + 36
	for _, c := range []struct {
		toml    string
		bytes   int64
		verdict bound.Verdict
		says    string
	}{
		{"", reset + 4*fallback + tick + uart0 + uart1, bound.Bound, "4 vectors, all nested"},
		{`roots."uart*".priority = 1`, reset + 4*fallback + tick + uart1, bound.Assumed, "the worst of priority 1"},
		{"roots.'*'.priority = 0", reset + 2*fallback + uart1, bound.Assumed, "priority is taken for all 2 vectors"},
		{"roots.uart0.priority = 2\nroots.'uart*'.priority = 1", reset + 4*fallback + tick + uart0 + uart1, bound.Bound, "priority 2"},
		{"roots.tick.extra = 64\nroots.main.priority = 1", reset + 4*fallback + tick + 64 + uart0 + uart1, bound.Bound, "c.toml:2: priority changes nothing"},
		{"functions.fallback.never_called = true", reset + tick + uart0 + uart1, bound.Assumed, "never-called"},
		{"main_stack.budget = '_estack - _sstack - 0x10'", 446, bound.Bound, "1008  562 to spare"},
		{"main_stack.budget = 445", 446, bound.Bound, "FAILS: 1 over"},
	} {
		result := analyzeWith(t, cortexImage(), c.toml, Options{})
		if m := result.MainStack; m.Bytes != c.bytes || m.Verdict != c.verdict {
			t.Errorf("with %q: %d, %v; want %d, %v", c.toml, m.Bytes, m.Verdict, c.bytes, c.verdict)
		}
		wantReported(t, result, c.says)
	}
}

func TestChosenRootsSayWhichBudgetsTheySkip(t *testing.T) {
	result := analyzeWith(t, cortexImage(), "main_stack.budget = 1\nroots.main.budget = 1", Options{Entries: []string{"tick"}})
	wantReported(t, result, "not held to their budgets: the main stack, main")
}

func TestAddressTakenCycle(t *testing.T) {
	build := func() *graph.Graph {
		g := &graph.Graph{}
		dispatch := g.Add(provenFunction("dispatch", 8))
		task, command := g.Add(provenFunction("task", 16, dispatch)), g.Add(provenFunction("command", 100))
		g.AddressTaken = g.AddSet([]graph.ID{task, command})
		g.Functions[dispatch].Sites = []graph.Site{{Rule: graph.ByAddressTaken, Targets: g.AddressTaken, Depth: 8}}
		return g
	}
	for _, o := range []Options{{Entries: []string{"task"}}, {All: true}} {
		wantReported(t, analyzeWith(t, build(), "", o), "124+?", "only if an indirect call may reach", "calls = [TARGETS] under [functions.dispatch]")
	}
	for toml, want := range map[string]int64{"[roots.task]": 124, "functions.dispatch.calls = ['comm*']": 124, "functions.dispatch.calls = []": 24} {
		result := analyzeWith(t, build(), toml, Options{Entries: []string{"task"}})
		if u := result.Usage(result.Roots[0]); u.Bytes != want || u.Verdict != bound.Assumed {
			t.Errorf("with %q: %+v", toml, u)
		}
	}
}

func TestEntryPointIsTheLastResort(t *testing.T) {
	g := &graph.Graph{Functions: []graph.Function{provenFunction("start", 8), {Name: "main"}}}
	if _, err := Analyze(g, Options{}); err == nil {
		t.Error("a graph with no root was accepted")
	}
	g.Entries = []graph.ID{0}
	wantReported(t, analyzeWith(t, g, "", Options{}), "Worst path of start: 8 bytes, bound")
}

// Whole lists would hold 400 million entries here.
func TestEveryFunctionOfALongChainAsARoot(t *testing.T) {
	const count = 20_000
	g := &graph.Graph{}
	for i := range graph.ID(count) {
		f := provenFunction(fmt.Sprint("f", i), 8, i+1)
		f.Source = graph.FromCompiler
		g.Add(f)
	}
	g.Add(graph.Function{Name: "external"})
	var out bytes.Buffer
	var got struct {
		Roots []struct {
			Bytes                 int64
			Truncated             bool
			Path                  []struct{ Bytes int64 }
			Assumptions, Unknowns []struct{}
		}
	}
	result := analyzeWith(t, g, "", Options{All: true, Entries: []string{"f5"}})
	if err := report.New(result, report.Options{}).WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || len(got.Roots) != count {
		t.Fatalf("%d roots: %v", len(got.Roots), err)
	}
	if named := got.Roots[0]; named.Truncated || len(named.Assumptions) != count-5 {
		t.Errorf("the named root lists %d assumptions", len(named.Assumptions))
	}
	for _, root := range got.Roots[1:] {
		rest := root.Bytes
		for _, step := range root.Path {
			rest -= step.Bytes
		}
		if rest != 0 || len(root.Unknowns) != 1 || len(root.Assumptions) > bound.SampleSize || (!root.Truncated && root.Bytes > 8*bound.SampleSize) {
			t.Fatalf("wrong lists in %+v", root)
		}
	}
}

func TestProjectSwitchesYieldToTheCommandLine(t *testing.T) {
	switches := strings.Fields("-Wa -e a,b -ec -d 64 -u32 -p")
	o := Options{External: new(int64(8))}
	if err := o.ApplySwitches(switches); err != nil || !slices.Equal(o.Entries, []string{"a", "b", "c"}) || *o.DynamicFrame != 64 || *o.External != 8 {
		t.Errorf("%+v, %v", o, err)
	}
	o = (Options{All: true})
	if o.ApplySwitches(switches) != nil || o.Entries != nil {
		t.Errorf("the project chose the roots %v", o.Entries)
	}
	if err := new(Options).ApplySwitches([]string{"-dx"}); err == nil {
		t.Error("-dx was accepted")
	}
}
