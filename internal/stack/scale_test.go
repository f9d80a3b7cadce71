package stack

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/status"
)

// wideProgram has a main with n direct and n indirect calls, n handlers, and a static init in each of n files.
func wideProgram(n int) *graph.Graph {
	g := new(graph.Graph)
	g.Add(provenFunction("main", 8))
	var handlers []graph.ID
	for i := range n {
		handler := provenFunction(fmt.Sprintf("on_%d_event", i), 8)
		handler.Sites = []graph.Site{{Depth: 8}}
		id := g.Add(handler)
		handlers = append(handlers, id)
		g.Add(graph.Function{Name: "init", Unit: fmt.Sprintf("u%d.c", i)})
		main := &g.Functions[0]
		main.Calls = append(main.Calls, graph.Call{To: id, Depth: 8, At: graph.At(uint64(2*i + 1))})
		main.Sites = append(main.Sites, graph.Site{Rule: graph.ByAddressTaken, Targets: 1, Depth: 8,
			At: graph.Place{File: "m.c", Line: uint32(i + 1), Address: uint64(2*i + 2), InCode: true}})
	}
	g.AddressTaken = g.AddSet(handlers)
	return g
}

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func configure(format string) func(*graph.Graph, int) error {
	return func(g *graph.Graph, n int) error {
		c, err := config.Parse("c.toml", repeated(n, format))
		if err == nil {
			_, err = Analyze(g, Options{Config: c})
		}
		return err
	}
}

func annotate(format string) func(*graph.Graph, int) error {
	return func(g *graph.Graph, n int) error {
		f, err := ci.Parse("notes.ci", repeated(n, format))
		if err != nil {
			return err
		}
		return ci.Annotate(g, []*ci.File{f}, status.Log{})
	}
}

func checkRun(g *graph.Graph, _ int) error {
	result, err := Analyze(g, Options{})
	if err != nil {
		return err
	}
	run := observed.NewRun()
	for _, call := range g.Functions[0].Calls {
		run.Function(call.To).IsWatched = true
		run.Calls[observed.Call{To: call.To, At: call.At.Address}] = true
		run.Calls[observed.Call{To: call.To, At: call.At.Address + 1}] = true
	}
	observed.Check(result, run).Propose(g)
	return nil
}

func wideJobs() map[string]func(*graph.Graph, int) error {
	return map[string]func(*graph.Graph, int) error{
		"names":          configure("functions.on_%d_event.calls = []"),
		"patterns":       configure("functions.'on_%d_*'.calls = []"),
		"inner patterns": configure("roots.'*_%d_e*'.budget = 99"),
		"statics":        configure("functions.'u%d.c:init'.frame = 8"),
		"files":          configure("functions.'u%d.c:*'.frame = 8"),
		"shared targets": configure("functions.on_%d_event.calls = ['i*', 'u%[1]d.c:init']"),
		"sizes":          annotate(`node: { title: "u%d.c:init" label: "8 bytes" }`),
		"placed edges":   annotate(`edge: { sourcename: "main" targetname: "on_%d_event" label: "m.c:1%[1]d" }`),
		"unplaced edges": annotate(`edge: { sourcename: "main" targetname: "on_%d_event" }`),
		"unknown names":  annotate(`node: { title: "absent%d" label: "8 bytes" }`),
		"observed calls": checkRun,
	}
}

func TestMemoryIsLinearInWhatTheUserGives(t *testing.T) {
	for name, job := range wideJobs() {
		allocated := func(n int) uint64 {
			var before, after runtime.MemStats
			g := wideProgram(n)
			runtime.ReadMemStats(&before)
			if err := job(g, n); err != nil {
				t.Fatal(name, err)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(500), allocated(2000); many > 7*few {
			t.Errorf("%s: %d bytes, and %d for four times as many", name, few, many)
		}
	}
}

func BenchmarkWide(b *testing.B) {
	for name, job := range wideJobs() {
		for _, n := range []int{5000, 20_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if err := job(wideProgram(n), n); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
