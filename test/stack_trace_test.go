package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type checkedRoot struct {
	Name, Verdict   string
	Bytes, Observed int
	Exceeded        bool
}

type contradiction struct {
	Kind, Function, Callee string
	Allowed, Observed      int
}

type checkedReport struct {
	Roots          []checkedRoot
	Contradictions []contradiction
	Notes          []string
}

// checked runs innards stack on innards.trace, and gives its exit status too.
func (s shell) checked(args string) (report checkedReport, status int) {
	s.t.Helper()
	r := s.try("stack --json --trace innards.trace " + args)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		s.t.Fatalf("%v: %s", err, r.Stderr)
	}
	return report, r.Status
}

// wantNothingRefuted holds for any run of a program that has no annotations.
func (s shell) wantNothingRefuted(args string) checkedReport {
	s.t.Helper()
	report, _ := s.checked(args)
	if len(report.Contradictions) > 0 {
		s.t.Errorf("false alarms: %+v", report.Contradictions)
	}
	return report
}

// recordDepths returns what each root of depths.c measured for itself.
func (s shell) recordDepths(compile string) map[string]int {
	source, err := os.ReadFile("testdata/trace/depths.c")
	if err != nil {
		s.t.Fatal(err)
	}
	s.Write("depths.c", string(source))
	s.Do(compile + " -finstrument-functions -pthread -o prog depths.c")
	used := map[string]int{}
	for line := range strings.Lines(s.innards("trace record -- ./prog")) {
		var root string
		var bytes int
		if _, err := fmt.Sscan(line, &root, &bytes); err != nil {
			s.t.Fatal(err)
		}
		used[root] = bytes
	}
	return used
}

const depthRoots = " -e plain,recursive,indirect,dynamic,sorting,signalled,worker,never_run prog"

func TestObservedDepthIsTheProgramsOwn(t *testing.T) {
	builds := []string{"gcc -O0", "gcc -O2 -g -Wl,--build-id=none", "gcc -O2 -no-pie -fno-plt", "clang -O0", "clang -O2"}
	withEach(t, builds, func(s shell, compile string) {
		want, got := s.recordDepths(compile), map[string]int{}
		want["never_run"] = 0
		for _, root := range s.wantNothingRefuted(depthRoots).Roots {
			got[root.Name] = root.Observed
			// Nothing but mark and the hooks, which push one word, is below what a trace sees.
			if root.Name == "plain" && (root.Verdict != "assumed" || root.Exceeded || root.Bytes > root.Observed+64) {
				s.t.Errorf("got %+v", root)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			s.t.Errorf("-program +trace:\n%s", diff)
		}
	})
}

func TestRunContradictsAnnotations(t *testing.T) {
	s := newShell(t)
	used := s.recordDepths("gcc -O2")
	for _, c := range []struct {
		root, wrong, right string
		want               contradiction
		isExceeded         bool
	}{
		{"recursive", "descend]\nrecursion = 4", "descend]\nrecursion = 5", contradiction{"recursion-limit", "descend", "", 4, 5}, true},
		{"indirect", "dispatch]\ncalls = ['cmd_small']", "dispatch]\ncalls = ['cmd_*']", contradiction{"user-calls", "dispatch", "cmd_large", 0, 0}, true},
		{"indirect", "dispatch]\ncalls = ['cmd_large']", "dispatch]\ncalls = ['cmd_*']", contradiction{"user-calls", "dispatch", "cmd_small", 0, 0}, false},
		{"dynamic", "grow]\nframe = 500", "grow]\nframe = 1100", contradiction{"user-frame", "grow", "", 500, 1040}, true},
		{"plain", "cmd_large]\nnever_called = true", "cmd_idle]\nnever_called = true", contradiction{"never-called", "cmd_large", "", 0, 0}, true},
		{"sorting", "qsort]\nframe = 4000\ncalls = []", "qsort]\nframe = 4000\ncalls = ['by_value']", contradiction{"user-calls", "qsort", "by_value", 0, 0}, false},
	} {
		s.Write("innards.toml", "[functions."+c.wrong)
		report, status := s.checked("prog -e " + c.root)
		if got := report.Contradictions; len(got) == 1 && c.root == "dynamic" && got[0].Observed > 1000 && got[0].Observed < 1100 {
			c.want.Observed = got[0].Observed // how alloca rounds is the compiler's affair
		}
		if status != 3 || !cmp.Equal(report.Contradictions, []contradiction{c.want}) || report.Roots[0].Exceeded != c.isExceeded {
			t.Errorf("with %q: status %d, %+v", c.wrong, status, report)
		}
		wantContains(t, s.says(3, "stack --trace innards.trace prog -e "+c.root, c.want.Kind+" of "+c.want.Function),
			"Contradicted by a run", "[functions."+c.want.Function+"]")
		s.Write("innards.toml", "[functions."+c.right)
		if report, status := s.checked("prog -e " + c.root); status != 0 || report.Roots[0].Verdict != "assumed" {
			t.Errorf("with %q: status %d, %+v", c.right, status, report)
		}
	}

	s.Write("innards.toml", "[functions.raise]\nframe = 256")
	wantContains(t, s.says(3, "stack --trace innards.trace prog -e signalled", fmt.Sprint("signalled used ", used["signalled"])),
		"EXCEEDED", "(on_signal)", "not roots here", "worker")
	s.Write("innards.toml", fmt.Sprint("[functions.raise]\nframe = 256\n[roots.signalled]\nextra = ", used["signalled"]))
	s.innards("stack --trace innards.trace prog -e signalled")
	s.says(3, "stack --trace innards.trace prog -e dynamic -d 64", "user-frame of grow")
}

func TestSuggestionsFromRuns(t *testing.T) {
	s := newShell(t)
	s.recordDepths("gcc -O2")
	s.innards("trace record -o deeper.trace -- ./prog 9")
	const args = "stack --trace innards.trace --trace deeper.trace prog -e recursive,indirect"
	suggested := s.innards(args + " --suggest")
	wantContains(t, suggested, "recursion = 9 # observed, not proven\n", `calls = ["cmd_large", "cmd_small"] # observed, not proven`+"\n")
	s.Write("innards.toml", suggested)
	if report := s.innards(args); strings.Contains(report, "unknown") {
		t.Errorf("the suggestions leave gaps:\n%s", report)
	}
	wantContains(t, s.innards("stack --trace innards.trace prog -e sorting,dynamic --suggest"),
		"[functions.qsort]\n# what it called through pointers\ncalls = [\"by_value\"]", `frame = "FILL IN" # bytes in its whole frame, of which a run used at least 10`)
}

func TestSuggestionsIncludeWhatJumpedUnseen(t *testing.T) {
	s := newShell(t)
	s.Write("prog.c", `
		__attribute__((noinline)) int traced(int x) { volatile int y = x; return y; }
		__attribute__((no_instrument_function)) int unseen(int x) { volatile char b[9000]; b[x] = 0; return traced(b[1]); }
		int (*volatile pointer)(int) = unseen;
		int main(int argc, char **argv) { return pointer(argc); }`)
	s.Do("gcc -O2 -finstrument-functions -o prog prog.c")
	s.innards("trace record ./prog")
	s.Write("innards.toml", s.innards("stack prog --trace innards.trace --suggest"))
	if root := s.wantNothingRefuted("prog").Roots[0]; root.Verdict != "assumed" || root.Bytes < 9000 {
		t.Errorf("got %+v with:\n%s", root, s.Read("innards.toml"))
	}
}

func TestInferredCallsAreNoted(t *testing.T) {
	s := newShell(t)
	if err := os.CopyFS(s.Root, os.DirFS("testdata/trace")); err != nil {
		t.Fatal(err)
	}
	s.Do("gcc -g -O2 -finstrument-functions -o prog partly.c")
	s.innards("trace record ./prog")
	wantContains(t, strings.Join(s.wantNothingRefuted("prog").Notes, "\n"), "inferred (through_library)")
}

func TestTraceMustBeOfTheBuild(t *testing.T) {
	withEach(t, []string{"gcc -Wl,--build-id", "gcc -Wl,--build-id=none"}, func(s shell, cc string) {
		want := s.recordDepths(cc + " -g -O2 -fcallgraph-info=su,da")["plain"]
		s.innards("embed --strip -o small prog")
		for _, inputs := range []string{"small", "--source compiler prog prog-depths.ci"} {
			if got := s.wantNothingRefuted("-e plain " + inputs).Roots[0].Observed; got != want {
				s.t.Errorf("%s: observed %d, want %d", inputs, got, want)
			}
		}
		s.says(2, "stack --trace innards.trace prog-depths.ci", "linked program")
		s.says(1, "stack --trace depths.c prog", "depths.c: not a trace")
		s.Do(cc + " -O2 -pthread -o other depths.c")
		s.says(1, "stack --trace innards.trace other", "innards.trace: ", "calls in prog")
		s.Do("mv other prog")
		s.says(1, "stack --trace innards.trace prog", "another build of prog")
	})
}
