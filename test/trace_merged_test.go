package test

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestTraceGivesMergedCallsNoWrongLineOrArgument(t *testing.T) {
	t.Parallel()
	for _, b := range testkit.Sweep([]nestingBuild{
		{cc: "gcc", flags: "-Os"}, {cc: "gcc", flags: "-O2"}, {cc: "gcc", flags: "-O3 -flto"}, {cc: "gcc", flags: "-O0"}, {cc: "clang", flags: "-O2"},
	}, 2) {
		t.Run(b.cc+" "+b.flags, func(t *testing.T) {
			s := newNestingShell(t, b)
			s.build("merged.c")
			if lines := s.checkMergedCalls(); lines[46] != 2 {
				t.Errorf("a call that was not merged has lost its line: %v", lines)
			}
			if err := os.Remove(s.Path("merged.c")); err != nil {
				t.Fatal(err)
			}
			s.checkMergedCalls()
		})
	}
}

// checkMergedCalls holds the trace of merged.c against what it prints, and returns the calls that were put on each line.
func (s nestingShell) checkMergedCalls() map[int]int {
	s.t.Helper()
	printed := strings.Fields(s.innards("trace record --args inlined,wrapper -- ./prog"))
	next := 0
	for lines := json.NewDecoder(strings.NewReader(s.innards("trace replay --json"))); lines.More(); {
		var call struct {
			Function  string
			Arguments []struct{ Value string }
		}
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		if call.Function == "called" {
			next++
		} else if len(call.Arguments) > 0 && !slices.Contains([]string{"", printed[next]}, call.Arguments[0].Value) {
			s.t.Errorf("%+v was given %s", call, printed[next])
		}
	}
	var report struct {
		Functions []struct {
			Callers []struct {
				Name        string
				Line, Calls int
			}
		}
	}
	if err := json.Unmarshal([]byte(s.innards("trace report --json --callers called,inlined,wrapper")), &report); err != nil {
		s.t.Fatal(err)
	}
	counts, made := map[int]int{}, map[string]int{}
	for _, line := range printed {
		made[line]++
	}
	for _, f := range report.Functions {
		for _, from := range f.Callers {
			if from.Line == 0 || from.Name == "inlined" || from.Name == "wrapper" {
				continue
			}
			counts[from.Line] += from.Calls
			if want := made[strconv.Itoa(from.Line)]; counts[from.Line] > want {
				s.t.Errorf("%+v, but that line made %d", from, want)
			}
		}
	}
	return counts
}
