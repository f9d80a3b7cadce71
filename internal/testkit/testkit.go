// Package testkit runs compilers and peer tools for the tests. A test whose tool
// is missing is skipped and listed by `make test`, or fails if INNARDS_STRICT is set.
package testkit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// llvmSuffix is how Debian names the LLVM release that the tests are written against.
const llvmSuffix = "-22"

// Tool returns the path of a program. LLVM's are asked for by their plain names.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name + llvmSuffix, name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, name)
	return ""
}

// Missing ends a test that needs something that scripts/install-tools installs.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("INNARDS_STRICT") != "" {
		t.Fatalf("%s is missing (run scripts/install-tools)", what)
	}
	skip(t, what)
}

func skip(t testing.TB, what string) {
	t.Helper()
	if log, err := os.OpenFile(os.Getenv("INNARDS_SKIP_LOG"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		test, _, _ := strings.Cut(t.Name(), "/")
		_, _ = fmt.Fprintf(log, "%s: no %s\n", test, what)
		_ = log.Close()
	}
	t.Skipf("no %s", what)
}

// Samples returns the folder of CTF that other tools wrote, which is not part of the project.
func Samples(t testing.TB) string {
	t.Helper()
	folder := os.Getenv("INNARDS_SAMPLES")
	if folder == "" {
		skip(t, "INNARDS_SAMPLES folder")
	}
	return folder
}

// RealInput returns the files that match a pattern among the packages that
// scripts/fetch-inputs unpacks.
func RealInput(t testing.TB, pattern string) []string {
	t.Helper()
	folder := os.Getenv("INNARDS_INPUTS")
	if folder == "" {
		skip(t, "INNARDS_INPUTS folder (run make test-real)")
	}
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s in %s", pattern, folder)
	}
	return paths
}

// Sweep returns all the cases of a long sweep under "make test-real". Otherwise it returns every fourth,
// starting at a place that the turn chooses, so that sweeps of the same cases on several targets cover them all.
func Sweep[T any](cases []T, turn int) (chosen []T) {
	const every = 4
	if os.Getenv("INNARDS_INPUTS") != "" || len(cases) == 0 {
		return cases
	}
	for i := turn % min(every, len(cases)); i < len(cases); i += every {
		chosen = append(chosen, cases[i])
	}
	return chosen
}

// Dir is a scratch folder in which a test writes sources and runs tools.
type Dir struct {
	t    testing.TB
	Root string
	Env  []string // added to the environment of each command
}

// NewDir returns an empty Dir that is removed after the test.
func NewDir(t testing.TB) *Dir { return &Dir{t: t, Root: t.TempDir()} }

// Path returns the full path of a file in the folder.
func (d *Dir) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Root, name)
}

// Write creates a file, and the folders above it, and returns its path.
func (d *Dir) Write(name, contents string) string {
	d.t.Helper()
	path := d.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		d.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
		d.t.Fatal(err)
	}
	return path
}

// Read returns a file's contents.
func (d *Dir) Read(name string) []byte {
	d.t.Helper()
	data, err := os.ReadFile(d.Path(name))
	if err != nil {
		d.t.Fatal(err)
	}
	return data
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a command in the folder. A name without a slash is a Tool.
func (d *Dir) Try(name string, args ...string) Result {
	d.t.Helper()
	if !strings.Contains(name, "/") {
		name = Tool(d.t, name)
	}
	var stdout, stderr bytes.Buffer
	command := exec.Command(d.Path(name), args...)
	command.Dir, command.Stdout, command.Stderr = d.Root, &stdout, &stderr
	command.Env = append(append(os.Environ(), "DEBUGINFOD_URLS=", "LC_ALL=C", "PWD="+d.Root), d.Env...)
	if err := command.Run(); command.ProcessState == nil {
		d.t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Run is Try for a command that must succeed. It returns the standard output.
func (d *Dir) Run(name string, args ...string) string {
	d.t.Helper()
	r := d.Try(name, args...)
	if r.Status != 0 {
		d.t.Fatalf("%s %s: exit status %d\n%s%s", name, strings.Join(args, " "), r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Do is Run for a command line whose words are separated by spaces.
func (d *Dir) Do(line string) string {
	d.t.Helper()
	words := strings.Fields(line)
	return d.Run(words[0], words[1:]...)
}

// Duktape returns the folder with the source of a JavaScript engine: a real program in one C file.
func Duktape(t testing.TB) string {
	t.Helper()
	const folder = "/usr/share/duktape"
	if _, err := os.Stat(filepath.Join(folder, "duktape.c")); err != nil {
		Missing(t, "duktape-dev")
	}
	return folder
}
