package test

import (
	"strings"
	"testing"
)

func TestPaintedDisguisedAddresses(t *testing.T) {
	withPainters(t, anyTarget, []string{"gcc -O0", "gcc -O2 -g", "gcc -Os", "clang -O0", "clang -O2"}, func(p painter) {
		p.compile("disguised.c")
		p.linkBare("disguised.o")
		p.check()
	})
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
