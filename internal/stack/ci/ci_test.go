package ci

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/status"
)

const sample = `graph: { title: "p.adb"
class { classname: "p__t" label: "p__t\p.ads:1:1" virtuals: "1:p__op\n
   -1:p___size" }
class { classname: "p__d" parent: "p__t" virtuals: "1:p__op__2,1:p__t" }
edge: { sourcename: "p__run" targetname: "1:p__t,p__t" label: "p.adb:9:4 [q.adb:1:1]" }
edge: { sourcename: "p__run" targetname: "-1:p__t,p__t" label: "p.adb:7:4" }
node: { title: "p___size" label: "p\n<built-in>\n8 bytes (static)" }
node: { title: "p__op__2" label: "Op\nC:\new\p.adb:5:4\n64 bytes (dynamic)\n2 dynamic objects\n v p.adb:5:23\n (null) p.adb:5:38" }
node: { title: "p.adb:p__run.3" label: "Run\np.adb:8:4\n16 bytes (dynamic,bounded)\n0 dynamic objects" }
edge: { sourcename: "p.adb:p__run.3" targetname: "__indirect_call" label: "p.adb:9:4" }
edge: { sourcename: "p.adb:p__run.3" targetname: "__indirect_call" label: "p.adb:7:4" }
edge: { sourcename: "p.adb:p__run.3" targetname: "__indirect_call" label: "p.adb:7:4" }
node: { title: "ext" label: "ext\np.adb:3:13" shape : ellipse }
edge: { sourcename: "p.adb:p__run.3" targetname: "ext" }
}
`

func load(text string) (g *graph.Graph, warnings []string, err error) {
	log := status.Log{OnMessage: func(line string) { warnings = append(warnings, line) }}
	f, err := Parse("x.ci", text)
	if err != nil {
		return nil, nil, err
	}
	g, err = Link([]*File{f}, nil, log)
	if err == nil {
		err = Annotate(g, []*File{f}, log)
	}
	return g, warnings, err
}

func mustLoad(t testing.TB, text string) *graph.Graph {
	t.Helper()
	g, warnings, err := load(text)
	if err != nil || warnings != nil {
		t.Fatalf("%v %q in:\n%.2000s", err, warnings, text)
	}
	return g
}

func sitesOf(g *graph.Graph, f *graph.Function) (sites []string) {
	for _, s := range f.Sites {
		text := fmt.Sprint(s.At.Line, " ", s.Rule)
		for _, id := range g.Set(s.Targets) {
			text += " " + g.Functions[id].Name
		}
		sites = append(sites, text)
	}
	return sites
}

func TestLabelsAndDispatching(t *testing.T) {
	g := mustLoad(t, sample)
	op, run := &g.Functions[1], &g.Functions[2]
	objects := []graph.Reason{
		{Kind: graph.DynamicFrame, Detail: "v", At: graph.Place{File: "p.adb", Line: 5, Column: 23}},
		{Kind: graph.DynamicFrame, Detail: "alloca", At: graph.Place{File: "p.adb", Line: 5, Column: 38}},
	}
	if op.Frame != 64 || op.Place.String() != `C:\new\p.adb:5:4` || !slices.Equal(op.Reasons, objects) || !op.Ada || run.Reasons != nil {
		t.Errorf("got %+v and %+v", op, run)
	}
	// The abstract p__op is no target, and one predefined operation explains one call.
	if got, want := sitesOf(g, run), []string{"9 class p__op__2", "7 class p___size", "7 unresolved"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnnotations(t *testing.T) {
	g := mustLoad(t, sample+`
		edge: { sourcename: "p__run" targetname: "soft_link" } # nested, so without its number
		node: { title: "soft_link" label: "0x20 bytes" }
		node: { title: "ext" alias: "p___size" }`)
	if got := sitesOf(g, &g.Functions[2]); got[0] != "9 class p__op__2" || got[2] != "7 user soft_link" {
		t.Errorf("got %q", got)
	}
	if ext, link := g.Functions[3], g.Functions[4]; len(ext.Calls) != 1 || ext.Calls[0].To != 0 || link.Frame != 32 || link.Source != graph.FromUser {
		t.Errorf("got %+v and %+v", ext, link)
	}

	g, warnings, err := load(sample + `edge: { sourcename: "p__run" targetname: "p___size" label: "p.adb:99:1" }`)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "x.ci:16") || sitesOf(g, &g.Functions[2])[2] != "7 unresolved" {
		t.Errorf("a wrong place gave %q, %v", warnings, err)
	}
}

func TestDamage(t *testing.T) {
	const statics = `graph: { title: "a.c" node: { title: "a.c:f" label: "8 bytes" } } graph: { title: "b.c" node: { title: "b.c:f" label: "8 bytes" } }`
	for text, want := range map[string]string{
		`node: { title: "f label: "8 bytes" }`:                    "expected an attribute",
		`node: { title: "f" label: "8 bytes }` + "\n\"":           "the label has no closing quote",
		`node: { title: “f” }`:                                    "straight double quotes",
		`node: { title: "f" label: "8 bytes"`:                     "but the text ends",
		`node: { title: "f" label: "f\n-8 bytes" }`:               `"-8" is not a number of bytes`,
		`node: { title: "f" label: "1,024 bytes" }`:               `"1,024" is not a number of bytes`,
		`node: { title: "f" label: "99999999999999 bytes" }`:      "is not a number of bytes",
		`node: { title: "f" label: "8 bytes (statik)" }`:          "is not (static)",
		`node: { title: "f" label: "8" }`:                         "has no size",
		`node: { label: "8 bytes" }`:                              "no title",
		`node: { title: "f" label: "XXX bytes (static)" }`:        "not filled in",
		`edge: { sourcename: "f" targetname: "XXX" }`:             "not filled in",
		`edge: { sourcename: "f" targetname: "g" lable: "a:1" }`:  `unknown attribute "lable"`,
		`edge: { sourcename: "f" }`:                               "needs a sourcename and a targetname",
		`graph: { edge: { sourcename: "f" targetname: "g" } }`:    `no body for the caller "f"`,
		`graph: { title: "a" graph: { title: "b" }`:               "cut short",
		`graph: { class { classname: "c" virtuals: "f" } }`:       "SLOT:NAME",
		statics + `edge: { sourcename: "f" targetname: "a.c:f" }`: "write one of a.c:f, b.c:f",
		statics + `node: { title: "f" label: "4 bytes" }`:         "write one of a.c:f, b.c:f",
	} {
		if _, _, err := load("-- a comment\n" + text); err == nil || !strings.HasPrefix(err.Error(), "x.ci:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// randomGraph has namesakes and awkward names. Its externals come last, as they do from Link.
func randomGraph(r *rand.Rand) *graph.Graph {
	words := []string{"f", "g", "a:b", `q"\n`, "*x", "1:a,b", " 5% ", "8 bytes", "é\n", "u#2", placeholder, "x [y]", "C:\\d"}
	word := func() string { return words[r.IntN(len(words))] }
	maybe := func() string { return []string{"", word()}[r.IntN(2)] }
	place := func() graph.Place {
		return []graph.Place{{}, graph.At(r.Uint64N(99)), {File: word(), Line: 1 + r.Uint32N(9), Column: r.Uint32N(3)}}[r.IntN(3)]
	}
	g, defined := new(graph.Graph), 1+r.IntN(6)
	all := defined + r.IntN(3)
	for id := range all {
		f := graph.Function{Name: word(), Unit: maybe(), Place: place()}
		if label := maybe(); label != f.Name {
			f.Label = label
		}
		if alias := maybe(); alias != "" {
			f.Aliases = []string{alias}
		}
		if id < defined {
			f.Source, f.Frame = graph.FromCompiler, 1+r.Int64N(99)
			for range r.IntN(3) {
				f.Calls = append(f.Calls, graph.Call{To: graph.ID(r.IntN(all)), Tail: r.IntN(2) == 0, Depth: f.Frame * r.Int64N(2), At: place()})
				f.Reasons = append(f.Reasons, graph.Reason{Kind: []graph.Kind{graph.DynamicFrame, graph.MissingCalls}[r.IntN(2)], At: place(), Detail: maybe()})
			}
			for i := range r.Int64N(3) {
				site := graph.Site{Rule: graph.Rule(r.IntN(int(graph.ByAddressTaken))), Depth: f.Frame - i, At: place(), Detail: maybe()}
				if site.Rule == graph.ByProvenFlow { // a file does not say that flow was proven
					site.Rule = graph.ByFlow
				}
				if site.Rule != graph.Unresolved {
					var targets []graph.ID
					for _, to := range r.Perm(all)[:r.IntN(all)] {
						targets = append(targets, graph.ID(to))
					}
					site.Targets = g.AddSet(targets)
				}
				f.Sites = append(f.Sites, site)
			}
		}
		g.Add(f)
	}
	return g
}

// withoutSets returns the functions with no SetIDs, and the members of each site's set.
func withoutSets(g *graph.Graph) (functions []graph.Function, sets [][]graph.ID) {
	for _, f := range g.Functions {
		f.Sites = slices.Clone(f.Sites)
		for i := range f.Sites {
			sets, f.Sites[i].Targets = append(sets, g.Set(f.Sites[i].Targets)), 0
		}
		functions = append(functions, f)
	}
	return functions, sets
}

func TestWriteReadsBack(t *testing.T) {
	for seed := range uint64(2000) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		var text strings.Builder
		if err := Write(&text, g); err != nil {
			t.Fatal(err)
		}
		want, wantSets := withoutSets(g)
		got, gotSets := withoutSets(mustLoad(t, text.String()))
		if diff := cmp.Diff(want, got) + cmp.Diff(wantSets, gotSets); diff != "" {
			t.Fatalf("seed %d:\n%s%s", seed, &text, diff)
		}
	}
}

func TestFromGraphLinksBack(t *testing.T) {
	for seed := range uint64(2000) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		linked, err := Link([]*File{FromGraph("x.o", g)}, nil, status.Log{})
		if err != nil {
			t.Fatal(err)
		}
		want, wantSets := withoutSets(g)
		got, gotSets := withoutSets(linked)
		if diff := cmp.Diff(want, got) + cmp.Diff(wantSets, gotSets); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}

// manyUnits returns a program in which every unit has a static of one name, and no symbols say so.
func manyUnits(functions int) string {
	var text strings.Builder
	for i := range functions {
		if i%100 == 0 {
			fmt.Fprintf(&text, "graph: { title: \"u%d.c\"\nnode: { title: \"u%[1]d.c:init\" label: \"init\\nu%[1]d.c:1:1\\n8 bytes (static)\" }\n", i/100)
		}
		fmt.Fprintf(&text, `node: { title: "f%d" label: "f%[1]d\nu%d.c:5:5\n64 bytes (static)\n0 dynamic objects" }
edge: { sourcename: "f%[1]d" targetname: "f%[3]d" label: "u%[2]d.c:5:29" }
edge: { sourcename: "f%[1]d" targetname: "u%[2]d.c:init" label: "u%[2]d.c:6:29" }
`, i, i/100, i+1)
		if i%100 == 99 {
			text.WriteString("}\n")
		}
	}
	return text.String()
}

func TestNamesakesStayLinear(t *testing.T) {
	const functions = 20000
	g := mustLoad(t, manyUnits(functions))
	size := 0
	for _, f := range g.Functions {
		size += len(f.Calls) + len(f.Sites)
	}
	if size != 2*functions || len(g.Sets) != 1 || len(g.Sets[0]) != functions/100 {
		t.Errorf("%d edges and %d sets", size, len(g.Sets))
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, functions := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(functions), func(b *testing.B) {
			text := manyUnits(functions)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mustLoad(b, text)
			}
		})
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add(sample + `edge: { sourcename: "p__run" targetname: "ext" } node: { title: "ext" label: "8 bytes" alias: "e" }`)
	f.Add(`graph: { title: "a" node: { title: "a:_ZN1AC2Ev" label: "8 bytes" alias: "h" } edge: { sourcename: "a:_ZN1AC2Ev" targetname: "a:_ZN1AC1Ev" } }
		graph: { title: "b" node: { title: "_ZN1AC2Ev" label: "9 bytes" } edge: { sourcename: "_ZN1AC2Ev" targetname: "h" rule: "user" } }`)
	f.Add(triangles + `edge: { sourcename: "public" targetname: "early" } node: { title: "early" label: "300 bytes" }`)
	f.Add(`graph: { title: "a" set: { title: "1" member: "__wrap_f" member: "g" } node: { title: "__wrap_f" label: "8 bytes" }
		edge: { sourcename: "__wrap_f" targetname: "__real_f" } edge: { sourcename: "__wrap_f" targetname: "f" rule: "user" set: "1" } }`)
	var written strings.Builder
	if err := Write(&written, randomGraph(rand.New(rand.NewPCG(1, 0)))); err != nil {
		f.Fatal(err)
	}
	f.Add(written.String())
	f.Fuzz(func(t *testing.T, text string) {
		g, _, err := load(text)
		if err != nil {
			return
		}
		var again strings.Builder
		if err := Write(&again, g); err != nil {
			t.Fatal(err)
		}
		if _, err := Parse("again.ci", again.String()); err != nil {
			t.Fatalf("%v in:\n%s", err, &again)
		}
	})
}

func TestMistypedNames(t *testing.T) {
	const program = `graph: { title: "main.c"
		node: { title: "main" label: "8 bytes" } node: { title: "main.c:compare" label: "8 bytes" }
		node: { title: "qsort" } edge: { sourcename: "main" targetname: "qsort" }
		node: { title: "strcpy" } edge: { sourcename: "main" targetname: "strcpy" } }
		node: { title: "strcpy" label: "16 bytes" }`
	for text, want := range map[string]string{
		`node: { title: "qsrot" label: "8 bytes" }`:                          "did you mean qsort?",
		`node: { title: "QSort" label: "8 bytes" }`:                          "did you mean qsort?",
		`node: { title: "mian.c:compare" label: "80 bytes" }`:                "did you mean main.c:compare?",
		`edge: { sourcename: "qsor" targetname: "strcpy" }`:                  "did you mean qsort?",
		`edge: { sourcename: "qsort" targetname: "comparre" }`:               "did you mean compare?",
		`edge: { sourcename: "quick_sort" targetname: "compare" }`:           "nothing else calls compare",
		`node: { title: "strncpy" label: "8 bytes" }`:                        "warning", // strcpy has its own
		`node: { title: "getaddrinfo" label: "8 bytes" }`:                    "warning",
		`edge: { sourcename: "bsearch" targetname: "strcpy" }`:               "warning",
		`node: { title: "qsrot" label: "8 bytes" optional: "yes" }`:          "silence",
		`edge: { sourcename: "qsor" targetname: "compare" optional: "yes" }`: "silence",
		`edge: { sourcename: "qsort" targetname: "msort" }
		 edge: { sourcename: "msort" targetname: "compare" }
		 node: { title: "msort" label: "8 bytes" }`: "silence",
	} {
		_, warnings, err := load(program + "\n" + text)
		got := "silence"
		if err != nil {
			got = err.Error()
		} else if warnings != nil {
			got = "warning"
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", text, want, got)
		}
	}
}
