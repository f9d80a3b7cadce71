package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// stationAt builds examples/tasks, runs it to a breakpoint, and saves its RAM and registers there and after each further step.
func (s shell) stationAt(breakpoint string, ignored, steps int) {
	s.t.Helper()
	for _, tool := range []string{"arm-none-eabi-gcc", "qemu-system-arm", "gdb-multiarch"} {
		testkit.Tool(s.t, tool)
	}
	s.copyFolder("../examples/tasks")
	script := "target remote | exec timeout 60 qemu-system-arm -M mps2-an385 -display none -serial null -monitor none -no-reboot -kernel firmware.elf -S -gdb stdio\n"
	script += fmt.Sprintf("break *%s\nignore 1 %d\ncontinue\ndelete\n", breakpoint, ignored)
	for i := range steps + 1 {
		script += fmt.Sprintf("pipe info registers | cat > %[1]d.txt\ndump binary memory %[1]d.bin 0x20000000 0x20005000\nstepi\n", i)
	}
	s.Write("save.gdb", script)
	s.Do("make -s -B")
	s.Do("env DEBUGINFOD_URLS= gdb-multiarch -nx -batch -x save.gdb firmware.elf")
}

type taskThread struct {
	TID                  int
	Name, State, Stopped string
	Frames               []struct{ Function string }
}

func (s shell) taskThreads(args string) []taskThread {
	s.t.Helper()
	var report struct{ Threads []taskThread }
	if err := json.Unmarshal([]byte(s.innards("backtrace --json "+args)), &report); err != nil {
		s.t.Fatal(err)
	}
	return report.Threads
}

func (t taskThread) functions() string {
	var names []string
	for _, f := range t.Frames {
		names = append(names, f.Function)
	}
	return strings.Join(names, " ")
}

// A task of the example gives up the processor only in vTaskDelay. QEMU shows no PSP, which the switch reads in its first step.
func TestTasksAtEachStepOfASwitch(t *testing.T) {
	const steps = 26
	s := newShell(t)
	s.stationAt("PendSV_Handler", 10, steps)
	s.Do("arm-none-eabi-objcopy -R .debug_frame -R .ARM.exidx firmware.elf bare.elf")
	want := map[string]string{"wind": "vTaskDelay sensor_task", "rain": "vTaskDelay sensor_task", "logger": "vTaskDelay logger_task"}
	var running []string
	for step := 1; step <= steps; step++ {
		file := []string{"firmware.elf", "bare.elf"}[step%2]
		threads, got := s.taskThreads(fmt.Sprintf("-e %s --memory 0x20000000=%[2]d.bin --log %[2]d.txt", file, step)), map[string]string{}
		for _, thread := range threads {
			outer := strings.TrimPrefix(strings.TrimPrefix(thread.functions(), "vTaskSwitchContext "), "PendSV_Handler ")
			got[thread.Name] = outer + thread.Stopped
		}
		running = append(running, threads[0].Name)
		if threads[0].Frames[0].Function == "sensor_task" || threads[0].Frames[0].Function == "logger_task" {
			break
		}
		if !maps.Equal(got, want) || threads[0].State != "running" || threads[1].State != "ready" {
			t.Errorf("after %d steps: got %+v", step, threads)
		}
	}
	if running[0] == running[len(running)-1] {
		t.Errorf("the steps went through no switch: %v", running)
	}
	if first := s.taskThreads("-e firmware.elf --memory 0x20000000=0.bin --log 0.txt")[0]; first.functions() != "PendSV_Handler" || first.Stopped == "" {
		t.Errorf("with no PSP, the running task is %+v", first)
	}

	for _, thread := range s.taskThreads("-e firmware.elf --memory 0x20000000=0.bin") {
		if (thread.State == "running") != (len(thread.Frames) == 0) {
			t.Errorf("with no registers, got %+v", thread)
		}
		if thread.Name == "logger" {
			wantContains(t, s.innards(fmt.Sprintf("print -e firmware.elf --memory 0x20000000=0.bin --thread %#x --frame 1 log[1][1]", thread.TID)), "= 1")
		}
	}
}

func TestTasksBeforeTheSchedulerStarts(t *testing.T) {
	s := newShell(t)
	s.stationAt("vTaskStartScheduler", 0, 0)
	var got []string
	for _, thread := range s.taskThreads("-e firmware.elf --memory 0x20000000=0.bin --log 0.txt") {
		got = append(got, thread.Name+": "+thread.functions()+thread.Stopped)
	}
	if want := ": vTaskStartScheduler main Reset_Handler; wind: sensor_task; rain: sensor_task; logger: logger_task"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHighWaterMarksStandBesideTheBounds(t *testing.T) {
	s := newShell(t)
	s.stationAt("power_off", 0, 0)
	var report struct {
		Roots []struct {
			Observed int64
			Task     struct {
				Name  string
				Stack int64
			}
		}
	}
	if err := json.Unmarshal([]byte(s.innards("stack --json --memory 0x20000000=0.bin firmware.elf")), &report); err != nil {
		t.Fatal(err)
	}
	printed, compared := s.Do("timeout 60 make -s run"), 0
	for _, root := range report.Roots {
		if root.Task.Name != "" {
			wantContains(t, printed, fmt.Sprintf("%s: used %d of %d", root.Task.Name, root.Observed, root.Task.Stack))
			compared++
		}
	}
	if compared != 3 {
		t.Errorf("got %+v", report)
	}

	// The second stack of the pool is rain's.
	ram := string(s.Read("0.bin"))
	at := strings.Index(ram, strings.Repeat("\xa5", 64)) + 1024 + 24
	s.Write("deep.bin", ram[:at]+"used"+ram[at+4:])
	r := s.try("stack --html page.html --memory 0x20000000=deep.bin firmware.elf")
	wantContains(t, r.Stdout+r.Stderr, "EXCEEDED: 1000 or more", "rain (sensor_task) used 1000 bytes")
	s.Write("bare.bin", strings.ReplaceAll(ram, "\xa5\xa5\xa5\xa5", "\x00\x00\x00\x00"))
	unpainted := s.try("stack --memory 0x20000000=bare.bin firmware.elf")
	wantContains(t, unpainted.Stderr, "does not paint")
	if r.Status != 3 || unpainted.Status != 1 {
		t.Errorf("exit statuses %d and %d, want 3 and 1", r.Status, unpainted.Status)
	}
	wantContains(t, string(s.Read("page.html")), `"observed":1000`)
}
