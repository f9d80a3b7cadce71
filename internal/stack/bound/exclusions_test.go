package bound

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// allows reads an exclusion off a whole stack, as its definition does.
func (e *Exclusion) allows(stack []graph.ID) bool {
	for start := range stack {
		if !slices.Contains(e.From, stack[start]) {
			continue
		}
		count := 0
		for _, id := range stack[start+1:] {
			if e.Callees[id] {
				count++
			} else if !e.Through[id] {
				break
			}
		}
		if count > e.Times {
			return false
		}
	}
	return true
}

// deepestStack tries every stack of up to so many more calls.
func (m model) deepestStack(stack []graph.ID, calls int) int64 {
	top := stack[len(stack)-1]
	deepest := m.Functions[top].Frame
	for _, call := range m.calls(top) {
		next := append(slices.Clip(stack), call.To)
		if calls > 0 && !slices.ContainsFunc(m.Exclusions, func(e Exclusion) bool { return !e.allows(next) }) {
			deepest = max(deepest, call.Depth+m.deepestStack(next, calls-1))
		}
	}
	return deepest
}

func TestExclusionsLoseNoStack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, o := drawProgram(t)
		o.Recursion = nil
		anyFunction := rapid.Map(rapid.IntRange(0, len(g.Functions)-1), func(i int) graph.ID { return graph.ID(i) })
		some := rapid.MapOfN(anyFunction, rapid.Just(true), 0, 4)
		for range rapid.IntRange(1, 3).Draw(t, "exclusions") {
			o.Exclusions = append(o.Exclusions, Exclusion{
				From: []graph.ID{anyFunction.Draw(t, "from")}, Callees: some.Draw(t, "callees"), Through: some.Draw(t, "through"),
				Times: rapid.IntRange(0, 2).Draw(t, "times"), Reason: graph.Reason{Kind: graph.NeverCalls},
			})
		}
		r, err := Solve(g, o)
		if err != nil {
			t.Fatal(err)
		}
		for _, root := range o.Roots {
			id := root.Function
			if deepest := (model{g, o}).deepestStack([]graph.ID{id}, 5); r.Verdict(id) != Unknown && r.Total(id) < deepest {
				t.Fatalf("f%d can use %d, not %d", id, deepest, r.Total(id))
			}
			reached := r.Findings(id)
			if (r.Verdict(id) == Unknown) != (reached.Unknowns != nil) || (r.Verdict(id) != Bound) != (len(reached.Unknowns)+len(reached.Assumptions) > 0) {
				t.Fatalf("f%d is %v, with %+v", id, r.Verdict(id), reached)
			}
		}
		o.Recursion = map[graph.ID]int64{}
		model{g, o}.checkCycles(t, r)
	})
}

// chain returns functions of 10 bytes, each with the callees that are given for it.
func chain(callees ...[]graph.ID) *graph.Graph {
	g := new(graph.Graph)
	for i, list := range callees {
		f := graph.Function{Name: fmt.Sprint("f", i), Frame: 10, Source: graph.FromCode}
		for _, to := range list {
			f.Calls = append(f.Calls, graph.Call{To: to, Depth: 10})
		}
		g.Add(f)
	}
	return g
}

func TestExclusionCoversOnlyItsOwnWay(t *testing.T) {
	const printf, buffered, write = 0, 1, 2
	e := Exclusion{From: []graph.ID{buffered}, Callees: map[graph.ID]bool{buffered: true}, Through: map[graph.ID]bool{printf: true}}
	e.Reason.Kind = graph.Library
	for times, want := range []int64{40, 60, 80} {
		e.Times = times
		o := Options{Roots: []Root{{Function: printf}}, Exclusions: []Exclusion{e}}
		if r, _ := Solve(chain([]graph.ID{buffered, write}, []graph.ID{printf}, nil), o); r.Total(printf) != want || r.Verdict(printf) != Assumed {
			t.Errorf("with %d more calls, it is %d, %v; want %d", times, r.Total(printf), r.Verdict(printf), want)
		}
		r, _ := Solve(chain([]graph.ID{buffered, write}, []graph.ID{printf}, []graph.ID{printf}), o)
		if len(r.Cycles) != 1 || !slices.Equal(r.Cycles[0].Breakers, []graph.ID{write}) {
			t.Errorf("if write prints, the cycles are %+v", r.Cycles)
		}
	}
}

func TestOneBreakerIsFoundWhereOneIsEnough(t *testing.T) {
	// All ways round pass f2, but a search from f0 meets arcs that lead back to three functions.
	r, _ := Solve(chain([]graph.ID{1}, []graph.ID{2}, []graph.ID{0, 1, 3}, []graph.ID{2}), Options{Roots: []Root{{}}})
	if c := r.Cycles[0]; !slices.Equal(c.Breakers, []graph.ID{2}) || c.RoundBytes != 30 {
		t.Errorf("got %+v", c)
	}
}
