package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// runFirmware builds examples/firmware, runs it on the emulated board, and returns the stack usage that it prints.
func (s shell) runFirmware() (used int64) {
	s.t.Helper()
	testkit.Tool(s.t, "arm-none-eabi-gcc")
	testkit.Tool(s.t, "qemu-system-arm")
	if err := os.CopyFS(s.Root, os.DirFS("../examples/firmware")); err != nil {
		s.t.Fatal(err)
	}
	output := s.Do("timeout 60 make -B run")
	wantContains(s.t, output, "alarms 4")
	_, report, _ := strings.Cut(output, "stack: used ")
	if _, err := fmt.Sscan(report, &used); err != nil {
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
	// The script interrupts a command with a handler, so no root's figure is enough by itself.
	if used <= bytes["Reset_Handler"] {
		t.Errorf("the run used %d, which shows no interrupt on top of %d", used, bytes["Reset_Handler"])
	}

	const exceptionFrame = 8*4 + 4
	timers := []int64{bytes["TIMER0_IRQHandler"], bytes["TIMER1_IRQHandler"]}
	sum := bytes["Reset_Handler"] + 2*bytes["Fault_Handler"] + bytes["GPIO0_IRQHandler"] + max(timers[0], timers[1]) + 4*exceptionFrame
	if total := report.MainStack; total.Verdict != "assumed" || total.Bytes != sum || total.Bytes < used {
		t.Errorf("the main stack is %d, %s; want %d, assumed, and no less than the run's %d", total.Bytes, total.Verdict, sum, used)
	}

	s.Write("no-priorities.toml", "")
	sum += min(timers[0], timers[1]) + exceptionFrame
	if total := s.stackFigures("--config no-priorities.toml firmware.elf").MainStack; total.Verdict != "bound" || total.Bytes != sum {
		t.Errorf("with every handler nested, the main stack is %d, %s; want %d, bound", total.Bytes, total.Verdict, sum)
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
