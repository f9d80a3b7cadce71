package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/owners"
)

func apply(text string) (bound.Options, error) {
	g := &graph.Graph{
		Functions: []graph.Function{
			{Name: "task", Aliases: []string{"__task"}, Frame: 24, Source: graph.FromCode, Sites: []graph.Site{{}}},
			{Name: "run", Unit: "a.c"}, {Name: "run", Unit: "b.c"},
		},
		Symbol: func(name string) (graph.Symbol, error) {
			symbol, found := map[string]graph.Symbol{
				"top":    {Value: 0xffffffff80002000, IsAddress: true},
				"bottom": {Value: 0xffffffff80000000, IsAddress: true},
				"array":  {Value: 0xffffffff80001000, Size: 256, IsAddress: true},
				"size":   {Value: 512},
			}[name]
			if !found {
				return symbol, fmt.Errorf("the program has no symbol %s", name)
			}
			return symbol, nil
		},
	}
	c, err := Parse("c.toml", text)
	if err != nil {
		return bound.Options{}, err
	}
	return c.Apply(g, func() *owners.Table { return owners.New(g) })
}

func mistakes() map[string]string {
	return map[string]string{
		"\n[root.task]":                                   `c.toml:2: unknown key "root" at the top; did you mean roots?`,
		"[roots.task]\n\nbudgte = 1":                      `c.toml:3: unknown key "budgte" in [roots.task]; did you mean budget?`,
		"[roots]\ntask = { frame = 1 }":                   `c.toml:2: unknown key "frame" in [roots.task], which takes budget, extra, priority`,
		"[roots]\nbudget = 1":                             "c.toml:2: budget must be in a table that names a function",
		"[[roots]]\n[roots.x]":                            "c.toml:1: roots must be tables",
		"main_stack = 4":                                  "c.toml:1: main_stack must be a table",
		"[functions.f.part.0]":                            "a name with a dot needs quotes",
		"[roots.task]\n[roots.task]":                      "c.toml:2: ",
		"[roots.task]\nextra = 1\nextra = 1":              "c.toml:3: extra is defined on line 2 already",
		"roots.task.extra = 1\nroots.task.extra.more = 1": "c.toml:2: extra is defined",
		"[roots.task]\nextra = 010":                       "c.toml:2: ",
		"[roots.task]\nextra = 1.5":                       "must be a number of bytes",
		"[roots.task]\nbudget = ":                         "c.toml:2: ",
		"[roots.task]\nextra = -1":                        "c.toml:2: extra in [roots.task] must be a number of bytes",
		"[roots.task]\nextra = {}":                        "c.toml:2: extra in [roots.task] must be a number of bytes",
		"[functions.task]\nrecursion = 0":                 "from 1 up",
		"[functions.task]\ncalls = 'run'":                 "must be a list of names",
		"[functions.task]\ncalls = [[1], {}]":             "must be a list of names",
		"[functions.task]\ncalls = ['FILL IN']":           "c.toml:2: calls in [functions.task] is still to be filled in",
		"[functions.task]\ncalls = ['cmd_*']":             `c.toml:2: no function matches "cmd_*"`,
		"[functions.task]\nframe = 8":                     "c.toml:2: frame is the whole frame, and task is known to use 24 bytes",
		"# tasks\n[roots.tsk]":                            `c.toml:2: no function is called "tsk"; did you mean task?`,
		"[roots.run]":                                     "write one of a.c:run, b.c:run",
		"roots.task.extra = 1\nroots.__task.extra = 2":    "c.toml:2: line 1 gives another extra",
		"[roots.task]\nbudget = 'top - botom'":            "the program has no symbol botom",
		"[roots.task]\nbudget = 'bottom - top'":           "it comes to -8192",
		"[roots.task]\nbudget = 'top'":                    "no size of a stack",
		"[roots.task]\nbudget = 'top - size'":             "top is an address",
		"[roots.task]\nbudget = 'top + top - bottom'":     "is an address",
		"[roots.task]\nbudget = '2 * 4'":                  "with + or - between them",
		"[roots.task]\nbudget = '1.5K'":                   "1.5K is not a number",
		"[main_stack]\nbudget = 1024":                     "c.toml:2: [main_stack] needs a Cortex-M vector table",
	}
}

func TestMistakesGiveLineAndCause(t *testing.T) {
	for text, want := range mistakes() {
		if _, err := apply(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestBudgets(t *testing.T) {
	for text, want := range map[string]int64{"0x400": 1024, "0": 0, "'top-bottom'": 8192, "' top - bottom - 1K + 0X1f '": 7199, "'010'": 10,
		"'array'": 256, "'array - 32'": 224, "'top - array'": 4096, "'size'": 512, "'top - 0xffffffff80001f00'": 256} {
		if o, err := apply("roots.task.budget = " + text); err != nil || *o.Roots[0].Budget != want {
			t.Errorf("%s gave %+v, %v", text, o.Roots, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for text := range mistakes() {
		f.Add(text)
	}
	f.Add("[roots.task]\nbudget = 'top - bottom'\npriority = 1\n[functions.'*']\ncalls = ['a.c:r?n']\nframe = 99\nnever_called = true")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := apply(text); err != nil && !strings.HasPrefix(err.Error(), "c.toml:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
