//go:build linux

package test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/record"
)

// replayed returns the calls that replay prints, whatever it warns of.
func (s shell) replayed(arguments string) (all []nestedCall) {
	s.t.Helper()
	for lines := json.NewDecoder(strings.NewReader(s.try("trace replay --json " + arguments).Stdout)); lines.More(); {
		var call nestedCall
		if err := lines.Decode(&call); err != nil {
			s.t.Fatal(err)
		}
		all = append(all, call)
	}
	return all
}

// runningRecording is served.c under a recorder.
type runningRecording struct {
	t       *testing.T
	command *exec.Cmd
	input   io.WriteCloser
	answers *bufio.Reader
}

func startRecording(s shell, arguments string) *runningRecording {
	r := &runningRecording{t: s.t, command: exec.Command(innards, strings.Fields("trace record "+arguments)...)}
	r.command.Dir = s.Root
	r.input, _ = r.command.StdinPipe()
	output, _ := r.command.StdoutPipe()
	r.answers = bufio.NewReader(output)
	if err := r.command.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _, _ = r.input.Close(), r.command.Wait() })
	return r
}

func (r *runningRecording) serveTen() {
	_, _ = fmt.Fprintln(r.input)
	if _, err := r.answers.ReadString('\n'); err != nil {
		r.t.Fatal(err)
	}
}

func (r *runningRecording) end() {
	_ = r.input.Close()
	if err := r.command.Wait(); err != nil {
		r.t.Fatal(err)
	}
}

func TestTraceSnapshot(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("served.c -pthread")
	for flags, kept := range map[string]int{"": 10, "--ring 1M": 10, "--min-time 50ms": 1, "--min-time 50ms --ring 1M": 1} {
		r := startRecording(s.shell, flags+" -o all.trace -- ./prog")
		for round := 1; round <= 2; round++ {
			r.serveTen()
			s.innards("trace snapshot -o now.trace all.trace")
			s.innards("trace report now.trace") // which would warn of a trace that is not whole
			want := "main...{ serve...{ " + strings.Repeat("request ", round*kept) + "} }"
			if got := spellTrees(s.replayed("now.trace")); !slices.Equal(got, []string{want}) {
				t.Errorf("with %q, snapshot %d has %q", flags, round, got)
			}
		}
		s.says(2, "trace snapshot -o ./all.trace all.trace", "the recording itself")
		s.says(1, "trace snapshot -o served.c all.trace", "would overwrite")
		r.serveTen()
		r.end()
		want := "main{ serve{ " + strings.Repeat("request ", 3*kept) + "} }"
		if got := spellTrees(s.replayed("all.trace")); !slices.Equal(got, []string{want}) {
			t.Errorf("with %q, the whole trace has %q", flags, got)
		}
	}
	s.unchanged("now.trace", func() { s.says(1, "trace snapshot -o now.trace all.trace", "no recording") })
	s.says(2, "trace snapshot", "-o")
}

func TestTraceSnapshotOfATurningRing(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("served.c -pthread")
	for _, ring := range []string{"16K", "256K"} {
		r := startRecording(s.shell, "--ring "+ring+" -- ./prog busy")
		r.serveTen()
		for range 5 {
			s.innards("trace snapshot -o now.trace")
			busy := s.replayed("-f spin now.trace")
			if len(busy) < 400 || busy[0].Function != "spin" || busy[0].End != "open" {
				t.Fatalf("a ring of %s gives %d calls", ring, len(busy))
			}
			first := 2 + slices.IndexFunc(busy[2:], func(c nestedCall) bool { return c.Function == "pair" })
			for i, c := range busy[first : len(busy)-3] {
				if c.Depth != min(1+i%3, 2) || c.End != "return" || c.Inferred {
					t.Fatalf("in a ring of %s, call %d is %+v", ring, first+i, c)
				}
			}
		}
		r.end()
	}
}

// One folder of raw events is packed with a MinTime, and read whole with the same filter.
func TestTraceMinTimeKeepsTreesExact(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", isLinked: true})
	for _, source := range []string{"longjmp.c", "timer.c", "altstack.c", "swapcontext.c", "fiber.c", "fork.c", "die.c", "threads.c"} {
		s.build(source + " -pthread")
		command := exec.Command("./prog")
		if source == "die.c" {
			command.Args = append(command.Args, "kill")
		}
		command.Dir, command.Env = s.Root, []string{"INNARDS_TRACE=" + source + ".raw"}
		_ = command.Run()
		for _, minTime := range []uint64{100, 3000} {
			var packed bytes.Buffer
			if err := record.Pack(s.Path(source+".raw"), &packed, calls.Options{Filter: file.Filter{MinTime: minTime}}); err != nil {
				t.Fatal(err)
			}
			s.Write("slow.trace", packed.String())
			got, want := s.replayed("slow.trace"), s.replayed(fmt.Sprintf("--min-time %dns %s.raw", minTime, source))
			if !slices.Equal(got, want) || (minTime == 100 && len(got) == 0) {
				t.Errorf("%s has %d calls of %d ns or more, want %d", source, len(got), minTime, len(want))
			}
		}
	}
}

func TestTraceMinTimeIsKnownToReaders(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2"})
	s.build("served.c -pthread")
	for _, arguments := range []string{"--min-time 50ms -- ./prog busy", "-o whole.trace -- ./prog"} {
		r := startRecording(s.shell, arguments)
		r.serveTen()
		r.end()
	}
	if size := len(s.Read("innards.trace")); size > 20_000 {
		t.Errorf("the trace of a few slow calls has %d bytes", size)
	}
	const note = "recorded with --min-time 50ms"
	wantContains(t, s.innards("trace report"), note)
	wantContains(t, s.innards("trace report --callers request"), note)
	wantContains(t, s.innards("trace report --json"), `"recorded_with":"--min-time 50ms"`)
	wantContains(t, s.innards("trace report --diff whole.trace"), "with no filter and the new one with --min-time 50ms")
	s.says(0, "trace export --format folded", note)
	s.says(2, "trace record --min-time -1s -- ./prog", "negative")
}
