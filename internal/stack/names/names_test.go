package names

import (
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/stack/graph"
)

func sample() *Index {
	return New(&graph.Graph{Functions: []graph.Function{
		0: {Name: "run", Unit: "net/io.c"},
		1: {Name: "run", Unit: "disk/io.c"},
		2: {Name: "run", Place: graph.Place{File: "main.c"}},
		3: {Name: "run"},
		4: {Name: "_ZN1A1fEPc"},
		5: {Name: "_ZN1A1fEi"},
		6: {Name: "pkg__proc", Ada: true},
		7: {Name: "fallback", Aliases: []string{"uart_irq"}},
		8: {Name: "parse.part.0", Label: "parse.part"},
	}})
}

func TestNamesAndPatterns(t *testing.T) {
	x := sample()
	for name, want := range map[string][]graph.ID{
		"run": {0, 1, 2, 3}, "io.c:run": {0, 1}, "./net/io.c:run": {0}, "o.c:run": nil, "main.c:run": {2}, "run#4": {3}, "run#5": nil, "RUN": nil,
		"A::f": {4, 5}, "A::f(char*)": {4}, "Pkg.Proc": {6}, "PKG__PROC": {6}, "uart_irq": {7}, "parse.part": {8},
		"A::*": {4, 5}, "*_ir?": {7}, "disk/io.c:*": {1}, "r.*": nil,
	} {
		got := x.All(name)
		if x.IsGlob(name) {
			got = x.Glob(name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestUniqueNamesLeadBack(t *testing.T) {
	x := sample()
	for id := range graph.ID(len(x.graph.Functions)) {
		if got, err := x.One(x.Unique(id)); got != id || err != nil {
			t.Errorf("%s is %d, not %d: %v", x.Unique(id), got, id, err)
		}
	}
}

func TestWrongNamesGetAdvice(t *testing.T) {
	for name, want := range map[string]string{
		"io.c:run": `"io.c:run" fits 2 functions: write one of net/io.c:run, disk/io.c:run`,
		"uart_iqr": `no function is called "uart_iqr"; did you mean uart_irq?`,
		"parse":    `no function is called "parse"; did you mean parse.part.0?`,
		"x.c:run":  `no function is called "x.c:run"; did you mean net/io.c:run?`,
		"other":    `no function is called "other" (it may have been inlined, or dropped by the linker)`,
	} {
		if _, err := sample().One(name); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
