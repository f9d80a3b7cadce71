package test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// recordWith runs ./prog, and returns the calls that replay keeps, and the program's output.
func (s nestingShell) recordWith(flags, argument, replayFlags string) (calls []nestedCall, output string) {
	s.t.Helper()
	output = s.try("trace record " + flags + " -- ./prog " + argument).Stdout
	for lines := json.NewDecoder(strings.NewReader(s.try("trace replay --json " + replayFlags).Stdout)); lines.More(); {
		var call nestedCall
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls, output
}

func siftingBuilds() []nestingBuild {
	return testkit.Sweep([]nestingBuild{
		{cc: "gcc", flags: "-O2"},
		{cc: "gcc", flags: "-O0"},
		{cc: "clang", flags: "-O2"},
		{cc: "gcc", flags: "-O2 -fno-plt"},
		{cc: "gcc", flags: "-O2 -static", isLinked: true},
		{cc: "musl-gcc", flags: "-O2", isLinked: true},
	}, 1)
}

func TestTraceNestsAroundDroppedCalls(t *testing.T) {
	t.Parallel()
	const start, rounds = "main{ churn{ wanted } churn{ wanted } ", 20
	for _, b := range siftingBuilds() {
		t.Run(b.cc+" "+b.flags, func(t *testing.T) {
			s := newNestingShell(t, b)
			s.build("sifted.c -pthread")
			cases := map[string][]string{
				"jump": {start + strings.Repeat("catches{ churn!{ jumps! } churn{ wanted } } ", rounds) + "}"},
				"kill": {"main...{ churn{ wanted } churn{ wanted } churn...{ dies... } }"},
				"fork": {start + "churn{ forks } }", "main^...{ churn^...{ forks^...{ wanted churn{ wanted } } } }"},
			}
			if !b.isMusl() {
				cases["coroutine"] = slices.Concat(slices.Repeat([]string{"resume"}, rounds/2),
					[]string{start + strings.Repeat("resume ", rounds/2) + "}", "1: body{ " + strings.Repeat("churn{ yields } ", rounds) + "}"})
			}
			for _, flags := range []string{"--exclude tiny_*", "--prune"} {
				for argument, want := range cases {
					calls, output := s.recordWith(flags, argument, "--exclude tiny_*")
					if got := spellTrees(calls); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
						t.Errorf("%s, %s: got\n%s\nwant\n%s", flags, argument, strings.Join(got, "\n"), strings.Join(want, "\n"))
					}
					if runtime.GOARCH == "amd64" && b.flags == "-O2" && !strings.HasPrefix(output, "1 ") {
						t.Errorf("%s, %s: no call of a hook was taken out", flags, argument)
					}
				}
				wantEverySignal(s, flags)
			}
		})
	}
}

func wantEverySignal(s nestingShell, flags string) {
	calls, output := s.recordWith(flags, "signal", "--exclude tiny_*")
	parents := map[string][]string{"main": {""}, "churn": {"main"}, "wanted": {"churn"}, "handler": {"main", "churn", "wanted"}}
	counts, path := map[string]int{}, []string{""}
	for _, c := range calls {
		path = append(path[:c.Depth+1], c.Function)
		if !slices.Contains(parents[c.Function], path[c.Depth]) || c.End != "return" || c.Inferred || c.Stack != 0 {
			s.t.Fatalf("%s: %+v is under %v", flags, c, path)
		}
		counts[c.Function]++
	}
	if !strings.HasSuffix(output, fmt.Sprintf(" %d\n", counts["handler"])) || counts["wanted"] != counts["churn"] {
		s.t.Errorf("%s: the trace has %v, and the program printed %q", flags, counts, output)
	}
}

func TestTraceDropsCallsOfRandomPrograms(t *testing.T) {
	t.Parallel()
	for i, b := range siftingBuilds() {
		t.Run(b.cc+" "+b.flags, func(t *testing.T) {
			s := newNestingShell(t, b)
			for seed := uint64(i); seed < uint64(i)+*nestingSeeds; seed++ {
				s.Write("random.c", randomCallers(seed))
				s.build("random.c -U_FORTIFY_SOURCE -DMOST_CALLS=400000")
				for _, flags := range []string{"--only main,handler,f3,f5,f10", "--prune"} {
					calls, log := s.recordWith(flags, "", "")
					if err := compareWithLog(calls, firstCallsOfLog(log, calls)); err != nil {
						t.Errorf("seed %d, %s: %v", seed, flags, err)
					}
				}
			}
		})
	}
}

// firstCallsOfLog keeps as many calls of each function as a trace has. Each goes under the nearest caller that is kept.
func firstCallsOfLog(log string, calls []nestedCall) string {
	left := map[string]int{}
	for _, c := range calls {
		left[c.Function]++
	}
	type heir struct {
		index       int
		followsJump string
	}
	var kept []string
	var heirs []heir // of each line's callees
	for line := range strings.Lines(log) {
		fields := strings.Fields(line)
		above := heir{-1, "0"}
		if parent, _ := strconv.Atoi(fields[1]); parent >= 0 {
			above = heirs[parent]
		}
		above.followsJump = max(above.followsJump, fields[3])
		if left[fields[0]] > 0 {
			left[fields[0]]--
			kept = append(kept, fmt.Sprint(fields[0], " ", above.index, " ", fields[2], " ", above.followsJump))
			above = heir{len(kept) - 1, "0"}
		}
		heirs = append(heirs, above)
	}
	return strings.Join(kept, "\n")
}

func TestTraceMarksPrunedFunctions(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("sifted.c -pthread")
	s.innards("trace record --prune -- ./prog none")
	var report struct {
		Functions []struct {
			Name   string
			Calls  int
			Pruned bool
		}
	}
	if err := json.Unmarshal([]byte(s.try("trace report --json").Stdout), &report); err != nil || len(report.Functions) != 6 {
		t.Fatalf("got %+v, %v", report, err)
	}
	for _, f := range report.Functions {
		if f.Pruned != strings.HasPrefix(f.Name, "tiny_") || f.Calls >= 600_000 {
			t.Errorf("got %+v", f)
		}
	}
	if text := s.try("trace report").Stdout; strings.Count(text, "[pruned]") != 3 {
		t.Errorf("the report does not mark three functions:\n%s", text)
	}
	for _, reader := range []string{"report", "replay --depth 1", "export --format folded"} {
		if r := s.try("trace " + reader); !strings.Contains(r.Stderr, "--prune left out the later calls of tiny_inner, tiny_outer, tiny_inlined") {
			t.Errorf("%s said %q", reader, r.Stderr)
		}
	}
}

// The calls that are dropped take no room in a ring, of which each burst would else fill many.
func TestTraceRingLeavesOutDroppedCalls(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.Write("bursts.c", `#include <unistd.h>
__attribute__((noinline)) void tiny(void) { __asm__ volatile(""); }
__attribute__((noinline)) void burst(void) { for (int i = 0; i < 100000; i++) tiny(); }
int main(void) { for (int i = 0; i < 100; i++) { burst(); usleep(10000); } }
`)
	s.build("bursts.c")
	if calls, _ := s.recordWith("--ring 256K --exclude tiny", "", ""); len(calls) < 10 {
		t.Errorf("the ring kept %d calls", len(calls))
	}
}

func TestTraceRecordsOwnCode(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "g++", flags: "-O2"})
	s.Write("sorts.cc", `#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>
static long count;
extern "C" bool before(const std::string &a, const std::string &b) { return count++, a < b; }
extern "C" void arrange(std::vector<std::string> &v) { std::sort(v.begin(), v.end(), before); }
int main() {
	std::vector<std::string> v;
	for (int i = 0; i < 5000; i++)
		v.push_back(std::to_string(i * 7919 % 5003));
	arrange(v);
	printf("%ld", count);
}
`)
	s.build("sorts.cc")
	calls, output := s.recordWith("--own-code", "", "")
	count, _ := strconv.Atoi(output)
	if got := spellTrees(calls); !slices.Equal(got, []string{"main{ arrange{ " + strings.Repeat("before ", count) + "} }"}) {
		t.Errorf("got %d calls for %d comparisons: %.300s", len(calls), count, got)
	}
}
