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
