package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Firmware, a hypervisor or a handler may complete an instruction, and leave an answer in a register that the instruction does not name.
func TestACallThatDependsOnAHiddenAnswerCounts(t *testing.T) {
	t.Parallel()
	x86 := []string{"in %%dx, %%eax", "out %%al, $0xb2", "outsb", "wrmsr", "rdmsr", ".byte 0xf1", "movl $1, 0x1000", "cmpl $1, 0x1000", "hlt"}
	for compiler, c := range map[string]struct {
		register     string
		instructions []string
		indexes      int // how many of them are known to change registers, so that the answer may be an index too
	}{
		"x86_64-linux-gnu-gcc":    {"rbx", x86, 6},
		"i686-linux-gnu-gcc":      {"ebx", x86, 6},
		"aarch64-linux-gnu-gcc":   {"x19", []string{"smc 0", "msr tpidr_el0, x1", "mrs x1, ctr_el0", "str wzr, [x1]", "wfi"}, 1},
		"arm-none-eabi-gcc -marm": {"r4", []string{"svc 0", "mcr p7, 0, r1, c0, c0, 0", "ldr r1, [r1]"}, 1},
		"powerpc-linux-gnu-gcc":   {"r30", []string{"sc", "tweqi 3, 0", "mtspr 272, 3", "stw 3, 0(3)"}, 1},
	} {
		t.Run(compiler, func(t *testing.T) {
			source := `volatile int sink;
				__attribute__((noipa)) void deep(void) { volatile char room[1000]; room[sink] = 1; }
				__attribute__((noipa)) void shallow(void) { sink = 0; }
				static void (*const table[])(void) = {shallow, deep};`
			var roots []string
			for i, instruction := range c.instructions {
				uses := []string{"if (answer == 1) deep()"}
				if i < c.indexes {
					uses = append(uses, "table[answer]()")
				}
				for j, use := range uses {
					roots = append(roots, fmt.Sprintf("asks_%d_%d", i, j))
					source += fmt.Sprintf("\nvoid %s(void) { register long answer __asm__(%q) = 0; __asm__ volatile(%q : \"+r\"(answer)); %s; sink = 1; }",
						roots[len(roots)-1], c.register, instruction, use)
				}
			}
			s := newShell(t)
			s.Write("a.c", source)
			s.Do(compiler + " -O1 -fno-pie -static -nostdlib -e deep a.c -o a")
			got := s.stackFigures("-e " + strings.Join(roots, ",") + " a").Roots
			if len(got) != len(roots) {
				t.Fatalf("%d roots, want %d", len(got), len(roots))
			}
			for _, root := range got {
				if root.Bytes < 1000 {
					t.Errorf("%s needs %d bytes, so it does not call deep", root.Name, root.Bytes)
				}
			}
		})
	}
}

func TestATaskThatDependsOnAHiddenAnswerIsFound(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `#include <pthread.h>
		void *always(void *p) { return p; }
		void *as_guest(void *p) { return 0; }
		int main(void) {
			pthread_t thread;
			unsigned answer = 0;
			pthread_create(&thread, 0, always, 0);
			__asm__ volatile("out %%al, $0xb2" : "+b"(answer));
			if (answer == 5) pthread_create(&thread, 0, as_guest, 0);
		}`)
	s.Do("x86_64-linux-gnu-gcc -O1 a.c -o a")
	if roots := s.stackFigures("a").Roots; !slices.ContainsFunc(roots, func(root stackFigure) bool { return root.Name == "as_guest" }) {
		t.Errorf("as_guest is not among %+v", roots)
	}
}
