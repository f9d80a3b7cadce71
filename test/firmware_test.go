package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// runFirmware builds examples/firmware, runs it on the emulated board, and returns the last stack usage that it prints.
func (s shell) runFirmware() (used int64) {
	s.t.Helper()
	testkit.Tool(s.t, "arm-none-eabi-gcc")
	testkit.Tool(s.t, "qemu-system-arm")
	if err := os.CopyFS(s.Root, os.DirFS("../examples/firmware")); err != nil {
		s.t.Fatal(err)
	}
	output := s.Do("timeout 60 make -B run")
	wantContains(s.t, output, "alarms 4")
	reports := strings.Split(output, "stack: used ")
	if _, err := fmt.Sscan(reports[len(reports)-1], &used); err != nil {
		s.t.Fatalf("no stack usage in:\n%s", output)
	}
	return used
}

func TestFirmwareStaysWithinItsBound(t *testing.T) {
	s := newShell(t)
	used := s.runFirmware()
	report := s.stackFigures("firmware.elf")
	bytes := map[string]int64{}
	for _, root := range report.Roots {
		bytes[root.Name] = root.Bytes
		if root.Verdict != "bound" {
			t.Errorf("%s is %s, want bound: %v %v", root.Name, root.Verdict, root.Assumptions, root.Unknowns)
		}
	}

	const exceptionFrame = 8*4 + 4
	nested := func(handler string) int64 { return exceptionFrame + bytes[handler] }
	faults := 2 * nested("Fault_Handler") // NMI and hard fault
	sum := bytes["Reset_Handler"] + nested("TIMER0_IRQHandler") + nested("GPIO0_IRQHandler") + faults
	if total := report.MainStack; total.Verdict != "assumed" || total.Bytes != sum || total.Bytes < used {
		t.Errorf("the main stack is %d, %s; want %d, assumed, and no less than the run's %d", total.Bytes, total.Verdict, sum, used)
	}

	// The script runs the worst handler's worst path on top of the largest command, and raises no fault.
	if ran := sum - faults; used <= bytes["TIMER0_IRQHandler"] || ran-used > used/5 {
		t.Errorf("the run used %d, which is far from the %d that it could reach", used, ran)
	}

	s.Write("no-priorities.toml", "")
	if total := s.stackFigures("--config no-priorities.toml firmware.elf").MainStack; total.Verdict != "assumed" || total.Bytes != sum {
		t.Errorf("with the priorities that the code sets, the main stack is %d, %s; want %d, assumed", total.Bytes, total.Verdict, sum)
	}
}

func TestFirmwareWithTooSmallAStackFailsItsBudget(t *testing.T) {
	s := newShell(t)
	used := s.runFirmware()
	s.Write("mps2.ld", strings.Replace(string(s.Read("mps2.ld")), ". += 1536;", fmt.Sprintf(". += %d;", used), 1))
	s.Do("make -B")
	if r := s.try("stack firmware.elf"); r.Status != 3 {
		t.Errorf("exit status %d, want 3:\n%s%s", r.Status, r.Stdout, r.Stderr)
	}
}
