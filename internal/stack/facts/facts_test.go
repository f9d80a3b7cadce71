package facts

import (
	"path"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
)

func TestEveryFactHasAReasonAndSaysSomething(t *testing.T) {
	all, err := read()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		if f.Why == "" || (f.Calls == nil && f.NeverCalls == nil && f.Recursion == 0 && f.Grows == 0 && !f.RecursionByClasses && !f.Unwinds) {
			t.Errorf("%v: %+v", f.Also, f)
		}
		for _, pattern := range slices.Concat(f.Also, f.Through, f.NeverCalls) {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
		}
	}
}

func apply(t *testing.T, g *graph.Graph) (o bound.Options) {
	t.Helper()
	g.PointerSize = 4
	if err := Apply(g, &o, func() *owners.Table { return owners.New(g) }); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestQsortMustBeNewlibs(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*graph.Function)
		holds  bool
	}{
		"as it is":            {func(*graph.Function) {}, true},
		"a clone":             {func(f *graph.Function) { f.Name = "qsort.constprop.0.lto_priv.0" }, true},
		"its own source":      {func(f *graph.Function) { f.Place = graph.Place{File: `C:\newlib\libc\search\qsort.c`, Line: 1} }, true},
		"another source":      {func(f *graph.Function) { f.Place = graph.Place{File: "src/qsort.c", Line: 1} }, false},
		"the older version":   {func(f *graph.Function) { f.Frame = 112 }, false},
		"two calls of itself": {func(f *graph.Function) { f.Calls = append(f.Calls, graph.Call{}) }, false},
		"a twin":              {func(f *graph.Function) { f.Unit, f.Aliases = "a.c", []string{"sort_rows"} }, false},
	} {
		f := graph.Function{Name: "qsort", Frame: 120, Source: graph.FromCode, Calls: []graph.Call{{}}, Sites: make([]graph.Site, 4)}
		c.change(&f)
		if o := apply(t, &graph.Graph{Functions: []graph.Function{f}}); (o.Exclusions != nil) != c.holds {
			t.Errorf("%s: got %+v", name, o.Exclusions)
		}
	}
}

func TestTargetsThatWereFollowedStay(t *testing.T) {
	const library, own, other = 0, 1, 2
	g := &graph.Graph{Functions: []graph.Function{{Name: "__swrite"}, {Name: "own_write"}, {Name: "other"}}}
	followed := g.AddSet([]graph.ID{own})
	id := g.Add(graph.Function{Name: "__sfvwrite_r", Source: graph.FromCode, Sites: []graph.Site{
		{Rule: graph.ByFlow, Targets: followed},
		{Rule: graph.ByAddressTaken, Targets: g.AddSet([]graph.ID{library, own, other}), Sure: followed},
		{Rule: graph.ByType, Targets: g.AddSet([]graph.ID{own, other}), Sure: followed},
	}})
	apply(t, g)
	sites := g.Functions[id].Sites
	if sites[0].Targets != followed || !slices.Equal(g.Set(sites[1].Targets), []graph.ID{library, own}) || !slices.Equal(g.Set(sites[2].Targets), []graph.ID{own}) {
		t.Errorf("got %+v with %v", sites, g.Sets)
	}
}
