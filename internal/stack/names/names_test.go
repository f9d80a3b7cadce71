package names

import (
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
