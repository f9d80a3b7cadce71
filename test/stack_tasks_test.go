package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

type taskFigure struct {
	stackFigure
	Task *struct {
		RTOS, Name string
		Stack      int64
	}
}

// tasks returns the roots that are tasks.
func (s shell) tasks(args string) []taskFigure {
	s.t.Helper()
	var report struct{ Roots []taskFigure }
	if err := json.Unmarshal([]byte(s.innards("stack --json "+args)), &report); err != nil {
		s.t.Fatal(err)
	}
	return slices.DeleteFunc(report.Roots, func(root taskFigure) bool { return root.Task == nil })
}

// wantTasks holds those of prog against lines of "FUNCTION NAME SIZE", in any order, whose sizes count units of some bytes.
func (s shell) wantTasks(unit int64, want ...string) {
	s.t.Helper()
	var got []string
	for _, root := range s.tasks("prog") {
		function, _, _ := strings.Cut(root.Name, ".")
		got = append(got, fmt.Sprint(function, " ", cmp.Or(root.Task.Name, "-"), " ", root.Task.Stack/unit))
	}
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		s.t.Errorf("the tasks are\n%q, want\n%q", got, want)
	}
}

func (s shell) copyFolder(folder string) {
	s.t.Helper()
	if err := os.CopyFS(s.Root, os.DirFS(folder)); err != nil {
		s.t.Fatal(err)
	}
}

const (
	taskSources = "testdata/stack/tasks"
	bareCortexM = "arm-none-eabi-gcc -mthumb -ffreestanding -nostdlib -mcpu=cortex-"
	bareRISCV   = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -ffreestanding -nostdlib -Wl,--no-warn-rwx-segments"
)

// The tasks are those that the same program creates when it runs here.
func TestTasksAreFoundHoweverTheyAreCreated(t *testing.T) {
	builds := []string{
		bareCortexM + "m3 -O0", bareCortexM + "m3 -Os", bareCortexM + "m3 -O2 -g -flto", bareCortexM + "m0 -Os -mlong-calls",
		bareCortexM + "m4 -O3", bareRISCV + " -Os", bareRISCV + " -O2 -g -flto", "cc -O2",
	}
	withEach(t, builds, func(s shell, cc string) {
		s.copyFolder(taskSources)
		s.Do("cc -DLIST -o list shapes.c kernel.c")
		s.Do(cc + " -o prog shapes.c kernel.c -lgcc")
		word := int64(4)
		if strings.HasPrefix(cc, "cc") {
			word = 8
		}
		s.wantTasks(word, strings.Split(strings.TrimSpace(s.Do("./list")), "\n")...)
	})
}

func TestWhatIsNotConstantIsLeftOutOfATask(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("innards.toml", "[roots.sure]\nextra = 0\n")
	for i, want := range []string{
		"", "other other 0", "other other 0", "other other 0", "other other 0",
		"(unknown task) plugin 100", "(unknown task) - 0", "(unknown task) spawned 100", "(unknown task) row 0", "other other 100",
	} {
		s.Do(fmt.Sprint(bareCortexM, "m3 -O2 -o prog doubts.c kernel.c -DCASE=", i))
		switch {
		case want == "":
			s.innards("stack --check prog")
		case strings.HasPrefix(want, "(unknown"):
			s.says(3, "stack --check prog", "(unknown task) needs")
			fallthrough
		default:
			s.wantTasks(4, "sure sure 64", want)
		}
	}
}

func TestWhatOtherCodeMayChangeHidesNoTask(t *testing.T) {
	withEach(t, []string{"-O0", "-O2"}, func(s shell, level string) {
		s.copyFolder(taskSources)
		for name, want := range map[string]string{
			"WAITS": "late late 100", "SPINS": "late late 0", "UNSEEN": "late late 100", "JUMPS": "late late 0", "INDEX": "(unknown task) - 0",
			"SUM": "late late 0", "UNSET": "late late 0", "RACE": "late late 0", "BUFFER": "late late 50", "WRAPPED_BUFFER": "late late 50",
			"POINTER": "late late 0", "SET_THEN_POINTER": "late late 0", "HANDED": "edits edits 64,launches launches 64,late late 0",
		} {
			s.Do(fmt.Sprint("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 --specs=nosys.specs -o prog changes.c kernel.c ", level, " -D", name))
			s.wantTasks(4, strings.Split("other other 64,"+want, ",")...)
			if strings.HasSuffix(name, "BUFFER") {
				wantContains(t, s.says(3, "stack --check -e late prog", "late"), "short-buffer", "told of 800 bytes")
			}
		}
	})
}

func TestEachTaskRunsWithItsOwnArgument(t *testing.T) {
	const cortexM = "arm-none-eabi-g++ -mthumb -mcpu=cortex-m3 -fno-exceptions --specs=nano.specs --specs=nosys.specs"
	withEach(t, []string{cortexM + " -Os", cortexM + " -O0 -g", cortexM + " -O2 -g -flto", "c++ -O2"}, func(s shell, cxx string) {
		s.copyFolder(taskSources)
		s.Do(cxx + " -w -o prog classes.cpp kernel.c")
		tasks := s.tasks("prog")
		for _, root := range tasks {
			own, _ := strconv.ParseInt(root.Task.Name, 10, 64)
			var code int64
			for _, step := range root.Path {
				if !strings.HasPrefix(step.Function, "(") {
					code += step.Bytes
				}
			}
			if code < own || code > own+128 || root.Task.Stack%1000 != 0 || root.Task.Stack == 0 {
				s.t.Errorf("the task %q needs %d of %d bytes for %v", root.Task.Name, code, root.Task.Stack, root.Path)
			}
		}
		if len(tasks) != 10 {
			s.t.Errorf("there are %d tasks, want 10", len(tasks))
		}
	})
}

// With one size for all, LTO takes that argument away, and the next moves into its register.
func TestACloneOfACreatorIsNeverMisread(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(first) TASK(second)
		int main(void) { xTaskCreate(first, "a", 200, (void *)40, 1, 0); xTaskCreate(second, "b", 200, (void *)50, 1, 0); }`)
	s.Do(bareCortexM + "m3 -O2 -g -flto -fipa-cp-clone -o prog app.c kernel.c")
	wantContains(t, s.Do("arm-none-eabi-nm prog"), "xTaskCreate.constprop")
	s.wantTasks(4, "first a 200", "second b 200")
	s.Do("arm-none-eabi-objcopy -g prog")
	s.wantTasks(4, "(unknown task) - 0", "(unknown task) - 0")
}

func TestAnInlinedCreatorIsReadFromDWARF(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `volatile long kept[3];
		static void os_spawn(int bytes, void (*entry)(void)) { kept[0] = bytes, kept[1] = (long)entry; }
		void pump(void) { kept[2] = 1; }
		__attribute__((noipa)) void start(void (*entry)(void)) { os_spawn(512, entry); }
		void _start(void) { start(pump); }`)
	s.Write("innards.toml", "[functions.os_spawn]\ncreates_task = { entry = 2, bytes = 1, context = 64 }\n")
	s.Do(bareCortexM + "m3 -O2 -g -o prog app.c")
	s.wantTasks(1, "pump - 512")
}

func TestCreatesTaskDescribesAnyKernel(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `struct options { char flags; short stack_size; const char *label; };
		volatile long kept;
		__attribute__((noipa)) void os_spawn(void (*entry)(void), const struct options *options) { kept = (long)entry; }
		void pump(void) { volatile char room[100]; room[0] = 0; }
		void _start(void) { struct options o = {1, 48, "pump"}; os_spawn(pump, &o); }`)
	s.Do(bareCortexM + "m3 -O2 -g -o prog app.c")
	configure := func(keys, more string) {
		s.Write("innards.toml", "[functions.os_spawn]\ncreates_task = { "+keys+" }\n"+more)
	}
	const arguments = `entry = 1, words = "2.stack_size", name = "2.label"`

	configure(arguments+", context = 68", "")
	s.wantTasks(1, "pump pump 192")
	if pump := s.tasks("--check prog")[0]; pump.Bytes != 104+68 || pump.Verdict != "assumed" || pump.Task.RTOS != "user" {
		t.Errorf("pump is %+v of %s, want 172 bytes, assumed, of the user's kernel", pump.stackFigure, pump.Task.RTOS)
	}
	configure(arguments+", context = 92", "")
	s.says(3, "stack --check prog", "pump (pump) needs 196 of 192 bytes")
	s.innards("stack prog")
	configure(arguments+", context = 92", "[roots.pump]\nextra = 8\n")
	s.innards("stack --check prog")
	configure(arguments+", context = 92", "[roots.pump]\nbudget = 200\n")
	s.innards("stack --check prog")
	configure(arguments, "")
	wantContains(t, s.says(3, "stack --check prog", "104+?"), "missing-context", "give extra")
	configure(`entry = 1, bytes = "2.size", context = 0`, "")
	wantContains(t, s.says(3, "stack --check prog", "whose size is not known"), "2.size is not read")

	for keys, want := range map[string]string{
		"bytes = 2": "needs entry", "entry = 0": "counted from 1", `entry = "1."`: "counted from 1", "entry = 1, byte = 2": `did you mean`,
		"entry = 1, bytes = 2, words = 2": "not both", `entry = 1, context = "68"`: "a number of bytes",
	} {
		configure(keys, "")
		s.says(1, "stack prog", "innards.toml:2", want)
	}
}

func TestCheckFailsWhenItCannotCheck(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("bare.c", "void _start(void) { for (;;); }")
	s.Do(bareCortexM + "m3 -o bare bare.c")
	s.says(1, "stack --check bare", "nothing to check")

	s.Write("innards.toml", "[roots.main]\nbudget = 4096\n")
	s.Do(bareCortexM + "m3 -O1 -c -fcallgraph-info=su -DCASE=0 doubts.c kernel.c")
	s.innards("stack doubts.ci kernel.ci")
	s.says(3, "stack --check doubts.ci kernel.ci", "(unknown task)")
}

func TestThreadsAreTasks(t *testing.T) {
	s := newShell(t)
	s.Write("threads.cpp", `#include <pthread.h>
		#include <thread>
		volatile int count;
		extern "C" void *sized(void *) { count = 1; return 0; }
		extern "C" void *usual(void *) { count = 2; return 0; }
		int main() {
			pthread_t thread;
			pthread_attr_t attributes;
			pthread_attr_init(&attributes);
			pthread_attr_setstacksize(&attributes, 65536);
			pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
			pthread_create(&thread, &attributes, sized, 0);
			for (long i = 0; i < count; i++)
				pthread_create(&thread, 0, usual, (void *)i);
			std::thread([] { count = 3; }).join();
		}`)
	s.Do("c++ -O2 -pthread -o prog threads.cpp")
	s.wantTasks(1, "sized - 65536", "usual - 0", "std::thread::_State_impl<std::thread::_Invoker<std::tuple<main::{lambda()#1}> > >::_M_run() - 0")
	s.innards("stack --check -e sized prog")
	s.says(3, "stack --check -e usual prog", "usual needs", "whose size is not known")
}

func TestAThreadDestroysItsCallable(t *testing.T) {
	s := newShell(t)
	s.Write("threads.cpp", `#include <memory>
		#include <thread>
		volatile int count;
		struct Job { __attribute__((noinline)) ~Job() { volatile char room[50000]; room[count] = 1; } };
		int main() { std::thread([job = std::make_unique<Job>()] { count = 3; }).join(); }`)
	s.Do("c++ -O2 -pthread -o prog threads.cpp")
	if got := s.tasks("prog"); len(got) != 1 || got[0].Bytes < 50000 {
		t.Errorf("the threads are %+v", got)
	}
}

func TestASizeThatGlibcRefusesIsNotKnown(t *testing.T) {
	s := newShell(t)
	s.Write("threads.c", `#include <pthread.h>
		void *work(void *p) { return p; }
		int main(void) { pthread_t t; pthread_attr_t a; pthread_attr_init(&a); pthread_attr_setstacksize(&a, 8192); return pthread_create(&t, &a, work, 0); }`)
	s.Do("cc -O2 -pthread -o prog threads.c")
	s.says(3, "stack --check -e work prog", "whose size is not known")
}

func TestAdaTasksHaveTheirStorageSize(t *testing.T) {
	s := newShell(t)
	testkit.Tool(t, "gnatmake")
	s.Write("pumps.ads", `package Pumps is
		task type Pump with Storage_Size => 40_000;
		Left, Right : Pump;
	end Pumps;`)
	s.Write("pumps.adb", "package body Pumps is task body Pump is begin null; end Pump; end Pumps;")
	s.Write("plant.adb", `with Pumps;
	procedure Plant is
		Level : Integer := 0 with Volatile;
		task Valve is pragma Storage_Size (50_000); end Valve;
		task body Valve is begin Level := 1; end Valve;
	begin null; end Plant;`)
	s.Do("gnatmake -q -O1 plant")
	var got []string
	want := []string{"ada plant__valveTKB valve 50000", "ada pumps__pumpTB left 40000", "ada pumps__pumpTB right 40000"}
	for _, root := range s.tasks("plant") {
		got = append(got, fmt.Sprint(root.Task.RTOS, " ", strings.TrimRight(root.Name, ".0123456789"), " ", root.Task.Name, " ", root.Task.Stack))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the tasks are %q, want %q", got, want)
	}
}

// A kernel's entry function counts, and so does the hook that it calls, but only a task's own function.
func TestThreadXAndZephyrStartTheirTasksInATrampoline(t *testing.T) {
	withEach(t, []string{"threadx", "zephyr"}, func(s shell, kernel string) {
		s.copyFolder(taskSources)
		s.Do(bareCortexM + "m3 -Os -o prog " + kernel + ".c")
		s.wantTasks(1, "large large 2048", "small small 512")
		for _, root := range s.tasks("prog") {
			below := root.Name
			if kernel == "threadx" && below == "small" {
				below = "hook"
			}
			if !strings.HasSuffix(root.Path[0].Function, "_entry") || root.Path[1].Function != below || root.Task.RTOS != kernel {
				s.t.Errorf("the path of %s, a task of %s, is %v", root.Name, root.Task.RTOS, root.Path)
			}
		}
	})
}

func TestExampleTasksStayWithinTheirFigures(t *testing.T) {
	s := newShell(t)
	testkit.Tool(t, "arm-none-eabi-gcc")
	testkit.Tool(t, "qemu-system-arm")
	s.copyFolder("../examples/tasks")
	output, figures := s.Do("timeout 60 make -s -B run"), map[string]taskFigure{}
	for _, root := range s.tasks("--check firmware.elf") {
		figures[root.Task.Name] = root
	}
	used := map[string]int64{}
	for line := range strings.Lines(strings.ReplaceAll(output, ":", "")) {
		var name string
		var bytes, size int64
		if _, err := fmt.Sscanf(line, "%s used %d of %d", &name, &bytes, &size); err != nil {
			continue
		}
		used[name] = bytes
		if figures[name].Task == nil || figures[name].Task.Stack != size || figures[name].Bytes < bytes {
			t.Fatalf("%s used %d of %d bytes, and the report has %+v", name, bytes, size, figures[name])
		}
	}
	// Only alignment is left over for a task that is switched out at its deepest point.
	if len(used) != 3 || len(figures) != 3 || figures["rain"].Bytes > used["rain"]+8 {
		t.Errorf("the run used %v, and the report has %+v", used, figures)
	}
	wantContains(t, s.innards("stack firmware.elf"), "To spare", "could shrink, to free", "rain to 96")

	// This stack holds the task's code, but not what is saved on top of it.
	s.Write("main.c", strings.Replace(string(s.Read("main.c")), "&rain, 1024", fmt.Sprint("&rain, ", used["rain"]-8), 1))
	s.Do("make -B")
	wantContains(t, s.says(3, "stack --check firmware.elf", "rain (sensor_task) needs"), "FAILS")
	s.innards("stack firmware.elf")

	s.Write("main.c", strings.Replace(string(s.Read("main.c")), fmt.Sprint("&rain, ", used["rain"]-8), "&rain, 128", 1))
	s.Write("mps2.ld", strings.Replace(string(s.Read("mps2.ld")), ". += 512;", ". += 128;", 1))
	s.Do("make -B")
	s.says(3, "stack --check firmware.elf", "the main stack needs")

	s.Write("mps2.ld", strings.Replace(string(s.Read("mps2.ld")), ". += 128;", ". += 512;", 1))
	s.Do("make -B")
	s.innards("stack --check firmware.elf")
	s.Do("arm-none-eabi-objcopy --redefine-sym=xTaskCreate=spawn --redefine-sym=pxCurrentTCB=current -g firmware.elf renamed.elf")
	s.says(3, "stack --check renamed.elf", "(unknown task)")
}
