package pointers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/code"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers"
	"github.com/innards-dev/innards/internal/testkit"
)

func TestTypesRuleOutNothingPastTheirBudget(t *testing.T) {
	d := testkit.NewDir(t)
	d.Write("a.c", `struct port { void (*send)(void), (*stop)(void); } port, *volatile lost = &port;
		void send(void) { lost = 0; }
		void stop(void) { lost++; }
		void set(struct port *p) { p->send = send; p->stop = stop; }
		void work(void) { lost->send(); }
		void _start(void) { set(lost); work(); lost->stop(); }`)
	d.Do("gcc -O1 -g -fno-inline -static -nostdlib a.c -o prog")
	follow := func() (targets int, hasNote bool) {
		file, err := elffile.Parse("prog", d.Read("prog"))
		if err != nil {
			t.Fatal(err)
		}
		g, err := code.Read(program.New(file, program.Options{IsAlone: true}), code.Options{IsCoarse: true})
		if err != nil {
			t.Fatal(err)
		}
		work := g.Functions[slices.IndexFunc(g.Functions, func(f graph.Function) bool { return f.Name == "work" })]
		return len(g.Set(work.Sites[0].Targets)), strings.Contains(strings.Join(g.Notes, "\n"), "budget of work")
	}
	if targets, hasNote := follow(); targets != 1 || hasNote {
		t.Errorf("within the budget: %d targets, note %v", targets, hasNote)
	}
	pointers.ExhaustTypedBudget(t)
	if targets, hasNote := follow(); targets != 2 || !hasNote {
		t.Errorf("past the budget: %d targets, note %v", targets, hasNote)
	}
}
