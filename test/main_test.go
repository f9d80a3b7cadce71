// Package test runs the built binary as a user would, on the output of real compilers.
package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

var innards string // path of the binary

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "innards-test")
	if err != nil {
		panic(err)
	}
	innards = filepath.Join(folder, "innards")
	status := 1
	if err := buildInnards(folder); err != nil {
		fmt.Println(err)
	} else {
		status = m.Run()
	}
	if printRaces(folder) {
		status = 1
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

func buildInnards(folder string) error {
	build := exec.Command("go", "build", "-trimpath", "-o", innards, "../cmd/innards")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if detectsRaces() {
		build.Env = append(build.Env, "CGO_ENABLED=1")
		build.Args = slices.Insert(build.Args, 2, "-race")
		// Reports go to files, so that they count where a test expects a failure or ignores stderr.
		if err := os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0 log_path="+filepath.Join(folder, "race")); err != nil {
			return err
		}
	} else if runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") {
		build.Args = slices.Insert(build.Args, 2, "-ldflags=-E innards_entry") // as the Makefile has it
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func detectsRaces() bool { return os.Getenv("INNARDS_RACE") != "" }

// skipWithRaceDetector is for what its runtime rules out: a memory cap, a static binary.
func skipWithRaceDetector(t *testing.T) {
	if detectsRaces() {
		t.Skip("the binary has the race detector")
	}
}

func printRaces(folder string) (found bool) {
	reports, _ := filepath.Glob(filepath.Join(folder, "race.*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		fmt.Printf("FAIL: the race detector reported:\n%s", report)
	}
	return len(reports) > 0
}

// shell is a scratch folder in which a parallel test runs.
type shell struct {
	*testkit.Dir
	t *testing.T
}

func newShell(t *testing.T) shell {
	t.Parallel()
	return shell{testkit.NewDir(t), t}
}

func (s shell) try(args string) testkit.Result {
	s.t.Helper()
	return s.Try(innards, strings.Fields(args)...)
}

// innards runs a command that must succeed and say nothing on standard error.
func (s shell) innards(args string) string {
	s.t.Helper()
	r := s.try(args)
	if r.Status != 0 || r.Stderr != "" {
		s.t.Fatalf("innards %s: exit status %d\n%s", args, r.Status, r.Stderr)
	}
	return r.Stdout
}

// says runs a command that must end with that status and one line that has all the phrases.
func (s shell) says(status int, args string, phrases ...string) string {
	s.t.Helper()
	r := s.try(args)
	s.wantLine(r, status, "innards: ", phrases...)
	return r.Stdout
}

func (s shell) wantLine(r testkit.Result, status int, prefix string, phrases ...string) {
	s.t.Helper()
	if r.Status != status || strings.Count(r.Stderr, "\n") != 1 || !strings.HasPrefix(r.Stderr, prefix) {
		s.t.Fatalf("want status %d and one line, got status %d and:\n%s", status, r.Status, r.Stderr)
	}
	wantContains(s.t, r.Stderr, phrases...)
}

func wantContains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// typed is a file's CTF, with assertions.
type typed struct {
	*ctf.Binary
	t *testing.T
}

func (s shell) open(name string) typed {
	s.t.Helper()
	b, err := ctf.Open(s.Path(name))
	if err != nil {
		s.t.Fatal(err)
	}
	return typed{b, s.t}
}

// spell writes a type from left to right: "[2]*const char", "int:3", "func(int, ...) void".
func (b typed) spell(id ctype.ID) string {
	t := b.Types.Type(id)
	if t == nil {
		return "?"
	}
	return b.spellType(t)
}

func (b typed) spellType(t *ctype.Type) string {
	switch {
	case t.Kind == ctype.Pointer:
		return "*" + b.spell(t.Ref)
	case t.Kind == ctype.Array:
		return fmt.Sprintf("[%d]%s", t.Count, b.spell(t.Ref))
	case t.Kind.IsQualifier():
		return t.Kind.String() + " " + b.spell(t.Ref)
	case t.Kind.IsTagged():
		return strings.TrimSpace(t.Kind.String() + " " + t.Name)
	case t.Kind == ctype.Forward:
		return "forward " + t.Tag.String() + " " + t.Name
	case t.Kind == ctype.Integer && t.Hidden:
		return fmt.Sprintf("%s:%d", t.Name, t.Bits)
	case t.Kind == ctype.Function:
		var params []string
		for _, id := range t.Params {
			params = append(params, b.spell(id))
		}
		if t.Variadic {
			params = append(params, "...")
		}
		return "func(" + strings.Join(params, ", ") + ") " + b.spell(t.Ref)
	case t.Kind == ctype.Unknown:
		return "?"
	}
	return t.Name
}

func (b typed) spellSymbol(s ctf.Symbol) string {
	if s.Prototype != nil {
		return b.spellType(s.Prototype)
	}
	return b.spell(s.Type)
}

func (b typed) symbol(name string) ctf.Symbol {
	b.t.Helper()
	s, err := b.Symbol(name)
	if err != nil {
		b.t.Fatal(err)
	}
	return s
}

func (b typed) wantSymbols(want map[string]string) {
	b.t.Helper()
	for name, spelling := range want {
		if got := b.spellSymbol(b.symbol(name)); got != spelling {
			b.t.Errorf("%s is %s, want %s", name, got, spelling)
		}
	}
}

func (b typed) lookup(name string) ctype.ID {
	b.t.Helper()
	id, err := b.Types.Lookup(name)
	if err != nil {
		b.t.Fatal(err)
	}
	return id
}

// layout writes a struct or enum as "16: a@0 int; b@64 *char" or "4: A=1".
func (b typed) layout(id ctype.ID) string {
	t := b.Types.Type(b.Types.Resolve(id))
	if t == nil {
		return "?"
	}
	var items []string
	for _, m := range t.Members {
		items = append(items, fmt.Sprintf("%s@%d %s", m.Name, m.Offset, b.spell(m.Type)))
	}
	for _, e := range t.Enumerators {
		items = append(items, fmt.Sprintf("%s=%d", e.Name, e.Value))
	}
	return fmt.Sprintf("%d: %s", t.Size, strings.Join(items, "; "))
}

func (b typed) wantLayouts(want map[string]string) {
	b.t.Helper()
	for name, layout := range want {
		if got := b.layout(b.lookup(name)); got != layout {
			b.t.Errorf("%s is\n\t%s, want\n\t%s", name, got, layout)
		}
	}
}

// pointee returns what a struct's member points to.
func (b typed) pointee(id ctype.ID, member string) ctype.ID {
	b.t.Helper()
	m, err := b.Types.Member(id, member)
	if err != nil {
		b.t.Fatal(err)
	}
	return b.Types.Type(m.Type).Ref
}

// onAMD64 compiles for x86-64 on any host.
func onAMD64(t *testing.T, test func(s shell, cc string)) {
	t.Parallel()
	for name, cc := range map[string]string{"gcc": "x86_64-linux-gnu-gcc", "clang": "clang --target=x86_64-linux-gnu"} {
		t.Run(name, func(t *testing.T) { test(newShell(t), cc) })
	}
}

// withEach runs a test once for each set of flags or each command.
func withEach(t *testing.T, choices []string, test func(s shell, choice string)) {
	t.Parallel()
	for _, choice := range choices {
		t.Run(choice, func(t *testing.T) {
			s := newShell(t)
			for _, word := range strings.Fields(choice) {
				if linker, ok := strings.CutPrefix(word, "-fuse-ld="); ok {
					testkit.Tool(t, "ld."+linker)
				}
			}
			test(s, withLLD(t, choice))
		})
	}
}

// withLLD tells gcc where lld is, since Debian keeps it off the PATH under that name.
func withLLD(t *testing.T, command string) string {
	if !strings.Contains(command, "-fuse-ld=lld") {
		return command
	}
	path, err := filepath.EvalSymlinks(testkit.Tool(t, "ld.lld"))
	if err != nil {
		t.Fatal(err)
	}
	return command + " -B" + filepath.Dir(path)
}
