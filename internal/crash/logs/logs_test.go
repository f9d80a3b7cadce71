package logs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/textfile"
)

// program builds a file, and returns its path and a frame in it.
func program(t testing.TB) (path, frame string) {
	d := testkit.NewDir(t)
	d.Write("shop.c", "void _start(void) { for (;;) {} }\n")
	d.Do("gcc -g -nostdlib -static shop.c -o shop")
	m, err := codemap.Open(d.Path("shop"), codemap.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	return d.Path("shop"), fmt.Sprintf("#0  0x%016x in ?? ()", m.Symbols("_start")[0].Address)
}

func TestAnswersBeforeInputEnds(t *testing.T) {
	path, frame := program(t)
	in, feed := io.Pipe()
	drain, out := io.Pipe()
	done := make(chan error)
	go func() { done <- Filter(out, in, Options{Files: []string{path}}) }()
	if _, err := io.WriteString(feed, frame+"\r\nprompt>"); err != nil {
		t.Fatal(err)
	}
	got, _ := bufio.NewReader(drain).ReadString('>')
	if want := frame + "\r\n        _start at " + path + ".c:1\r\nprompt>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := errors.Join(feed.Close(), <-done); err != nil {
		t.Fatal(err)
	}
}

func TestUTF16IsCopiedAsUTF8(t *testing.T) {
	path, frame := program(t)
	log := "\xff\xfe" + strings.Join(strings.Split(frame+"\n", ""), "\x00") + "\x00"
	var out strings.Builder
	err := Filter(&out, strings.NewReader(log), Options{Files: []string{path}})
	if want := frame + "\n        _start at " + path + ".c:1\n"; out.String() != want || err != nil {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLongLineInConstantMemory(t *testing.T) {
	log := func() io.Reader {
		return io.MultiReader(io.LimitReader(endless('x'), 100<<20), strings.NewReader("\nend"))
	}
	got, want := crc32.NewIEEE(), crc32.NewIEEE()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := Filter(got, log(), Options{})
	runtime.ReadMemStats(&after)
	_, _ = io.Copy(want, log())
	if err != nil || got.Sum32() != want.Sum32() {
		t.Errorf("the copy differs: %v", err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8*longestLine {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestEndlessModulesAreBounded(t *testing.T) {
	var log strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&log, "/lib%d.so(+0x1234) [0x7f0000001234]\n", i/2)
	}
	warned := 0
	o := Options{Sysroot: t.TempDir(), Log: status.Log{OnMessage: func(string) { warned++ }}}
	if err := Filter(io.Discard, strings.NewReader(log.String()), o); err != nil || warned != mostWarnings+1 {
		t.Errorf("%d warnings, error %v", warned, err)
	}
}

func TestReadErrorKeepsTheCopy(t *testing.T) {
	var out bytes.Buffer
	err := Filter(&out, io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{Name: "log"})
	if out.String() != "a\nb" || err == nil || err.Error() != "log: unexpected EOF" {
		t.Errorf("got %q and %v", &out, err)
	}
}

func TestSysrootIsNeverLeft(t *testing.T) {
	d := testkit.NewDir(t)
	contents := strings.Repeat("x", smallestELF)
	outside, inside := d.Write("outside", contents), d.Write("root/usr/lib/a.so", contents)
	for link, target := range map[string]string{"lib": "/usr/lib", "up": "../..", "out": outside, "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(d.Path("root"), link)); err != nil {
			t.Skip(err)
		}
	}
	for logged, want := range map[string]string{
		"/lib/a.so": inside, "./lib/../lib/a.so": inside, "/up/usr/lib/a.so": inside,
		"../outside": "", "/up/outside": "", "/out": "", "/loop": "", "/usr": "",
	} {
		if got, err := locate(d.Path("root"), logged); got != want || (err == nil) != (want != "") {
			t.Errorf("%s is at %q (%v), want %q", logged, got, err, want)
		}
	}
}

func TestPathsEnding(t *testing.T) {
	for text, want := range map[string][]string{
		"Jan 1 host app[1]: ./app": {"./app"}, "<4>/bin/app": {"/bin/app"}, "msg=/bin/app": {"/bin/app"},
		"> /my files/app": {"/my files/app", "files/app"}, "app": {"app"},
	} {
		if got := pathsEnding(text); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// FuzzFilter checks that whole lines are only ever added, however the input is cut into reads.
func FuzzFilter(f *testing.F) {
	path, frame := program(f)
	o := Options{Files: []string{path}, Sysroot: f.TempDir()}
	f.Add([]byte(frame + "\r\n\x00\xff" + frame + "#012" + frame))
	for log := range samples {
		f.Add([]byte(log))
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		var whole, bytewise bytes.Buffer
		if err := errors.Join(Filter(&whole, bytes.NewReader(log), o), Filter(&bytewise, iotest.OneByteReader(bytes.NewReader(log)), o)); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(whole.Bytes(), bytewise.Bytes()) {
			t.Fatalf("%q in one read, but %q in many", &whole, &bytewise)
		}
		rest, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(log)))
		for line := range bytes.Lines(whole.Bytes()) {
			switch {
			case bytes.HasPrefix(rest, line):
				rest = rest[len(line):]
			case len(rest) > 0 && bytes.HasPrefix(line, rest) && len(bytes.Trim(line[len(rest):], "\r\n")) == 0:
				rest = nil // the last line had to be ended
			case !bytes.HasPrefix(line, []byte("        ")):
				t.Fatalf("%q is neither copied nor added", line)
			}
		}
		if len(rest) > 0 {
			t.Fatalf("lost %q", rest)
		}
	})
}
