package test

import (
	"strings"
	"testing"
)

func isFollowedClosely(t paintedTarget) bool {
	return isCortexM3(t) || t.name == "x86-64" || t.name == "a32-v7-neon" || isI386(t) || isPowerPC(t)
}

func TestPaintedCallsGetOnlyTheirOwnTargets(t *testing.T) {
	withPainters(t, isFollowedClosely, []string{"gcc -O2 -g", "gcc -O2", "gcc -Os -g", "gcc -O1"}, func(p painter) {
		if p.target.linux { // where an index would otherwise be folded into an address, and so reach the neighbours of its array
			p.build += " -fPIC"
		}
		p.compile("followed.c")
		p.linkBare("followed.o")
		p.check()
	})
}

func TestPaintedMethodsGetOnlyTheirOwnTargets(t *testing.T) {
	withPainters(t, isFollowedClosely, []string{"gcc -O2 -g"}, func(p painter) {
		p.compile("-fno-exceptions -fno-rtti followed.cc")
		p.linkBare("followed.o")
		p.check()
	})
}

func TestPaintedCallbacksBesideNewlib(t *testing.T) {
	isM3OrA32 := func(t paintedTarget) bool { return isCortexM3(t) || t.name == "a32-v7-neon" }
	withPainters(t, isM3OrA32, []string{"gcc -O2 -g"}, func(p painter) {
		for _, flags := range []string{"", "--specs=nano.specs"} {
			p.buildWithLibraries("followed-newlib.c", flags)
			p.check()
		}
	})
}

func TestPaintedAddressesBuiltFromBytes(t *testing.T) {
	isM0 := func(t paintedTarget) bool { return t.name == "thumb-v6m" }
	builds := []string{"gcc -O1 -g -mpure-code", "gcc -Os -mpure-code", "gcc -O0 -g -mpure-code", "clang -O2 -g -mexecute-only"}
	withPainters(t, isM0, builds, func(p painter) {
		p.Write("built.c", `#include "painted.h"
			HOLDER(stored, 400) HOLDER(passed, 800) HOLDER(listed, 1200) HOLDER(spare, 4000)
			int (*volatile hook)(int), (*volatile other)(int) = spare, (*volatile unset)(int);
			struct port { int number, (*run)(int); } ports[2] = {{0, listed}, {1, listed}};
			APART int use(int (*f)(int)) { return f(1) + 1; }
			CASE_WANTING(in_variable, "near") { hook = stored; sink = hook(1); }
			CASE_WANTING(in_argument, "near") { sink = use(passed); }
			CASE_WANTING(in_array, "known") { sink = ports[zero].run(1); }
			CASE_WANTING(with_no_target, "assumed") { if (unset) sink = unset(1); }`)
		p.compile("built.c")
		layout := " -Wl,-Ttext=0x8000" // where an address is as small as a number
		if strings.HasPrefix(p.build, "clang") {
			layout += ",--image-base=0x7000"
		}
		p.linkBare("built.o" + layout)
		p.check()
	})
}

func TestPointerThatAHandlerSets(t *testing.T) {
	source := []string{
		`struct mode { int level; handler *step; } now = {1, shallow}, next = {2, deep};`,
		`NEEDING(unused, 5000) handler *volatile spare = unused;`,
		`APART void change(struct mode *to, struct mode *from) { *to = *from; }`,
		`void on_edge(void) { change(&now, &next); }`,
		`IN(".table") handler *const table[17] = {FIRST_VECTORS, [16] = on_edge};`,
		`void run(void) { now.step = shallow; interrupt(0); now.step(); }`,
	}
	boardCase{source: strings.Join(source, "\n"), verdict: "assumed", reason: "pointer-flow", most: 1400}.check(newShell(t))
}
