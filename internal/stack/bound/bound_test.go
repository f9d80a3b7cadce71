package bound

import (
	"math"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// program returns functions of 16 bytes, each of which calls those in its list.
func program(callees ...[]graph.ID) *graph.Graph {
	g := &graph.Graph{Functions: make([]graph.Function, len(callees))}
	for i, list := range callees {
		g.Functions[i] = graph.Function{Frame: 16, Source: graph.FromCode}
		for _, to := range list {
			g.Functions[i].Calls = append(g.Functions[i].Calls, graph.Call{To: to, Depth: 16})
		}
	}
	return g
}

// solve starts from the first function.
func solve(t *testing.T, g *graph.Graph, o Options) *Result {
	t.Helper()
	o.Roots = append(o.Roots, Root{})
	r, err := Solve(g, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantTotal(t *testing.T, r *Result, bytes int64, verdict Verdict) {
	t.Helper()
	if r.Total(0) != bytes || r.Verdict(0) != verdict {
		t.Errorf("got %d, %v; want %d, %v", r.Total(0), r.Verdict(0), bytes, verdict)
	}
}

func TestAMillionDeep(t *testing.T) {
	const depth = 1_000_000
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	callees := make([][]graph.ID, depth)
	for i := range depth - 1 {
		callees[i] = []graph.ID{graph.ID(i + 1)}
	}
	g := program(callees...)
	r := solve(t, g, Options{})
	wantTotal(t, r, 16*depth, Bound)
	if steps, truncated := r.Path(0, 0); len(steps) != depth || truncated {
		t.Errorf("the path has %d steps", len(steps))
	}
	g.Functions[depth-1].Calls = []graph.Call{{To: 0, Depth: 16}}
	wantTotal(t, solve(t, g, Options{Recursion: map[graph.ID]int64{0: 3}}), 3*16*depth, Assumed)
}

func TestDenseCycle(t *testing.T) {
	all := make([]graph.ID, 1000)
	for i := range all {
		all[i] = graph.ID(i)
	}
	r := solve(t, program(slices.Repeat([][]graph.ID{all}, len(all))...), Options{AllCycles: true})
	wantTotal(t, r, 16*1000, Unknown)
	if len(r.Unknowns) != 1 || len(r.Cycles) > mostCycles || !r.MoreCycles {
		t.Errorf("%d unknowns and %d cycles; more: %v", len(r.Unknowns), len(r.Cycles), r.MoreCycles)
	}
}

func TestAllCyclesOfFourFunctions(t *testing.T) {
	r := solve(t, program([]graph.ID{1, 2, 3}, []graph.ID{0, 2, 3}, []graph.ID{0, 1, 3}, []graph.ID{0, 1, 2}), Options{AllCycles: true})
	// Six of two functions, eight of three and six of four.
	if len(r.Cycles) != 20 || r.MoreCycles {
		t.Errorf("%d cycles; more: %v", len(r.Cycles), r.MoreCycles)
	}
}

func TestCycleWeightDrawsThePath(t *testing.T) {
	g := program([]graph.ID{1, 2}, nil, []graph.ID{2})
	g.Functions[1].Frame = 500
	wantTotal(t, solve(t, g, Options{}), 516, Unknown)
	wantTotal(t, solve(t, g, Options{CycleWeight: 1000}), 1016, Unknown)
}

func TestAssumedSizesCloseOnlyTheirOwnGaps(t *testing.T) {
	g := program([]graph.ID{1}, nil)
	g.Functions[0].Reasons, g.Functions[1] = []graph.Reason{{Kind: graph.DynamicFrame}}, graph.Function{}
	wantTotal(t, solve(t, g, Options{External: new(int64(7))}), 23, Unknown)
	wantTotal(t, solve(t, g, Options{External: new(int64(7)), DynamicFrame: new(int64(100))}), 107, Assumed)
	wantTotal(t, solve(t, g, Options{External: new(int64(0)), DynamicFrame: new(int64(0))}), 16, Assumed)
	g.Functions[0].Reasons = append(g.Functions[0].Reasons, graph.Reason{Kind: graph.StackSwitch})
	wantTotal(t, solve(t, g, Options{External: new(int64(7)), DynamicFrame: new(int64(100))}), 107, Unknown)
}

func TestOverflowIsAnError(t *testing.T) {
	for _, frame := range []int64{1 << 40, math.MaxInt64} {
		g := program([]graph.ID{0})
		g.Functions[0].SetFrame(frame)
		if _, err := Solve(g, Options{Roots: []Root{{}}, Recursion: map[graph.ID]int64{0: math.MaxInt32}}); err == nil {
			t.Errorf("frames of %d bytes gave a figure", frame)
		}
	}
}
