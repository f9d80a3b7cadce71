package test

import (
	"fmt"
	"strings"
	"testing"
)

// TestFloatsOfBoards reads a float in a register that a call may change, and one in a register that it preserves, beneath a handler.
func TestFloatsOfBoards(t *testing.T) {
	t.Parallel()
	const (
		passed, kept = "passed = 35", "kept = 45"
		lacking      = "passed = <not in the dump: register "
		all, general = "--log all.txt --memory RAM=ram.bin", "--log registers.txt --memory RAM=ram.bin"
		control      = " --memory 0xe000ef34=fpu.bin"
	)
	for _, c := range []struct {
		cpu, flags string
		want       map[string][]string
	}{
		{"m4", "", map[string][]string{
			all + control: {passed, kept}, "core" + control: {passed, kept}, all: {lacking, kept}, general + control: {lacking, "kept = <not in the dump"},
		}},
		{"m4", "-DUSES_FPU", map[string][]string{all + control: {passed, kept, "own = 70"}, general + control: {passed, kept}}},
		{"rv32", "-march=rv32imafc_zicsr -mabi=ilp32f -O2 -DUSES_FPU", map[string][]string{all: {passed, kept, "own = 70"}, general: {passed, "own = <not in the dump"}}},
	} {
		t.Run(c.cpu+c.flags, func(t *testing.T) {
			s, b := newShell(t), faultBoardOf(c.cpu)
			s.runBoard(b, "healthy.c", "-g "+c.flags, "parked")
			for inputs, want := range c.want {
				inputs = strings.Replace(inputs, "RAM", fmt.Sprintf("%#x", b.ram), 1)
				wantContains(t, inputs+"\n"+s.try("backtrace -e fw.elf --args --locals "+inputs).Stdout, want...)
			}
		})
	}
}

func TestLaunchByMretIsNoTrap(t *testing.T) {
	s := newShell(t)
	s.runBoard(faultBoardOf("rv32"), "healthy.c", "-g -march=rv32imafc_zicsr -mabi=ilp32f", "launching")
	for _, mcause := range []int{0, 2, 5} {
		s.Write("stale.txt", fmt.Sprintf("%smepc 0x80000000 0\nmcause %#x 0\nmtval 0x0 0\n", s.Read("general.txt"), mcause))
		report, stack := s.fault("--log stale.txt --memory 0x80010000=ram.bin")
		if strings.Contains(stack, "<") || (report.Cause.Kind != "" && (mcause == 0 || report.Cause.InferredFrom == "")) {
			t.Errorf("with mcause %d, got %s, %+v", mcause, stack, report.Cause)
		}
	}
}

func TestFrameThatPSPHasYetToName(t *testing.T) {
	s := newShell(t)
	s.runBoard(faultBoardOf("m4"), "healthy.c", "-g -DLAUNCHES", "launching")
	registers, _, _ := strings.Cut(string(s.Read("registers.txt")), "psp ")
	s.Write("early.txt", registers+"psp 0x0\n")
	if _, stack := s.fault("--log early.txt --memory 0x20000000=ram.bin"); !strings.HasPrefix(stack, "launch <11> job") {
		t.Errorf("got %s", stack)
	}
}

// TestNoFrameInFlash points PSP at the vector table, and at blank RAM.
func TestNoFrameInFlash(t *testing.T) {
	s := newShell(t)
	s.runToFault(faultBoardOf("m3"), "-g -DON_PSP")
	registers, _, _ := strings.Cut(string(s.Read("registers.txt")), "psp ")
	for _, psp := range []string{"0x0", "0x4", "0x20000880"} {
		s.Write("wild.txt", registers+"psp "+psp+"\n")
		if report, stack := s.fault("--log wild.txt --memory 0x20000000=ram.bin"); stack != "parked" || !strings.Contains(report.Threads[0].Stopped, "no exception's frame") {
			t.Errorf("with PSP at %s, got %s (%s)", psp, stack, report.Threads[0].Stopped)
		}
	}
}
