package stepcheck

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/steplog"
	"github.com/innards-dev/innards/internal/testkit"
)

func observe(t *testing.T, build string, emulator []string) (program string, run *steplog.Observation) {
	d := testkit.NewDir(t)
	if err := os.CopyFS(d.Root, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	d.Do(build + " -O2 -nostdlib -o prog work.c")
	testkit.Tool(t, emulator[0])
	run, err := steplog.Observe(t.Context(), steplog.Run{Emulator: emulator, Program: d.Path("prog"), MaxSteps: 100_000})
	if err != nil {
		t.Fatal(err)
	}
	if run.IsCut || run.Lost > 0 {
		t.Fatalf("cut: %v; track lost %d times", run.IsCut, run.Lost)
	}
	return d.Path("prog"), run
}

// editable is a graph that a test spoils.
type editable struct{ *graph.Graph }

func (g editable) id(name string) graph.ID {
	return graph.ID(slices.IndexFunc(g.Functions, func(f graph.Function) bool { return f.Name == name }))
}

func (g editable) function(name string) *graph.Function { return &g.Functions[g.id(name)] }

func (g editable) dropCall(from, to string) {
	f := g.function(from)
	f.Calls = slices.DeleteFunc(f.Calls, func(call graph.Call) bool { return call.To == g.id(to) })
}

func (g editable) dropTarget(name string) {
	for i, set := range g.Sets {
		g.Sets[i] = slices.DeleteFunc(set, func(id graph.ID) bool { return id == g.id(name) })
	}
}

// wantEachFaultFound spoils the graph of work.c in each way that the check should see, and in two that it should excuse.
func wantEachFaultFound(t *testing.T, program string, run *steplog.Observation) {
	for name, test := range map[string]struct {
		spoil func(g editable)
		want  string // how the one fault begins
	}{
		"nothing":          {func(editable) {}, ""},
		"a call":           {func(g editable) { g.dropCall("work", "direct") }, "missing edge: work"},
		"a tail call":      {func(g editable) { g.dropCall("passes_on", "last") }, "missing edge: passes_on"},
		"a target":         {func(g editable) { g.dropTarget("second") }, "missing edge: work"},
		"a call's depth":   {func(g editable) { g.function("work").Calls[0].Depth-- }, "call too shallow: work"},
		"a caller's frame": {func(g editable) { g.function("work").Frame-- }, "frame too small: work"},
		"a callee's frame": {func(g editable) { g.function("last").Frame = 64 }, "frame too small: last"},
		"a gap in a frame": {func(g editable) {
			f := g.function("last")
			f.Frame, f.Reasons = 0, []graph.Reason{{Kind: graph.DynamicFrame}}
		}, ""},
		"a gap at a site": {func(g editable) {
			sites := g.function("work").Sites
			for i := range sites {
				sites[i].Rule, sites[i].Targets = graph.Unresolved, 0
			}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, err := stack.Load(stack.Inputs{Paths: []string{program}})
			if err != nil {
				t.Fatal(err)
			}
			defer loaded.Close()
			test.spoil(editable{loaded.Graph})
			faults := Check(loaded.Graph, run).Faults
			if test.want == "" && len(faults) > 0 {
				t.Errorf("want no fault, got %q", faults)
			}
			if test.want != "" && (len(faults) != 1 || !strings.HasPrefix(faults[0], test.want)) {
				t.Errorf("want %q, got %q", test.want, faults)
			}
		})
	}
}

func TestUserMode(t *testing.T) {
	for emulator, compiler := range map[string]string{
		"qemu-x86_64":  "x86_64-linux-gnu-gcc -pie",
		"qemu-aarch64": "aarch64-linux-gnu-gcc -static",
		"qemu-arm":     "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3",
		"qemu-riscv32": "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -mno-relax",
	} {
		t.Run(emulator, func(t *testing.T) {
			program, run := observe(t, compiler+" user.c", []string{emulator})
			wantEachFaultFound(t, program, run)
		})
	}
}

func TestTasksOfACortexM(t *testing.T) {
	const build = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 board.c -Wl,-e,reset,--section-start=.vectors=0"
	program, run := observe(t, build, steplog.Board("mps2-an385"))
	var started []string
	for _, a := range run.Activations {
		if a.Way == steplog.Started {
			started = append(started, run.Names[a.Entry]...)
		}
	}
	if run.Exceptions != 300 || !slices.Equal(started, []string{"reset", "tick", "task"}) {
		t.Errorf("%d exceptions, and these were started: %v", run.Exceptions, started)
	}
	wantEachFaultFound(t, program, run)
}
