package test

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/innards-dev/innards/internal/testkit"
)

const inliningSource = `int factor = 3;
static inline __attribute__((always_inline)) int inner(int n) {
	int sum = 0;
	for (int i = 0; i < n; i++) sum += factor * i;
	return sum;
}
int outer(int n) { return inner(n) + 1; }
static int add_one(int n) { return n + 1; }
int main(void) { return outer(2) + add_one(3); }
`

// newAddr2line builds prog, and links innards under GNU's name as ./addr2line.
func newAddr2line(s shell, command string) shell {
	s.Write("prog.c", inliningSource)
	s.Do(command + " -o prog prog.c")
	s.innards("links .")
	return s
}

// functionBytes lists every address in the named functions of prog.
func (s shell) functionBytes(names ...string) string {
	s.t.Helper()
	f, err := elf.Open(s.Path("prog"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	var b strings.Builder
	for _, name := range names {
		for _, symbol := range symbols {
			if f.Machine == elf.EM_ARM {
				symbol.Value &^= 1
			}
			for i := uint64(0); symbol.Name == name && i < symbol.Size; i++ {
				fmt.Fprintf(&b, "%#x\n", symbol.Value+i)
			}
		}
	}
	if b.Len() == 0 {
		s.t.Fatalf("prog has none of %v", names)
	}
	return b.String()
}

func (s shell) feed(program, args, input string) testkit.Result {
	s.t.Helper()
	s.Write("input", input)
	return s.Try("sh", append([]string{"-c", `"$0" "$@" <input`, program}, strings.Fields(args)...)...)
}

// wantGNU holds ./addr2line against a GNU one, and returns their common output.
func (s shell) wantGNU(gnu, args, input string) string {
	s.t.Helper()
	ours, theirs := s.feed("./addr2line", args, input), s.feed(testkit.Tool(s.t, gnu), args, input)
	if ours.Stdout != theirs.Stdout || ours.Status != theirs.Status || (ours.Stderr == "") != (theirs.Stderr == "") {
		s.t.Errorf("addr2line %s gave\n%+v\nbut GNU's\n%+v", args, ours, theirs)
	}
	return ours.Stdout
}

func TestAddr2lineMatchesGNU(t *testing.T) {
	withEach(t, []string{
		"gcc -g", "gcc -gdwarf-4 -no-pie", "gcc", "gcc -g -c", "clang -gdwarf-4",
		"arm-none-eabi-gcc -g -mthumb -nostdlib -e main", "powerpc-linux-gnu-gcc -g -nostdlib -e main",
	}, func(s shell, cc string) {
		newAddr2line(s, cc)
		prefix, _, isGCC := strings.Cut(cc, "gcc")
		if !isGCC {
			prefix = ""
		}
		input := s.functionBytes("outer", "add_one", "main") + "0x7fffff00\nffffffffffffffff\n"
		for _, flags := range []string{"", "-a", "-f", "-i", "-p", "-ap", "-afi", "-fip", "-afipsC", "-is"} {
			s.wantGNU(prefix+"addr2line", flags+" -e prog", input)
		}
	})
}

func TestAddr2lineInput(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	address, _, _ := strings.Cut(s.functionBytes("outer"), "\n")
	lines := []string{
		address, address[2:], strings.ToUpper(address), "  " + address + " \t", address + "\r", address + "zz", address + " more",
		"outer", "outer+0x20", "outer+32", "outer+040", "outer + 32", "outer+", "outer 3", "add_one+4",
		",", "", "junk", "error: no", "nosuch+4", "0x", "-1", "face", "fffffffffffffffff", address,
	}
	wantContains(t, s.wantGNU("addr2line", "-afip -e prog", strings.Join(lines, "\n")), "inner at", "add_one at", "?? ??:0")

	want := s.innards("addr2line -f -e prog " + address + " add_one+0")
	for _, input := range []string{"\ufeff" + address + "\r\nadd_one\r\n", address + strings.Repeat(" ", 3<<20) + "\nadd_one"} {
		if got := s.feed(innards, "addr2line -f -e prog", input); got.Stdout != want {
			t.Errorf("%.40q gave %+v, want\n%s", input, got, want)
		}
	}
}

func TestAddr2lineCommandLine(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	s.Write("a.out", string(s.Read("prog")))
	s.Write("flags", "-f @more\n")
	s.Write("more", "'--exe=prog' main\r\n")
	s.Write("loop", "@loop")
	for _, args := range []string{
		"main", "main -Cfe prog outer", "-eprog --addresses --functions --inlines --pretty-print --basenames main",
		"--addr --func --pretty --base --dem --ex prog main", "-r -R --no-recurse-limit -- main", "-a @flags", "@absent",
		"--demangle=gnat -f main", "--section=.text -af 1000000", "-j .comment 0",
		"-e absent 0", "-e prog.c 0", "-e . 0", "-j .absent 0", "--demangle=cobol", "-x", "-e", "--absent", "@loop",
	} {
		s.wantGNU("addr2line", args, "")
	}
	if err := os.Symlink(innards, s.Path("arm-none-eabi-addr2line")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"./addr2line", "./arm-none-eabi-addr2line", innards + " addr2line"} {
		wantContains(t, s.Do(name+" -b elf32-little --jobs 1 @flags"), "main\n", "prog.c:9")
		wantContains(t, s.Do(name+" -h"), "--section NAME", "Examples:")
		wantContains(t, s.Do(name+" -v"), "innards")
	}
	s.says(1, "addr2line -e absent 0", "absent: no such file")
	s.says(1, "addr2line -j .absent 0", "a.out: cannot find section .absent")
	s.says(2, "addr2line -x", "innards addr2line --help")
	s.says(2, "addr2line --demangle=cobol", `"cobol"`)
}

func TestAddr2lineSections(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g -c -ffunction-sections")
	for _, name := range []string{"outer", "add_one", "main"} {
		wantContains(t, s.wantGNU("addr2line", "-afi -e prog -j .text."+name, s.functionBytes(name)+"1000\n"), name)
	}
	wantContains(t, s.wantGNU("addr2line", "-afi -e prog 8 1000", ""), "outer")
	// Here GNU looks in the first section, and takes junk for address 0.
	const want = "0x0000000000000004: main at prog.c:9\n0x0000000000000100: ?? ??:0\n0x0000000000000000: ?? ??:0\n"
	if got := s.innards("addr2line -afps -e prog main+4 outer+0x100 ,"); got != want {
		t.Errorf("got\n%s", got)
	}
	s.Do("gcc -g -nostdlib -e main -o linked prog")
	wantContains(t, s.wantGNU("addr2line", "-afi -e linked -j .text 0 20 1000", ""), "outer")
}

func TestAddr2lineNames(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", "namespace shop { int pay(int a, char b) { return a + b; } }\nint main() { return shop::pay(1, 2); }")
	s.Write("b.c", "static int twin(void) { return 1; } int b(void) { return twin(); }")
	s.Write("c.c", "static int twin(int n) { return n * n * n * n + n / 7; } int c(void) { return twin(2); }")
	s.Do("gcc -g -o prog a.cc b.c c.c")
	s.innards("links .")
	wantContains(t, s.wantGNU("addr2line", "-fC -e prog", s.functionBytes("_ZN4shop3payEic")), "shop::pay(int, char)\n")
	wantContains(t, s.Run(innards, "addr2line", "-f", "-e", "prog", "shop::pay(int, char)+4"), "_ZN4shop3payEic\n")
	s.says(0, "addr2line -e prog twin+1 twin+2", "several symbols are named twin")
	wantContains(t, s.innards("addr2line -s -e prog twin+1/0x14 twin+1/0x100"), "b.c:1\nc.c:1\n")
}

func TestAddr2lineJSON(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	out := s.feed(innards, "addr2line --json -s -e prog", s.functionBytes("outer")+"1\n").Stdout
	wantContains(t, out, `{"schema":1,"address":"0x1","frames":[]}`+"\n",
		`"frames":[{"function":"inner","file":"prog.c","line":3,"column":6,"inlined":true},`+
			`{"function":"outer","file":"prog.c","line":7,"column":27,"inlined":false}]}`+"\n")
	for line := range strings.Lines(out) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %s", line)
		}
	}
}

// TestAddr2lineConversation talks as perf does: an address and a comma, then a
// wait for the comma's answer.
func TestAddr2lineConversation(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	command := exec.Command(s.Path("addr2line"), "-e", s.Path("prog"), "-afis")
	in, _ := command.StdinPipe()
	pipe, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	out := bufio.NewReader(pipe)
	// The last line of each turn is only completed by the next.
	for _, turn := range [][2]string{{"main\n,\nou", "main\nprog.c:9\n"}, {"ter\r\n,\r", "outer\nprog.c:7\n"}, {"\nmain\n,\n", "main\n"}} {
		_, _ = io.WriteString(in, turn[0])
		var answer string
		for !strings.HasSuffix(answer, "0\n??\n??:0\n") {
			line, err := out.ReadString('\n')
			answer += line
			if err != nil {
				t.Fatalf("%q was answered with %q: %v", turn[0], answer, err)
			}
		}
		wantContains(t, answer, turn[1])
	}
	_ = in.Close()
	if rest, _ := io.ReadAll(out); command.Wait() != nil || len(rest) > 0 {
		t.Errorf("it ended with %v and %q", command.ProcessState, rest)
	}
}

func TestAddr2lineInBulk(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	input := s.functionBytes("outer", "main") + "junk\n"
	const times = 300
	want := strings.Repeat(s.feed("./addr2line", "-afis -e prog", input).Stdout, times)
	for _, jobs := range []string{"1", "7"} {
		if got := s.feed("./addr2line", "-afis -e prog --jobs "+jobs, strings.Repeat(input, times)); got.Stdout != want || want == "" {
			t.Errorf("--jobs %s gave %d bytes, want %d\n%s", jobs, len(got.Stdout), len(want), got.Stderr)
		}
	}
	if r := s.Try("sh", "-c", "./addr2line -afi -e prog <input | head -1"); r.Stderr != "" {
		t.Errorf("a closed pipe drew %s", r.Stderr)
	}
}

func TestAddr2lineOutlivesDamage(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g")
	s.Write("other.c", "int other(void) { return 1; }")
	s.Do("gcc -g -o prog prog.c other.c")
	data := s.Read("prog")
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	copy(data[f.Section(".debug_line").Offset+4:], "\x77\x77") // the first table's version
	s.Write("prog", string(data))
	wantContains(t, s.says(0, "addr2line -fps -e prog main outer main+4 other", "warning: prog: ", ".debug_line"),
		"outer at", "other at other.c:1\n")
}

func TestAddr2lineFindsDebugFiles(t *testing.T) {
	s := newAddr2line(newShell(t), "gcc -g -Wl,--build-id=0xabcdef")
	args := "-fs -e prog " + strings.Fields(s.functionBytes("main"))[0]
	s.Write("debug/.build-id/ab/cdef.debug", string(s.Read("prog")))
	s.Write("served/buildid/abcdef/debuginfo", string(s.Read("prog")))
	s.Do("strip prog")
	wantContains(t, s.wantGNU("addr2line", args, ""), "??\n??:0\n")
	wantContains(t, s.innards("addr2line --debug-dir debug "+args), "main\nprog.c:9\n")

	server := httptest.NewServer(http.FileServer(http.Dir(s.Path("served"))))
	defer server.Close()
	s.Env = []string{"DEBUGINFOD_URLS=" + server.URL, "DEBUGINFOD_CACHE_PATH=" + s.Path("cache"), "DEBUGINFOD_MAXSIZE=10"}
	wantContains(t, s.says(0, "addr2line "+args, "warning: prog: ", "DEBUGINFOD_MAXSIZE"), "??\n")
	s.Env = s.Env[:2]
	wantContains(t, s.innards("addr2line "+args), "main\nprog.c:9\n")
}

func TestAddr2lineNamesTheLastEntryOfAUnit(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `volatile int v;
		static inline __attribute__((always_inline)) void last(void) { v = 1; }
		int main(void) { last(); return 0; }`)
	s.Do("gcc -g -O2 a.c -o prog")
	if got := s.innards("addr2line -f -i -e prog main"); !strings.HasPrefix(got, "last\n") {
		t.Errorf("the inlined function is not named last:\n%s", got)
	}
}
