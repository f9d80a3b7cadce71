package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// everyGapSource has recursion, an indirect call, a dynamic frame and an external.
const everyGapSource = `
void vendor(void *);
void fatal(void);
int cmd_small(int x) { volatile char b[100]; b[0] = x; return b[1]; }
int cmd_large(int x) { volatile char b[900]; b[0] = x; return b[1]; }
int (*commands[])(int) = { cmd_small, cmd_large };
int dispatch(int i) { return commands[i](i); }
int parse(int n);
static int item(int n) { return parse(n - 1) + 1; }
int parse(int n) { volatile char b[40]; b[0] = n; return n ? item(n) : dispatch(n); }
int copy(int n) { char b[n]; vendor(b); return b[0]; }
int task(int n) { if (!n) fatal(); return copy(n); }
int main(int c, char **v) { return parse(c); }
`

const everyGapConfig = `[roots.task]
budget = 360
extra = 64
[functions.dispatch]
calls = ["cmd_*"]
[functions.parse]
recursion = 10
[functions.copy]
frame = 200
[functions.vendor]
frame = 96
[functions.fatal]
never_called = true
`

// compileEveryGap makes a.ci, and returns the frames that gcc wrote to a.su.
func (s shell) compileEveryGap() map[string]int64 {
	s.Write("a.c", everyGapSource)
	s.Do("gcc -c -fno-stack-protector -fstack-usage -fcallgraph-info=su,da a.c")
	frames := map[string]int64{}
	for line := range strings.Lines(string(s.Read("a.su"))) {
		fields := strings.Split(line, "\t")
		frames[fields[0][strings.LastIndex(fields[0], ":")+1:]], _ = strconv.ParseInt(fields[1], 10, 64)
	}
	return frames
}

// wantStackFigures checks every root of a JSON report against "BYTES VERDICT".
func (s shell) wantStackFigures(report string, want map[string]string) {
	s.t.Helper()
	var got struct {
		Schema int
		Roots  []struct {
			Name, Verdict string
			Bytes         int64
			Path          []struct{ Bytes int64 }
		}
	}
	if err := json.Unmarshal([]byte(report), &got); err != nil || got.Schema != 1 || len(got.Roots) != len(want) {
		s.t.Fatalf("want %v, got %v:\n%s", want, err, report)
	}
	for _, root := range got.Roots {
		sum := int64(0)
		for _, step := range root.Path {
			sum += step.Bytes
		}
		if figure := fmt.Sprint(root.Bytes, " ", root.Verdict); figure != want[root.Name] || sum != root.Bytes {
			s.t.Errorf("%s is %s with a path of %d, want %s", root.Name, figure, sum, want[root.Name])
		}
	}
}

func TestStackConfigClosesEveryGap(t *testing.T) {
	s := newShell(t)
	f := s.compileEveryGap()
	s.wantStackFigures(s.innards("stack --json -e main,task a.ci"), map[string]string{
		"main": fmt.Sprint(f["main"]+f["parse"]+max(f["dispatch"], f["item"]), " unknown"),
		"task": fmt.Sprint(f["task"]+f["copy"], " unknown"),
	})
	s.wantStackFigures(s.innards("stack --json -r ^ta -d 1000 -u 50 a.ci"), map[string]string{"task": fmt.Sprint(f["task"]+1050, " assumed")})

	task := f["task"] + 200 + 96 + 64
	want := map[string]string{
		"main": fmt.Sprint(f["main"]+10*f["parse"]+9*f["item"]+f["dispatch"]+f["cmd_large"], " assumed"),
		"task": fmt.Sprint(task, " assumed"),
	}
	s.Write("innards.toml", everyGapConfig)
	s.wantStackFigures(s.says(3, "stack --json a.ci", fmt.Sprintf("task needs %d of 360 bytes", task)), want)
	enough := strings.Replace(everyGapConfig, "360", fmt.Sprint(task), 1)
	s.Write("typed.toml", "\ufeff"+strings.TrimSpace(strings.ReplaceAll(enough, "\n", " \u00a0\r\n\r\n\t")))
	s.wantStackFigures(s.innards("stack --json --config typed.toml a.ci"), want)
	wantContains(t, s.innards("stack -v -l 1 --config typed.toml a.ci"), "0 to spare", "a.c:7", "indirect call (user)",
		"set 1: cmd_small, cmd_large", "9 times", "never-called", fmt.Sprintf("Largest frames\n  %d  cmd_large", f["cmd_large"]))
	wantContains(t, s.innards("stack --dot --config typed.toml a.ci"), "digraph", fmt.Sprintf(`"cmd_large\nframe %d,`, f["cmd_large"]))
}

func TestStackBudgetFailsWithoutABound(t *testing.T) {
	s := newShell(t)
	s.compileEveryGap()
	s.Write("innards.toml", "[roots.main]\nbudget = 1000000\n")
	wantContains(t, s.says(3, "stack a.ci", "+? of 1000000"), "FAILS: no bound", "parse -> item -> parse", "under [functions.dispatch]")
}

func TestStackSuggestionsMustBeFilledIn(t *testing.T) {
	s := newShell(t)
	s.compileEveryGap()
	suggested := s.innards("stack -a --suggest a.ci")
	s.Write("innards.toml", suggested)
	s.says(1, "stack a.ci", "innards.toml:6:", "still to be filled in")
	s.Write("innards.toml", strings.NewReplacer(`["FILL IN"]`, `["cmd_*"]`, `"FILL IN"`, "500").Replace(suggested))
	if report := s.innards("stack -a a.ci"); strings.Contains(report, "unknown") {
		t.Errorf("gaps are left:\n%s", report)
	}
}

func TestStackSuggestionsJoinTheFile(t *testing.T) {
	s := newShell(t)
	s.compileEveryGap()
	typed := []string{"# mine\r\n", "[functions.copy] # has a table\r\n", "calls = []\r\n", "[roots.main]\r\n", "budget = 100000"}
	for _, command := range []string{"--suggest --write 2>&1", "--suggest 2>&1 >> innards.toml"} {
		s.Write("innards.toml", strings.Join(typed, ""))
		wantContains(t, s.sh(innards+" stack -a a.ci "+command), "innards.toml: added 5 keys")
		text := string(s.Read("innards.toml"))
		wantContains(t, text, typed...)
		if strings.Count(text, "\n") != strings.Count(text, "\r\n") {
			t.Errorf("the line ends are mixed: %q", text)
		}
		s.Write("innards.toml", strings.NewReplacer(`["FILL IN"]`, `["cmd_*"]`, `"FILL IN"`, "500").Replace(text))
		if report := s.innards("stack -a a.ci"); strings.Contains(report, "unknown") {
			t.Errorf("%s leaves gaps:\n%s", command, report)
		}
	}
	s.Write("innards.toml", "[functions]\ncopy = { calls = [] }\n")
	s.unchanged("innards.toml", func() { s.says(1, "stack -a a.ci --suggest --write", "innards.toml:2", "[functions.copy]") })
}

func TestStackDropsNoBudget(t *testing.T) {
	s := newShell(t)
	s.compileEveryGap()
	s.Write("budgets.toml", "[roots.cmd_small]\nbudget = 1000\n")
	s.Write("board.toml", "[roots.cmd_small]\nextra = 999\n")
	s.Write("other.toml", "\n[roots.cmd_small]\nbudget = 9000\n")
	s.innards("stack --config budgets.toml a.ci")
	s.says(3, "stack --config budgets.toml --config board.toml a.ci", "of 1000")
	s.says(3, "stack --config board.toml --config budgets.toml -r cmd_small -r cmd_large a.ci", "of 1000")
	s.says(1, "stack --config budgets.toml --config other.toml a.ci", "other.toml:3: budgets.toml:2 gives another budget")
	s.says(2, "stack -P a.gpr -P b.gpr", "a.gpr already")
	s.Do("ln -s common/innards.toml innards.toml")
	s.says(1, "stack a.ci", "a link to common/innards.toml, which does not exist")
}

// The baseline is a stored format: every later version must read this file.
func TestStackStoredBaseline(t *testing.T) {
	s := newShell(t)
	stored, err := os.ReadFile("testdata/stack-baseline-1.json")
	if err != nil {
		t.Fatal(err)
	}
	s.Write("old.json", string(stored))
	s.Write("a.ci", `graph: { title: "a.c"
node: { title: "main" label: "main\na.c:9:5\n16 bytes (static)" }
node: { title: "a.c:parse" label: "parse\na.c:5:5\n80 bytes (static)" }
node: { title: "format" label: "format\na.c:1:5\n200 bytes (static)" }
edge: { sourcename: "main" targetname: "a.c:parse" label: "a.c:9:20" }
edge: { sourcename: "a.c:parse" targetname: "format" label: "a.c:6:3" }
}`)
	wantContains(t, s.innards("stack --baseline old.json a.ci"), `
  main grew by 200, from 96 bytes (assumed) to 296 bytes (assumed)
       16        main
       80   +32  parse
      200  +200  format  new on this path
            -32  scan    no longer on this path
  scan is no longer a root: it was 32 bytes (assumed)
`)
	wantContains(t, s.innards("stack --json --baseline old.json a.ci"), `{"function":"parse","before":48,"after":80}`)
	s.Write("new.json", s.innards("stack -a --json a.ci"))
	wantContains(t, s.innards("stack -a --baseline new.json a.ci"), "No root has changed")
	s.Write("cut.json", string(stored[:len(stored)/2]))
	s.says(1, "stack --baseline cut.json a.ci", "cut.json:2:", "innards stack --json")
}

func TestStackRootNames(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "static void run(void) {}\nvoid a(void) { run(); }\n")
	s.Write("b.cc", `extern "C" { static void run() {} } namespace n { void f(int, char) { run(); } }`)
	s.Do("gcc -c -fcallgraph-info=su,da a.c b.cc")
	s.says(1, "stack .", "no main", "-e")
	s.says(1, "stack -e run .", "a.c:run, b.cc:run")
	s.says(1, "stack -e n::g .", "did you mean n::f?")
	s.says(1, "stack -r ^z .", "no defined function matches")
	s.says(1, "stack -a --config none.toml .", "none.toml")
	wantContains(t, s.innards("stack -e a.c:run,n::f ."), "Worst path of a.c:run:", "n::f(int, char): ")
	for _, mistake := range []string{"", "-r ( .", "-e , .", "--json --dot .", "-X mode .", "--source guess .", "-u -1 ."} {
		s.says(2, "stack "+mistake, "--help")
	}
}
