//go:build linux

package test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/innards-dev/innards/internal/testkit"
)

// timedCall is a line of trace replay --json, or a function of trace report --json.
type timedCall struct {
	Function, Name string
	Duration       time.Duration `json:"duration_ns"`
	Self           time.Duration `json:"self_ns"`
	Tracer         time.Duration `json:"tracer_ns"`
	CPU            time.Duration `json:"cpu_ns"`
	Blocked        time.Duration `json:"blocked_ns"`
	Preempted      time.Duration `json:"preempted_ns"`
	Unsplit        time.Duration `json:"unsplit_ns"`
}

func (c timedCall) sum() time.Duration { return c.CPU + c.Blocked + c.Preempted + c.Unsplit }

func newWaitsShell(t *testing.T) nestingShell {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("waits.c -pthread")
	return s
}

func decodeLines[T any](s nestingShell, command string) (values []T) {
	s.t.Helper()
	for lines := json.NewDecoder(strings.NewReader(s.try(command).Stdout)); lines.More(); {
		var value T
		if err := lines.Decode(&value); err != nil {
			s.t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

// recordWaits returns the last call of each function.
func (s nestingShell) recordWaits(flags, scene string) map[string]timedCall {
	s.t.Helper()
	if r := s.try("trace record --wait " + flags + " ./prog " + scene); strings.Contains(r.Stderr, "--wait had no effect") {
		if report := s.try("trace report --json").Stdout; strings.Contains(report, "cpu_ns") || !strings.Contains(report, "no effect") {
			s.t.Errorf("with no context switches: %s", report)
		}
		s.t.Skip(r.Stderr)
	}
	calls := map[string]timedCall{}
	for _, call := range decodeLines[timedCall](s, "trace replay --json") {
		calls[call.Function] = call
		if call.sum() != call.Duration {
			s.t.Errorf("the parts of %+v do not add up", call)
		}
	}
	return calls
}

// The program goes by its threads' own clocks of processor time.
func TestTraceWaitSplitsTime(t *testing.T) {
	const ms = time.Millisecond
	s := newWaitsShell(t)
	for _, flags := range []string{"--min-time 1ms", "--ring 1M", ""} {
		calls := s.recordWaits(flags, "split")
		for name, want := range map[string]timedCall{
			"works": {CPU: 40 * ms}, "naps": {Blocked: 60 * ms}, "shares": {CPU: 40 * ms, Preempted: 10 * ms},
			"in_thread": {CPU: 20 * ms, Blocked: 30 * ms}, "in_child": {CPU: 20 * ms, Blocked: 30 * ms}, "yields": {Blocked: 40 * ms},
		} {
			// Time that a hypervisor takes away counts as computing.
			c := calls[name]
			if c.CPU < want.CPU*9/10 || c.CPU > want.CPU*2+20*ms || c.Blocked < want.Blocked*9/10 || (want.Blocked == 0 && c.Blocked > 5*ms) ||
				c.Preempted < want.Preempted || c.Unsplit > 0 {
				t.Errorf("%q: %s has %+v, want about %+v", flags, name, c, want)
			}
		}
	}
	for _, row := range decodeLines[struct{ Functions []timedCall }](s, "trace report --json")[0].Functions {
		if row.sum() != row.Self || (row.Name == "naps" && row.Blocked < 55*ms) {
			t.Errorf("the report has %+v", row)
		}
	}
	wantContains(t, s.innards("trace report"), "Preempted  Function")
	if text := s.innards("trace replay --only naps"); !regexp.MustCompile(`naps \[cpu .*, blocked [\d.]+ ms`).MatchString(text) {
		t.Errorf("replay has %s", text)
	}
	wantContains(t, s.innards("trace export --format perfetto"), "stack 0: waiting", "preempted", "blocked_ns")
	s.innards("trace record ./prog")
	if strings.Contains(s.innards("trace report --json"), "cpu_ns") {
		t.Error("time is split without --wait")
	}
}

func TestTraceWaitChargesOneStackAtATime(t *testing.T) {
	const most = 35 * time.Millisecond
	s := newWaitsShell(t)
	for _, flags := range []string{"", "--min-time 1ms", "--ring 1M"} {
		for scene, want := range map[string]struct{ computes, idles, unsure string }{
			"fork":        {computes: "works", idles: "yields"},
			"inside_fork": {computes: "forks", idles: "resumes"},
			"end":         {computes: "after_the_end"},
			"yield":       {unsure: "after_a_yield yields"},
			"migration":   {computes: "hands_over", idles: "yields"},
		} {
			calls := s.recordWaits(flags, "suspend "+scene)
			isRight := (want.computes == "" || calls[want.computes].CPU > most) && calls[want.idles].CPU < most
			for name := range strings.FieldsSeq(want.unsure) {
				isRight = isRight && calls[name].Unsplit > most
			}
			if !isRight {
				t.Errorf("%s %s: %+v", scene, flags, calls)
			}
		}
	}
}

func TestTraceWaitSplitsNoTimeWhoseRecordsWereLost(t *testing.T) {
	s := newWaitsShell(t)
	calls := s.recordWaits("", "overflow")
	if c := calls["naps"]; c.Unsplit != c.Duration || c.Duration == 0 {
		t.Errorf("while the buffer was full: %+v", c)
	}
	if c := calls["works"]; c.Unsplit > 0 || c.CPU < 35*time.Millisecond {
		t.Errorf("after it was emptied: %+v", c)
	}
	wantContains(t, s.try("trace report").Stderr, "dropped some context switches")
}

func TestTraceLeavesTheTracersTimeOut(t *testing.T) {
	s := newWaitsShell(t)
	wall, err := time.ParseDuration(strings.TrimSpace(s.innards("trace record ./prog stall")) + "us")
	if err != nil {
		t.Fatal(err)
	}
	c := decodeLines[timedCall](s, "trace replay --json --only ticks")[0]
	if c.Tracer < 100*time.Millisecond || c.Duration+c.Tracer > wall+time.Millisecond || c.Duration+c.Tracer < wall*8/10 {
		t.Errorf("%+v took %v by the program's clock", c, wall)
	}
	if whole := decodeLines[timedCall](s, "trace report --json")[0]; whole.Tracer < c.Tracer {
		t.Errorf("the report has %v of the tracer's time, and one call %v", whole.Tracer, c.Tracer)
	}
	wantContains(t, s.innards("trace report"), "own work and waiting")

	// The first of two like calls meets 64 new sites. The best of some runs shuts the scheduler out.
	best := time.Hour
	for range 5 {
		s.innards("trace record ./prog")
		calls := decodeLines[timedCall](s, "trace replay --json --only request")
		best = min(best, calls[0].Duration-calls[0].Tracer/2)
	}
	if best > 0 {
		t.Errorf("new sites are charged to the program, by %v or more", best)
	}
}

func TestTraceLiveKeepsItsOrderWithTheProgram(t *testing.T) {
	s := newWaitsShell(t)
	for _, flags := range []string{"", "--exclude main,says_in_thread --wait"} {
		lines := regexp.MustCompile(`(?m)^(ENTER: says |said|EXIT : says )`).FindAllString(s.try("trace run --live "+flags+" ./prog talk").Stdout, -1)
		if !slices.Equal(lines, slices.Repeat([]string{"ENTER: says ", "said", "EXIT : says "}, 303)) {
			t.Errorf("%q: %q", flags, lines)
		}
	}
}

func TestTraceRingKeepsOpenCalls(t *testing.T) {
	t.Parallel()
	for _, b := range testkit.Sweep([]nestingBuild{{cc: "gcc", flags: "-O2"}, {cc: "clang", flags: "-O2"}, {cc: "gcc", flags: "-O0"}}, 1) {
		t.Run(b.cc+b.flags, func(t *testing.T) { ringScenes(t, b) })
	}
}

func TestTraceRingKeepsCoroutinesApart(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("interleaved.c")
	s.try("trace record --ring 16K ./prog")
	roots := 0
	for _, call := range decodeLines[nestedCall](s, "trace replay --json") {
		if call.Inferred {
			t.Fatalf("%+v", call)
		} else if call.Function == "roam" {
			roots++
		}
	}
	if roots != 3 {
		t.Errorf("%d stacks have their first call", roots)
	}
}

func ringScenes(t *testing.T, b nestingBuild) {
	s := newNestingShell(t, b)
	s.innards("runtime source -o rt")
	s.build("ring.c -pthread -Irt/include")
	const path = "serves descends descends dies"
	for scene, want := range map[string]string{
		"plain": "main " + path, "jumps": "main " + path, "signals": "main " + path, "thread": "main " + path, "pause": "main " + path,
		"coroutine": "main " + path + " coroutine yields", "up again": "main " + path,
		"fork": "main " + path, "early death after a fork": "main serves",
		"deep": "main serves " + strings.Repeat("descends ", 3001) + "dies",
	} {
		s.try("trace record --ring 16K ./prog " + scene[:1])
		var open []string
		for _, call := range decodeLines[nestedCall](s, "trace replay --json") {
			if call.End == "open" {
				open = append(open, call.Function)
			} else if call.End != "return" || (call.Inferred && scene != "pause") {
				t.Errorf("%s: %+v", scene, call)
				break
			}
		}
		if got := strings.Join(open, " "); got != want {
			t.Errorf("%s: %.200s are open, want %.200s", scene, got, want)
		}
	}
}

func TestTraceNestingWithWaitAndLive(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(nestingShell){
		"frames": nestFrames, "death": nestDeath, "fork": nestFork, "altstack": nestAlternateStacks, "swapcontext": nestCoroutines, "timer": nestTimer,
	} {
		for _, command := range []string{"record --wait", "run --live --wait -o innards.trace"} {
			if name == "timer" && command != "record --wait" { // it reads the program's output
				continue
			}
			t.Run(name+" "+command, func(t *testing.T) { test(newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", command: command})) })
		}
	}
}
