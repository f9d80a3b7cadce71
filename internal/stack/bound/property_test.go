package bound

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/innards-dev/innards/internal/stack/graph"
)

const mostFunctions = 7

func drawProgram(t *rapid.T) (*graph.Graph, Options) {
	g := &graph.Graph{Functions: make([]graph.Function, rapid.IntRange(1, mostFunctions).Draw(t, "functions"))}
	anyFunction := rapid.Map(rapid.IntRange(0, len(g.Functions)-1), func(i int) graph.ID { return graph.ID(i) })
	g.Sets = rapid.SliceOfN(rapid.SliceOfN(anyFunction, 0, 3), 2, 2).Draw(t, "sets")
	o := Options{
		Recursion:   rapid.MapOfN(anyFunction, rapid.Int64Range(1, 3), 0, 3).Draw(t, "limits"),
		NeverCalled: rapid.MapOfN(anyFunction, rapid.Just(true), 0, 1).Draw(t, "never"),
		AllCycles:   rapid.Bool().Draw(t, "all cycles"),
	}
	for i := range g.Functions {
		f := &g.Functions[i]
		f.Name, f.Frame = fmt.Sprint("f", i), rapid.Int64Range(0, 50).Draw(t, "frame")
		f.Source = rapid.SampledFrom([]graph.Source{graph.FromCode, graph.FromCode, graph.FromCompiler}).Draw(t, "source")
		if rapid.IntRange(0, 15).Draw(t, "dynamic") == 7 {
			f.Reasons = []graph.Reason{{Kind: graph.DynamicFrame}}
		}
		for range rapid.IntRange(0, 3).Draw(t, "calls") {
			depth := rapid.SampledFrom([]int64{f.Frame, 0, f.Frame / 2}).Draw(t, "depth")
			if set := rapid.IntRange(-4, 2).Draw(t, "set"); set > 0 {
				rule := rapid.SampledFrom([]graph.Rule{graph.ByTable, graph.ByAddressTaken}).Draw(t, "rule")
				f.Sites = append(f.Sites, graph.Site{Rule: rule, Targets: graph.SetID(set), Depth: depth, Tail: depth == 0})
			} else {
				f.Calls = append(f.Calls, graph.Call{To: anyFunction.Draw(t, "callee"), Depth: depth, Tail: depth == 0})
			}
		}
		o.Roots = append(o.Roots, Root{Function: graph.ID(i)})
	}
	return g, o
}

// model runs a program in every way that its limits allow.
type model struct {
	*graph.Graph
	Options
}

type state struct {
	function graph.ID
	active   [mostFunctions]int64 // counted for limited functions only
}

func (m model) calls(id graph.ID) []graph.Call {
	calls := slices.Clone(m.Functions[id].Calls)
	for _, site := range m.Functions[id].Sites {
		for _, to := range m.Set(site.Targets) {
			calls = append(calls, graph.Call{To: to, Depth: site.Depth})
		}
	}
	return slices.DeleteFunc(calls, func(c graph.Call) bool { return m.NeverCalled[c.To] })
}

func (m model) enter(s state, id graph.ID) (next state, allowed bool) {
	s.function = id
	if m.Recursion[id] > 0 {
		s.active[id]++
	}
	return s, s.active[id] <= m.Recursion[id]
}

// run deepens every state until nothing changes. If that takes more rounds than there are states, it never ends.
func (m model) run(root graph.ID) (deepest int64, bounded bool, reached map[graph.ID]bool) {
	start, _ := m.enter(state{}, root)
	depths, reached := map[state]int64{start: 0}, map[graph.ID]bool{}
	for round := 0; round <= len(depths) && !bounded; round++ {
		bounded = true
		for s, depth := range maps.Clone(depths) {
			reached[s.function], deepest = true, max(deepest, depth+m.Functions[s.function].Frame)
			for _, call := range m.calls(s.function) {
				next, allowed := m.enter(s, call.To)
				if old, seen := depths[next]; allowed && (!seen || old < depth+call.Depth) {
					depths[next], bounded = depth+call.Depth, false
				}
			}
		}
	}
	return deepest, bounded, reached
}

func (m model) checkRealPath(t *rapid.T, root graph.ID, steps []Step) {
	if steps[0].Function != root {
		t.Fatalf("the path of %d starts at %d", root, steps[0].Function)
	}
	for i, step := range steps[:len(steps)-1] {
		if step.Times == 1 && !slices.ContainsFunc(m.calls(step.Function), func(c graph.Call) bool {
			return c.To == steps[i+1].Function && c.Depth == step.Bytes
		}) {
			t.Fatalf("step %d of %+v is no call", i, steps)
		}
	}
}

func (m model) checkRoot(t *rapid.T, r *Result, root graph.ID) {
	want, bounded, reached := m.run(root)
	limits, dynamic, compiled := 0, false, false
	for id := range reached {
		limits += int(min(m.Recursion[id], 1))
		dynamic = dynamic || m.Functions[id].Has(graph.DynamicFrame)
		compiled = compiled || m.Functions[id].Source == graph.FromCompiler
	}
	got, verdict := r.Total(root), r.Verdict(root)
	if bounded && (got < want || (got > want && limits <= 1)) {
		t.Fatalf("root %d needs %d, not %d", root, want, got)
	}
	if (verdict == Unknown) != (!bounded || dynamic) || (compiled && verdict == Bound) {
		t.Fatalf("root %d is %v; bounded %v, dynamic %v, compiled %v", root, verdict, bounded, dynamic, compiled)
	}
	steps, _ := r.Path(root, 0)
	sum := int64(0)
	for _, step := range steps {
		sum += step.Bytes
	}
	if sum != got {
		t.Fatalf("%+v does not add up to %d", steps, got)
	}
	if limits <= 1 {
		m.checkRealPath(t, root, steps)
	}
	all, sample := r.Findings(root), r.Sample(root)
	if (len(all.Unknowns) > 0) != (verdict == Unknown) || (len(all.Unknowns)+len(all.Assumptions) == 0) != (verdict == Bound) {
		t.Fatalf("root %d is %v with the findings %+v", root, verdict, all)
	}
	first := func(list []int32) []int32 { return list[:min(len(list), SampleSize)] }
	if !slices.Equal(sample.Unknowns, first(all.Unknowns)) || !slices.Equal(sample.Assumptions, first(all.Assumptions)) ||
		sample.Truncated != (max(len(all.Unknowns), len(all.Assumptions)) > SampleSize) {
		t.Fatalf("%+v is not the start of %+v", sample, all)
	}
}

// checkCycles follows the advice that comes with each cycle, which must leave none. It changes the model.
func (m model) checkCycles(t *rapid.T, r *Result) {
	for _, c := range r.Cycles {
		for i, id := range c.Functions {
			if !slices.ContainsFunc(m.calls(id), func(call graph.Call) bool { return call.To == c.Functions[(i+1)%len(c.Functions)] }) {
				t.Fatalf("%v is no cycle", c.Functions)
			}
		}
	}
	for _, c := range r.Cycles {
		for _, id := range c.Breakers {
			m.Recursion[id] = 2
		}
		for _, id := range c.Guessers {
			m.Functions[id].Sites = slices.DeleteFunc(m.Functions[id].Sites, func(s graph.Site) bool { return s.Rule == graph.ByAddressTaken })
		}
	}
	if after, err := Solve(m.Graph, m.Options); err != nil || len(after.Cycles) > 0 {
		t.Fatalf("the advice for %+v leaves %+v, %v", r.Cycles, after.Cycles, err)
	}
}

func TestAgainstBruteForce(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		g, o := drawProgram(t)
		r, err := Solve(g, o)
		if err != nil {
			t.Fatal(err)
		}
		for _, root := range o.Roots {
			model{g, o}.checkRoot(t, r, root.Function)
		}
		model{g, o}.checkCycles(t, r)
	})
}
