package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// TestManualRuns plays each page as one shell session, beside a copy of examples/.
// CONTRIBUTING.md has the rules for writing a page.
func TestManualRuns(t *testing.T) {
	t.Parallel()
	cache := t.TempDir() // shared, so that the C runtime is compiled once
	for _, page := range readManual(t) {
		t.Run(page.path, func(t *testing.T) {
			s := newShell(t)
			steps := manualSteps(t, page)
			if len(steps) == 0 || t.Failed() {
				return
			}
			s.play(steps, cache)
			if t.Failed() {
				return
			}
			s.needManualToolchain()
			for i, step := range steps {
				output := s.stepOutput(i)
				if strings.Contains(output, "--wait had no effect") {
					t.Skip(output)
				}
				if step.isPrompt && !showsOutput(step.output, output) {
					t.Errorf("%s: $ %s\n--- the page shows\n%s\n--- but it prints\n%s", step.place, step.command, strings.Join(step.output, "\n"), output)
				}
			}
		})
	}
}

// manualStep is a shell command that a page asks for.
type manualStep struct {
	shownCommand
	place    string
	isPrompt bool // its output is shown
	mayFail  bool // its exit status is shown
}

func manualSteps(t *testing.T, page manualPage) []manualStep {
	leavesScratch := regexp.MustCompile(`\b(sudo|apt|apt-get|dpkg|go install|https?:)[ /]`)
	var steps []manualStep
	unused := ""
	for _, block := range page.blocks {
		add := func(command string) {
			steps = append(steps, manualStep{shownCommand: shownCommand{command: command}, place: block.place})
		}
		switch name := block.fileName(); {
		case block.notRun != "":
		case leavesScratch.MatchString(block.text()):
			t.Errorf("%s: this would reach outside the scratch folder, so it must be marked as not run", block.place)
		case block.language == "sh":
			add("set -e\n" + block.text() + "[ $? = 0 ]; set +e") // -e alone overlooks "false && true"
			unused = ""
		case block.language == "console" && block.prompts() != nil:
			for _, prompt := range block.prompts() {
				if prompt.command == "echo $?" && len(steps) > 0 {
					steps[len(steps)-1].mayFail = true
				}
				steps = append(steps, manualStep{shownCommand: prompt, place: block.place, isPrompt: true})
			}
			unused = ""
		case strings.Contains(name, "/"):
			wantExcerpt(t, block, readFromCheckout(t, name))
		case name != "":
			add(fmt.Sprintf("cat > %s <<'END OF BLOCK'\n%sEND OF BLOCK", name, block.text()))
			unused = block.place
		default:
			t.Errorf("%s: the block is not commands, names no file, and is not marked as not run", block.place)
		}
	}
	if unused != "" {
		t.Errorf("%s: no command follows that could use this file", unused)
	}
	return steps
}

// wantExcerpt checks that the lines of a block are in a file, in that order.
func wantExcerpt(t *testing.T, block manualBlock, file string) {
	for _, line := range block.lines[1:] {
		var found bool
		_, file, found = strings.Cut(file, strings.TrimSpace(line))
		if !found {
			t.Errorf("%s: %s does not have %q", block.place, block.fileName(), line)
			return
		}
	}
}

// play runs the steps up to the first that fails. The output of step N goes to N.out.
func (s shell) play(steps []manualStep, cache string) {
	var script strings.Builder
	script.WriteString("results=$PWD status=0\ncd src\n")
	for i, step := range steps {
		s.needToolsOf(step.command)
		fmt.Fprintf(&script, "echo %d > \"$results/reached\"\n(exit $status)\n{\n%s\n} > \"$results/%[1]d.out\" 2>&1\nstatus=$?\n", i, step.command)
		if !step.mayFail {
			script.WriteString("[ $status = 0 ] || exit $status\n")
		}
	}
	s.Write("page.sh", script.String())
	if err := os.CopyFS(s.Path("src/examples"), os.DirFS("../examples")); err != nil {
		s.t.Fatal(err)
	}
	// An empty environment keeps out the flags of the make that runs the tests.
	r := s.Try("env", "-i", "PATH="+filepath.Dir(innards)+":"+os.Getenv("PATH"), "HOME="+s.Root, "XDG_CACHE_HOME="+cache,
		"LC_ALL=C", "timeout", "600", "bash", "page.sh")
	if r.Status != 0 {
		i, _ := strconv.Atoi(strings.TrimSpace(string(s.Read("reached"))))
		s.t.Errorf("%s: exit status %d from\n%s\n--- which prints\n%s%s", steps[i].place, r.Status, steps[i].command, s.stepOutput(i), r.Stderr)
	}
}

// stepOutput returns what a step printed, as it would look on a terminal in /src.
func (s shell) stepOutput(step int) string {
	output, _ := os.ReadFile(s.Path(fmt.Sprintf("%d.out", step)))
	root, _ := filepath.EvalSymlinks(s.Root)
	killed := regexp.MustCompile(`(?m)^page\.sh: line \d+: +\d+ (Segmentation fault|Aborted).*$`)
	return strings.NewReplacer(root, "", "\r\n", "\n").Replace(killed.ReplaceAllString(string(output), "$1"))
}

// needToolsOf skips a page that uses a tool which is not installed.
func (s shell) needToolsOf(command string) {
	for _, tool := range []string{"clang-22", "cmake", "gdb", "gdb-multiarch", "gprbuild", "musl-gcc", "objcopy", "zstd"} {
		if strings.Contains(command, tool) {
			testkit.Tool(s.t, tool)
		}
	}
	if strings.Contains(command, "-fuse-ld=lld") {
		testkit.Tool(s.t, "ld.lld")
	}
	if strings.Contains(command, "examples/firmware") {
		testkit.Tool(s.t, "arm-none-eabi-gcc")
		testkit.Tool(s.t, "qemu-system-arm")
	}
}

// needManualToolchain skips the comparison where frames and inlining may differ from the manual's.
func (s shell) needManualToolchain() {
	if runtime.GOARCH != "amd64" || !strings.Contains(s.Do("cc --version"), "(Debian 12.") {
		testkit.Missing(s.t, "gcc 12 of Debian for x86-64, whose output the manual shows")
	}
}
