package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack"
)

func TestPaintedDisguisedAddresses(t *testing.T) {
	withPainters(t, anyTarget, []string{"gcc -O0", "gcc -O2 -g", "gcc -Os", "clang -O0", "clang -O2"}, func(p painter) {
		p.compile("disguised.c")
		p.linkBare("disguised.o")
		p.check()
	})
}

func TestPaintedParallelArrays(t *testing.T) {
	builds := []string{"gcc -O0", "gcc -O2 -g", "gcc -Os -g", "clang -O2 -g", "gcc -O1 -DON_STACK", "clang -Os -g -DON_STACK", "gcc -O2 -DCONSTANT", "clang -O0 -g -DCONSTANT"}
	withPainters(t, anyTarget, builds, func(p painter) {
		for _, part := range []string{"0", "1", "2", "3"} { // each small enough to be followed finely
			p.compile("-DPART=" + part + " parallel.c")
			p.linkBare("parallel.o")
			p.compareCoarsely(p.check())
		}
	})
}

// compareCoarsely analyzes prog as a large program would be, in which types do most of the work.
func (p painter) compareCoarsely(runs []paintedRun) {
	loaded, err := stack.Load(stack.Inputs{Paths: []string{p.Path("prog")}, Source: stack.SourceCode, IsCoarse: true})
	if err != nil {
		p.t.Fatal(err)
	}
	defer loaded.Close()
	var cases []carriedCase
	for _, f := range loaded.Graph.Functions {
		if i := slices.IndexFunc(runs, func(r paintedRun) bool { return r.name == f.Name }); i >= 0 {
			cases = append(cases, carriedCase{Name: f.Name, Address: f.Place.Address, Painted: runs[i].bytes})
		}
	}
	if len(cases) != len(runs) {
		p.t.Fatalf("found %d of %d cases", len(cases), len(runs))
	}
	p.compareFigures("coarsely", loaded.Graph, cases)
}

func TestPaintedAddressesInScalableVectors(t *testing.T) {
	isArm64 := func(t paintedTarget) bool { return strings.HasPrefix(t.gcc, "aarch64") }
	withPainters(t, isArm64, []string{"gcc -O3 -march=armv8.2-a+sve"}, func(p painter) {
		p.compile("disguised.c")
		p.linkBare("disguised.o")
		p.check()
	})
}

func TestEscapedPointerDoesNotLeadToMain(t *testing.T) {
	s := newShell(t)
	s.Write("line.c", `#include <stdio.h>
		struct line { void (*done)(void); char text[8]; } line;
		static void greet(void) { puts("hello"); }
		__attribute__((noipa)) int fill(struct line *l) { if (fgets(l->text, 8, stdin)) l->done(); return 0; }
		int main(void) { line.done = greet; return fill(&line) + 1; }`)
	s.Do("gcc -O2 -o line line.c")
	report := s.innards("stack -v -u 100 -e main line")
	for _, want := range []string{"assumed", "address-taken:", "pointer-flow:", "greet"} {
		if !strings.Contains(report, want) || strings.Contains(report, "cycle") {
			t.Errorf("want %q and no cycle in\n%s", want, report)
		}
	}
}
