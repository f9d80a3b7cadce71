package report

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
)

const awkwardName = "a\"]\\\n\x1b[2J&lt;\u202e"

func awkwardGraph() *graph.Graph {
	return &graph.Graph{Notes: []string{awkwardName}, Functions: []graph.Function{
		{Name: "main", Frame: 8, Source: graph.FromCode, Calls: []graph.Call{{To: 1, Depth: 8, At: graph.Place{File: awkwardName}}}},
		{Name: awkwardName},
	}}
}

func printed(t *testing.T, g *graph.Graph, o Options, write func(*Report, io.Writer) error) string {
	t.Helper()
	result, err := bound.Solve(g, bound.Options{Roots: []bound.Root{{}}})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := write(New(result, o), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNamesAreEscaped(t *testing.T) {
	for want, write := range map[string]func(*Report, io.Writer) error{
		`a"]\\x0a\x1b[2J&lt;\xe2\x80\xae`:              (*Report).WriteText,
		`a\"]\\\\x0a\\x1b[2J&amp;lt;\\xe2\\x80\\xae\n`: (*Report).WriteDOT,
		`[functions."a\"]\\\n\u001B[2J`:                (*Report).WriteSuggestions,
	} {
		if out := printed(t, awkwardGraph(), Options{Verbose: true}, write); !strings.Contains(out, want) || strings.ContainsAny(out, "\x1b\u202e") {
			t.Errorf("want %s in:\n%s", want, out)
		}
	}
	var got struct{ Roots []jsonRoot }
	if err := json.Unmarshal([]byte(printed(t, awkwardGraph(), Options{}, (*Report).WriteJSON)), &got); err != nil || got.Roots[0].Unknowns[0].Function != awkwardName {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestPathsOfLibrariesAreShortened(t *testing.T) {
	g := awkwardGraph()
	g.Functions[0].Calls[0].At = graph.Place{File: "/src/build/arm/../../libm/sin.c", Line: 9}
	if out := printed(t, g, Options{}, (*Report).WriteText); !strings.Contains(out, " /src/libm/sin.c:9") {
		t.Error(out)
	}
}

func TestSuggestedNamesReadBack(t *testing.T) {
	g := awkwardGraph()
	filled := strings.ReplaceAll(printed(t, g, Options{}, (*Report).WriteSuggestions), `"`+config.Placeholder+`"`, "40")
	c, err := config.Parse("c.toml", filled)
	if err == nil {
		_, err = c.Apply(g, func() *owners.Table { return owners.New(g) })
	}
	if err != nil || g.Functions[1].Frame != 40 {
		t.Errorf("%v with:\n%s", err, filled)
	}
}

func FuzzBaseline(f *testing.F) {
	f.Add(`{"schema":1,"roots":[{"name":"main","bytes":4,"verdict":"bound","path":[{"function":"main","bytes":4}]}],"main_stack":{}}`)
	f.Add(`{"schema":1,"roots":[null,1]}`)
	f.Fuzz(func(t *testing.T, text string) {
		baseline, err := parseBaseline("old.json", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "old.json:") {
				t.Errorf("the error does not name the file: %v", err)
			}
		} else if out := printed(t, awkwardGraph(), Options{Baseline: baseline}, (*Report).WriteText); !strings.Contains(out, "since old.json") {
			t.Errorf("no comparison in:\n%s", out)
		}
	})
}
