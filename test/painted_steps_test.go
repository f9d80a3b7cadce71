package test

import (
	"strings"

	"github.com/innards-dev/innards/internal/stack/stepcheck"
	"github.com/innards-dev/innards/internal/stack/steplog"
	"github.com/innards-dev/innards/internal/testkit"
)

// Paint shows only the deepest path that ran. A log of each instruction also shows a
// call that the graph lacks, or a frame that is too small, on any other path.

// checkSteps runs each case of prog once, and holds the graph against every instruction.
func (p painter) checkSteps() {
	p.t.Helper()
	p.compareSteps(p.logSteps(), "prog")
}

func (p painter) logSteps() *steplog.Observation {
	p.t.Helper()
	return p.logStepsUpTo(0)
}

func (p painter) logStepsUpTo(maxSteps int64) *steplog.Observation {
	p.t.Helper()
	emulator := strings.Fields(p.target.emulator)
	if emulator[0] == "env" {
		emulator[0] = "qemu-x86_64"
	}
	emulator[0] = testkit.Tool(p.t, emulator[0])
	var output strings.Builder
	steps, err := steplog.Observe(p.t.Context(), steplog.Run{
		Emulator: emulator, Program: p.Path("prog"), Arguments: []string{"unpainted"}, MaxSteps: maxSteps, Output: &output,
	})
	if err != nil {
		p.t.Fatalf("%v\n%s", err, output.String())
	}
	return steps
}

// compareSteps analyzes prog or a stripped copy.
func (p painter) compareSteps(steps *steplog.Observation, file string) stepcheck.Result {
	p.t.Helper()
	result, err := stepcheck.CheckFile(p.Path(file), steps)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, fault := range result.Faults {
		p.t.Errorf("%s: %s", file, fault)
	}
	if result.Functions == 0 {
		p.t.Errorf("%s: no function that ran could be checked", file)
	}
	return result
}
