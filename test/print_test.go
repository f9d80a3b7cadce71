package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// printed is the program in testdata/print, as a core or a live process.
type printed struct {
	shell
	target []string // the arguments that name it
	said   string   // what it printed
}

func (s shell) buildPrinted(cc string) {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/print")); err != nil {
		s.t.Fatal(err)
	}
	s.Do(cc + " -shared -fPIC -o libshown.so library.c")
	s.Do(cc + " -o values values.c other.c -L. -lshown -Wl,-rpath," + s.Root)
}

func (s shell) startPrinted() printed {
	command := exec.Command(s.Path("values"))
	_, _ = command.StdinPipe() // it waits on this
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	p := printed{shell: s, target: []string{"-p", strconv.Itoa(command.Process.Pid)}}
	for lines := bufio.NewScanner(output); lines.Scan() && lines.Text() != ""; {
		p.said += lines.Text() + "\n"
	}
	return p
}

func (p printed) tryPrint(args ...string) testkit.Result {
	return p.Try(innards, slices.Concat([]string{"print"}, p.target, args)...)
}

func (p printed) print(args ...string) string {
	p.t.Helper()
	r := p.tryPrint(args...)
	if r.Status != 0 {
		p.t.Fatalf("exit status %d\n%s", r.Status, r.Stderr)
	}
	return r.Stdout
}

func (p printed) refuses(expression string, phrases ...string) {
	p.t.Helper()
	p.wantLine(p.tryPrint(expression), 1, "innards: "+expression+": ", phrases...)
}

// unwrapped joins the lines of each value, and drops what the program cannot know.
func unwrapped(text string) string {
	for _, rule := range [][2]string{{`,\n *}`, "}"}, {`{\n +`, "{"}, {`\n +`, " "}, {` /\* .* \*/`, ""}, {`(unreadable memory at \w+):[^>]*`, "$1"}} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return text
}

// agreesWithProgram asks for every expression that the program printed, but those with the given starts.
func (p printed) agreesWithProgram(except ...string) {
	p.t.Helper()
	var expressions, want []string
	for line := range strings.Lines(p.said) {
		if expression, _, ok := strings.Cut(line, " = "); ok && !slices.Contains(except, expression) {
			expressions, want = append(expressions, expression), append(want, line)
		}
	}
	got := slices.Collect(strings.Lines(unwrapped(p.print(expressions...))))
	if len(want) < 50 || len(got) != len(want) {
		p.t.Fatalf("got %d values for %d expressions", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			p.t.Errorf("got  %swant %s", got[i], want[i])
		}
	}
}

// longDoublesReadBack has the C library parse the digits that were printed.
func (p printed) longDoublesReadBack(runner string) {
	p.t.Helper()
	text := unwrapped(p.print("longs"))
	wantContains(p.t, text, ", -0.1, ")
	p.Do(runner + " " + strings.NewReplacer("longs = {", "", ",", "", "}", "").Replace(text))
}

func TestPrintAgreesWithProgram(t *testing.T) {
	withEach(t, []string{"gcc -g -O2", "clang -gdwarf-4 -O1 -fno-pic -no-pie -Wno-unused-command-line-argument"}, func(s shell, cc string) {
		s.buildPrinted(cc)
		p := s.startPrinted()
		p.agreesWithProgram()
		p.longDoublesReadBack(s.Path("values"))
		if strings.HasPrefix(cc, "clang") {
			wantContains(s.t, p.print("show_numbers:calls"), "= 41\n")
		}
	})
}

func TestPrintAfterEmbedAndStrip(t *testing.T) {
	s := newShell(t)
	s.buildPrinted("gcc -g -O2")
	s.Do("objcopy --only-keep-debug values kept")
	s.innards("embed --strip values")
	s.innards("embed --strip libshown.so")
	s.startPrinted().agreesWithProgram()

	s.Do("mv values embedded")
	s.Do("strip -o values embedded")
	p := s.startPrinted()
	p.refuses("head", "symbol table of values", "stripped", "-e")
	wantContains(t, p.print("settings.retries"), "= 6\n") // in .dynsym, and typed by its library
	cast := regexp.MustCompile(`\(\(const node_t \*\)\w+\)->id`).FindString(p.said)
	function := regexp.MustCompile(`callback = (\w+)`).FindStringSubmatch(p.said)[1]
	wantContains(t, p.print(cast, "(void *)"+function), "->id = 3\n", " <twice>\n")
	p.target = append(p.target, "-e", "embedded")
	p.agreesWithProgram()

	s.Do("mv values stripped")
	s.Do("objcopy --add-gnu-debuglink kept stripped values")
	s.startPrinted().agreesWithProgram()
}

func TestPrintFromGNUCTF(t *testing.T) {
	s := newShell(t)
	s.buildPrinted("gcc -gctf -O1 -Wl,--ctf-variables")
	// It knows variables by name alone, and has none from inside functions.
	p := s.startPrinted()
	p.agreesWithProgram("calls", "values.c:count", "other.c:count")
	p.refuses("other.c:count", "type is not known", "*(short *)&other.c:count")
	wantContains(t, p.print("*(short *)&other.c:count"), "= 22\n")
}

func TestPrintCoreAgreesWithGDB(t *testing.T) {
	withEach(t, []string{"gcc -g -O2", "clang -g"}, func(s shell, cc string) {
		s.buildPrinted(cc)
		expressions := []string{"grid", "runs", "bits", "huge", "all_ones", "colour", "letter", "*heap", "*heap->next", "*ledger", "*packet->data@3", "*counting@30"}
		args := []string{"-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debug-file-directory", "-ex", "run >said </dev/null", "-ex", "gcore dump"}
		for _, e := range expressions {
			args = append(args, "-ex", `echo \n`+e+` =\040`, "-ex", "output "+e)
		}
		s.Env = append(s.Env, "DEBUGINFOD_URLS=")
		gdb := s.Run("gdb", append(args, "-ex", `echo \n`, "values")...)
		p := printed{s, []string{"dump"}, string(s.Read("said"))}
		p.agreesWithProgram()
		wantContains(s.t, gdb, unwrapped(p.print(expressions...)))

		s.Do("mkdir -p root" + s.Root)
		s.Do("mv values libshown.so root" + s.Root)
		p.refuses("head", "values: not found", "--sysroot")
		wantContains(s.t, p.print("--sysroot", "root", "session->id"), "= 8\n")
		wantContains(s.t, p.print("-e", "root"+s.Path("values"), "head.id"), "= 1\n")
	})
}

func TestPrintAArch64Core(t *testing.T) {
	const sysroot = "/usr/aarch64-linux-gnu"
	s := newShell(t)
	s.buildPrinted("aarch64-linux-gnu-gcc -g -O2 -fno-pie -no-pie")
	qemu := testkit.Tool(t, "qemu-aarch64") + " -L " + sysroot + " -s 256K ./values"
	// With a folder in its way, the kernel does not dump qemu itself as well.
	r := s.Try("sh", "-c", "mkdir core; ulimit -c 20000 && exec "+qemu)
	cores, _ := filepath.Glob(s.Path("qemu_values_*.core"))
	if len(cores) != 1 {
		t.Skipf("qemu wrote no core: %s", r.Stderr)
	}
	p := printed{s, []string{cores[0], "-e", "values", "-e", "libshown.so"}, r.Stdout}
	p.agreesWithProgram()
	p.longDoublesReadBack(qemu)
}

func TestPrintLimitsAndRefusals(t *testing.T) {
	s := newShell(t)
	s.buildPrinted("gcc -g")
	p := s.startPrinted()
	for expression, phrases := range map[string][]string{
		"count":             {"ambiguous", "values:values.c:count (at 0x", "values:other.c:count (at 0x"},
		"library.c:count":   {"no variable or function is called library.c:count", "did you mean values:"},
		"nowhere":           {"no variable or function is called nowhere"},
		"(struct twin *)16": {"struct twin is ambiguous"},
		"(struct nil *)16":  {"no module with types defines struct nil"},
		"*null_node":        {"unreadable memory at 0x0"},
		"null_node->next":   {"unreadable memory at 0x8"},
		"heap.id":           {"is a pointer (use ->id)"},
		"head->id":          {"node_t is not a pointer"},
		"head.size":         {"node_t has no member size"},
		"grid[2]":           {"index 2 is outside int [2][3]"},
		"grid[tenth]":       {"must be an integer"},
		"&bits.low":         {"has no address"},
		"*(void *)heap":     {"cast it"},
		"(int)tenth":        {"cannot cast float to int"},
	} {
		p.refuses(expression, phrases...)
	}
	wantContains(t, p.print("--length", "3", "counting", "runs"), "{0, 1, 2, ... <297 more beyond --length>}", "{1, 2, 2, ... <997 more")
	wantContains(t, p.print("--depth", "1", "tagged"), "{kind = 9, union {... <deeper than --depth>}}")
	wantContains(t, p.print("sessions_opened", "calls"), "1 /* libshown.so:library.c:sessions_opened */\n", "41 /* values:values.c:calls.")
	s.wantLine(p.tryPrint("head..id"), 2, "innards: ", "column 6: expected a member's name")
	s.wantLine(p.tryPrint(), 2, "innards: ", "missing EXPR")

	r := p.tryPrint("--json", "nowhere", "head", "rights")
	var report struct{ Results []struct{ Error, Value any } }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 1 || len(report.Results) != 3 || report.Results[0].Error == nil {
		t.Fatalf("exit status %d, %v:\n%s", r.Status, err, r.Stdout)
	}
	wantContains(t, r.Stdout, `{"schema":1,`, `{"name":"next","type":"struct node *","kind":"pointer","address":"0x`, `"label":"tail"}`, `"value":"5","label":"READ | RUN"`)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%s/status", p.target[1]))
	if err != nil || !regexp.MustCompile(`(?s)State:\s[RS] .*TracerPid:\s0\n`).Match(status) {
		t.Errorf("the process was not let go: %v\n%s", err, status)
	}
}
