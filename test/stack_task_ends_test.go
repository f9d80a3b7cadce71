package test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestATaskThatReturnsGoesOnWhereItsPortSays(t *testing.T) {
	const whole, inlined = " -DPORT=[[gnu::noipa]]", " -DPORT=static"
	builds := []string{
		bareCortexM + "m3 -O0" + whole, bareCortexM + "m3 -O2" + inlined, bareCortexM + "m0 -O2 -g" + inlined,
		bareRISCV + " -Os -DVARIABLE" + whole, bareRISCV + " -O2 -DVARIABLE" + inlined,
	}
	withEach(t, builds, func(s shell, cc string) {
		s.copyFolder(taskSources)
		s.Write("innards.toml", "[roots.returns]\nextra = 0\n")
		s.Do(cc + " -std=gnu2x -o prog returns.c -lgcc")
		for name, returns := range map[string]bool{"returns": true, "deletes_other": true, "deletes_itself": false, "loops": false} {
			if got := s.taskNamed(name); (got.Bytes >= 700) != returns || hasReason(got.Unknowns, "indirect-call") {
				s.t.Errorf("%s is %+v; want it charged for after_return: %v", name, got.stackFigure, returns)
			}
		}
		if strings.HasSuffix(cc, "VARIABLE"+whole) {
			s.Do(cc + " -std=gnu2x -DCHANGED -o prog returns.c")
			if got := s.taskNamed("returns"); got.Verdict != "unknown" {
				s.t.Errorf("a task that returns to any address is %+v", got.stackFigure)
			}
		}
	})
}

func TestZephyrsStartAndAssertionsHideAndAddNoThread(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("flash.ld", `ENTRY(_start) SECTIONS {
		.text 0x1000 : { *(.text* .rodata*) . = ALIGN(4); }
		.data 0x20000000 : AT(ADDR(.text) + SIZEOF(.text)) { data_start = .; *(.data*) }
		.bss : { *(.bss*) }
		data_load = LOADADDR(.data); data_size = SIZEOF(.data); }`)
	const build = bareCortexM + "m3 -O1 -Tflash.ld -o prog zephyr_start.c"
	want := []string{"bg_thread_main main 1024", "sensor sensor 512", "work_queue_main queue 768"}
	s.Do(build)
	s.wantTasks(1, want...)
	s.Do(build + " -DPLANTS")
	s.wantTasks(1, append(want, "(unknown task) - 0")...)
}

func TestAThreadMustFitTheBufferOfItsAttributes(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		char buffer[40000];
		#define THREAD(name, given, later) void *name(void *p) { return #name; } \
			__attribute__((noipa)) void start_##name(void) { pthread_t t; pthread_attr_t a; pthread_attr_init(&a); \
				if (given) pthread_attr_setstack(&a, buffer, given); \
				if (later) pthread_attr_setstacksize(&a, later); \
				pthread_create(&t, &a, name, 0); }
		THREAD(raised, 30000, 35000) THREAD(lowered, 30000, 20000) THREAD(overstated, 50000, 0) THREAD(allocated, 0, 90000)
		int main(void) { start_raised(), start_lowered(), start_overstated(), start_allocated(); }`)
	s.Do("cc -w -O2 -pthread -o prog app.c")
	s.wantTasks(1, "raised - 30000", "lowered - 20000", "overstated - 40000", "allocated - 90000")
	for name, isShort := range map[string]bool{"raised": true, "lowered": false, "overstated": true, "allocated": false} {
		if got := s.taskNamed(name); hasReason(got.Unknowns, "short-buffer") != isShort {
			t.Errorf("%s is %+v; want short-buffer: %v", name, got.stackFigure, isShort)
		}
	}
}

func TestADetachedThreadEndsWithinItsFigure(t *testing.T) {
	withEach(t, []string{"-Wl,-z,lazy", "-Wl,-z,now", "-static"}, func(s shell, link string) {
		s.Write("app.c", `#include <pthread.h>
			#include <stdio.h>
			#include <string.h>
			#include <sys/stat.h>
			static char stack[1 << 17] __attribute__((aligned(4096)));
			void *work(void *p) { return p; }
			int main(void) {
				pthread_attr_t a;
				pthread_t t;
				struct stat threads;
				size_t unused = 0;
				memset(stack, 0x5c, sizeof stack);
				pthread_attr_init(&a), pthread_attr_setstack(&a, stack, sizeof stack), pthread_attr_setdetachstate(&a, PTHREAD_CREATE_DETACHED);
				pthread_create(&t, &a, work, 0);
				while (!stat("/proc/self/task", &threads) && threads.st_nlink > 3) {}
				while (stack[unused] == 0x5c) unused++;
				printf("%zu", sizeof stack - unused);
			}`)
		s.Do("cc -O2 -pthread -o prog app.c " + link)
		used, err := strconv.ParseInt(s.Do("./prog"), 10, 64)
		if got := s.taskNamed("work"); err != nil || got.Bytes < used {
			s.t.Errorf("the thread used %d bytes (%v), and is %+v", used, err, got.stackFigure)
		}
	})
}

func TestATeamRunsDeferredTasks(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `volatile int count;
		int main(void) {
			#pragma omp parallel
			{
				volatile char outer[20000];
				outer[count] = 0;
				#pragma omp task
				{
					volatile char inner[50000];
					inner[count] = 0;
					#ifdef NESTS
					#pragma omp taskwait
					#endif
				}
				#pragma omp taskwait
				outer[count] = 1;
			}
		}`)
	s.Do("cc -O2 -fopenmp -Wl,-z,now -o prog app.c")
	if got := s.tasks("-u 1000 prog")[0]; got.Bytes < 70000 || got.Bytes > 100000 || got.Verdict != "assumed" {
		t.Errorf("the team's thread is %+v, want the task's frame on top of the region's", got.stackFigure)
	}
	s.Do("cc -O2 -fopenmp -Wl,-z,now -o prog app.c -DNESTS")
	if got := s.tasks("-u 1000 prog")[0]; !hasReason(got.Unknowns, "missing-context") {
		t.Errorf("with tasks that wait, the team's thread is %+v", got.stackFigure)
	}
}

func TestALibrarysThreadLocalVariablesAreCountedOrAssumed(t *testing.T) {
	s := newShell(t)
	s.Write("lib.c", "__thread char line[30000]; char *get(void) { return line; }")
	s.Write("app.c", `#include <pthread.h>
		char *get(void);
		void *work(void *p) { return p; }
		int main(void) { pthread_t t; return pthread_create(&t, 0, work, GET); }`)
	s.Do("cc -O2 -shared -fPIC -o libline.so lib.c")
	s.Do("cc -O2 -pthread -o alone app.c -DGET=0")
	s.Do("cc -O2 -pthread -o prog app.c -DGET=get() -L. -lline")
	wantContains(t, s.innards("stack --json -e work prog"), "library-tls", "libline.so")
	for _, files := range []string{"alone", "prog libline.so"} {
		if report := s.innards("stack --json -e work " + files); strings.Contains(report, "library-tls") {
			t.Errorf("no library of %s is missing, but the report is %s", files, report)
		}
	}
	if got := s.tasks("prog libline.so")[0]; got.Bytes < 30000 {
		t.Errorf("with the library, the thread is %+v", got.stackFigure)
	}
}

func TestKeilsStackAreaIsTheMainStack(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `static char STACK[256] __attribute__((aligned(8)));
		void _start(void) { volatile char room[ROOM]; for (;;) room[0] = 0; }
		void fault(void) { for (;;); }
		__attribute__((section(".isr_vector"), used)) void *const vectors[16] = {STACK + sizeof STACK, _start, fault, fault};`)
	for room, status := range map[int]int{16: 0, 400: 3} {
		s.Do(fmt.Sprint(bareCortexM, "m3 -O1 -o prog app.c -DROOM=", room))
		// GNU's tools make no section symbol with a name and a size, as Arm's linker does.
		image := s.Read("prog")
		file, err := elf.NewFile(bytes.NewReader(image))
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := file.Symbols()
		for i, symbol := range symbols {
			if symbol.Name == "STACK" {
				image[file.Section(".symtab").Offset+uint64((i+1)*binary.Size(elf.Sym32{}))+12] = elf.ST_INFO(elf.STB_LOCAL, elf.STT_SECTION)
			}
		}
		s.Write("prog", string(image))
		if status == 0 {
			s.innards("stack --check prog")
		} else {
			s.says(status, "stack --check prog", "the main stack needs", "of 256 bytes")
		}
	}
}

// The thread prints how far below the top of its stack the C library calls it.
func TestAThreadsAllowanceCoversEachCLibrary(t *testing.T) {
	t.Parallel()
	for _, target := range randomTargets() {
		if !target.linux {
			continue
		}
		t.Run(target.name, func(t *testing.T) {
			s := newShell(t)
			s.Write("first.c", `#define _GNU_SOURCE
				#include <pthread.h>
				static char *called_at;
				static void *first(void *p) { called_at = __builtin_dwarf_cfa(); return p; }
				int main(void) {
					static _Alignas(64) char stack[1 << 18];
					pthread_attr_t attributes;
					pthread_t thread;
					pthread_attr_init(&attributes);
					pthread_attr_setstack(&attributes, stack, sizeof stack);
					pthread_create(&thread, &attributes, first, 0);
					pthread_join(thread, 0);
					__builtin_printf("%d", (int)(stack + sizeof stack - called_at));
				}`)
			s.Do(target.gcc + " -O1 -pthread -Wl,-z,now -o first first.c")
			taken, err := strconv.ParseInt(s.Do(target.emulator+" ./first"), 10, 64)
			if root := s.stackFigures("-e first first").Roots[0]; err != nil || taken < 1000 || root.Bytes < taken {
				t.Errorf("the C library takes %d bytes (%v), and innards says %d", taken, err, root.Bytes)
			}
		})
	}
}

// The one entry of all threads is also among the targets of its own indirect call.
func TestAThreadThatAnotherCreatesThroughTheSameEntry(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <pthread.h>
		static void *(*volatile next)(void *);
		static void *entry(void *p) { next(0); return 0; }
		static inline __attribute__((always_inline)) void spawn(size_t size) {
			pthread_t t; pthread_attr_t a;
			pthread_attr_init(&a), pthread_attr_setstacksize(&a, size), pthread_create(&t, &a, entry, 0);
		}
		static void *work(void *p) { return 0; }
		static void *lead(void *p) { next = work; spawn(20000); return 0; }
		int main(int count, char **words) {
			next = count > 9 ? entry : lead;
			spawn(90000);
		}`)
	s.Do("cc -O2 -g -pthread -o prog app.c")
	s.wantTasks(1, "entry - 20000", "entry - 90000")
}
