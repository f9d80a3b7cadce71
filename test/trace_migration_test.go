package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTraceFollowsCoroutinesAcrossThreads(t *testing.T) {
	const steps = 24
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", isLinked: true})
	s.build("migrate.c -pthread -Irt/include")
	// wrongSteps returns those that are not inferred, and whose times the program's own clock contradicts.
	wrongSteps := func(calls []nestedCall, output string) (wrong []nestedCall) {
		const slack = 500_000 // a worker sleeps for four times as long
		lines := strings.Split(output, "\n")
		for _, c := range calls {
			if c.Function != "step" || c.Inferred {
				continue
			}
			if !slices.ContainsFunc(lines[(c.Stack-1)*steps:][:steps], func(line string) bool {
				var inside, outside int64
				_, _ = fmt.Sscan(line, &inside, &outside)
				return inside-slack <= c.Duration && c.Duration <= outside+slack
			}) {
				wrong = append(wrong, c)
			}
		}
		return wrong
	}

	calls, r := s.record("")
	trees := spellTrees(calls)
	for number := 1; number <= 3; number++ {
		if want := fmt.Sprintf("%d: body{ %s}", number, strings.Repeat("step{ yield } ", steps)); !slices.Contains(trees, want) {
			t.Fatalf("got:\n%s\nwant among them:\n%s", strings.Join(trees, "\n"), want)
		}
	}
	if wrong := wrongSteps(calls, r.Stdout); wrong != nil {
		t.Errorf("%+v do not fit the times:\n%s", wrong, r.Stdout)
	}

	// In each pause, one step of the first coroutine ends and the next begins, on another thread than those around them.
	calls, _ = s.record("pause")
	inferred := 0
	for _, c := range calls {
		if c.Stack == 1 && c.Function == "step" && c.Inferred {
			inferred++
		}
	}
	if inferred < steps/3 {
		t.Errorf("%d pauses hid the end of a step, but %d steps are inferred:\n%s", steps/3, inferred, strings.Join(spellTrees(calls), "\n"))
	}
}

func TestTraceMarksCoroutinesThatShareAStack(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1"})
	for _, flags := range []string{"", " -DBARE"} {
		s.build("copystack.c" + flags)
		for _, arguments := range []string{"", "unlike"} {
			calls, _ := s.record(arguments)
			naps := 0
			for _, c := range calls {
				if c.Function == "nap" {
					naps++
				}
				// No call is ever unwound, and each that returns has lasted a round.
				if c.Stack != 0 && !c.Inferred && (c.End == "unwound" || (c.End == "return" && c.Duration < 5_000_000)) {
					t.Errorf("%s %s: %+v is not marked", flags, arguments, c)
				}
			}
			if naps != 8 {
				t.Errorf("%s %s: got %d naps, want 8", flags, arguments, naps)
			}
		}
	}
	wantContains(t, s.innards("trace report"), "The end of ")
	for _, format := range []string{"folded", "pprof", "html"} {
		s.says(0, "trace export -o out."+format+" --format "+format, "is inferred")
	}
}
