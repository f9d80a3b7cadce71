package test

import (
	"slices"
	"strings"
	"testing"
)

// wantMarked runs ./prog, and wants all the calls of some functions to be inferred, and none of the others.
func (s nestingShell) wantMarked(arguments string, functions ...string) {
	s.t.Helper()
	calls, _ := s.record(arguments)
	isWrong := func(c nestedCall) bool { return c.Inferred != slices.Contains(functions, c.Function) }
	if len(calls) == 0 || slices.ContainsFunc(calls, isWrong) {
		s.t.Errorf("%q: want only %v to be inferred:\n%s", arguments, functions, strings.Join(spellTrees(calls), "\n"))
	}
}

func TestTraceMarksAThreadsStackThatIsCopied(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.build("greenlets.c -DJUMPS")
	s.wantMarked("", "body", "nap")
	s.wantMarked("symmetric", "body", "nap")
	s.build("greenlets.c -DJUMPS -DHIDDEN")
	s.wantMarked("symmetric", "body", "nap")
	s.build("greenlets.c")
	s.wantMarked("", "body", "nap")
	s.wantMarked("symmetric", "body", "nap")
	for line := range strings.Lines(s.innards("trace replay --only body")) {
		if strings.Contains(line, "body") {
			wantContains(t, line, "inferred")
		}
	}
	wantContains(t, s.innards("trace report"), "The end of ")
}

func TestTraceMarksAThreadsStackThatAnotherResumes(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	for _, flags := range []string{"", " -DBARE"} {
		s.build("borrowed.c -pthread" + flags)
		s.wantMarked("", "main", "job", "step", "yield")
	}
}

func TestTraceTellsACoroutineWithNoHooksFromTheThreadsStack(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.build("bare.c -pthread -DSIZE=2097152")
	s.wantTrees("", "after", "1: body?{ work work }", "2: body?{ work work }")
	s.build("bare.c -pthread")
	s.wantMarked("", "body", "work")
	s.wantMarked("thread", "body", "work")
	s.build("bare.c -pthread -DLOCAL=0")
	s.wantMarked("", "body", "work", "after")
	s.build("bare.c -pthread -DLOCAL=1")
	if calls, _ := s.record(""); !slices.ContainsFunc(calls, func(c nestedCall) bool { return c.Function == "body" && c.Inferred }) {
		t.Errorf("one coroutine passes for a callee of the other: %s", spellTrees(calls))
	}
}

func TestTraceMarksAnExitFromAFrameThatGrewAfterAJump(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.build("regrow.c")
	s.wantTrees("", "main{ level{ level?!{ level? } } }")
}

func TestTraceMarksTheEndsOfAnAbandonedCoroutineWithNoHooks(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.build("abandoned.c")
	s.wantMarked("", "body", "inner")
}

func TestTraceTrustsErrorsThatAreThrownAgain(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.Write("main.c", `#include <setjmp.h>
		#include "case.h"
		jmp_buf outer, inner;
		CALLED void fail(jmp_buf to) { longjmp(to, 1); }
		CALLED void clean_up(void) { if (setjmp(inner)) fail(outer); fail(inner); }
		CALLED void attempt(void) { if (!setjmp(outer)) clean_up(); }
		int main(void) { attempt(); attempt(); }`)
	s.build("main.c")
	s.wantTrees("", "main{ "+strings.Repeat("attempt{ clean_up!{ fail! fail! } } ", 2)+"}")
}

func TestTraceMarksACallbackAfterAJumpOutOfAnotherLibrarys(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	s.Write("lib.c", `#include <setjmp.h>
		#include <stdlib.h>
		#include "case.h"
		static jmp_buf handler;
		void fail(void) { longjmp(handler, 1); }
		CALLED static void call(void (*report)(void)) { report(); WORK(); }
		CALLED static void tell(void (*report)(void)) { char room[3000]; call(report); KEEP(room); }
		void sort(int (*compare)(), void (*report)(void)) {
			int pair[2] = {0};
			if (setjmp(handler)) tell(report); else qsort(pair, 2, sizeof *pair, compare);
		}`)
	s.Write("main.c", `void exit(int), fail(void), sort(int (*)(), void (*)(void));
		int compare() { fail(); return 0; }
		void report(void) { exit(0); }
		int main(void) { sort(compare, report); }`)
	s.Do("gcc -O1 -shared -fPIC -o lib.so lib.c")
	s.build("main.c ./lib.so")
	s.wantMarked("", "report")
}
