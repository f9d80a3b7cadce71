package test

import "testing"

func TestPaintedCallbacksOutsideTheirObjects(t *testing.T) {
	isM3OrX86 := func(t paintedTarget) bool { return isCortexM3(t) || t.name == "x86-64" }
	withPainters(t, isM3OrX86, []string{"gcc -O2", "gcc -Os -g"}, func(p painter) {
		for _, kind := range []string{"AFTER_VARIABLES", "MERGED"} {
			p.compile("-D" + kind + " stray.c")
			p.linkBare("stray.o")
			p.check()
		}
	})
}

// The function heavy reaches another call too, so it is not found merely by being missed everywhere.
const timerSource = `struct timer { int id; void (*run)(void); };
	volatile int sink;
	void heavy(void) { volatile char held[3000]; held[0] = 1; }
	void light(void) { sink++; }
	struct timer idle = {0, light};
	void (*volatile also)(void) = heavy;
	__attribute__((noipa)) void fire(struct timer *t) { t->run(); sink++; }
	__attribute__((noipa)) void others(void) { fire(&idle); also(); }
`

func TestCallbacksThatLeaveTheImage(t *testing.T) {
	const firmware = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -nostartfiles --specs=nosys.specs -e main "
	for name, c := range map[string]struct{ build, source string }{
		"fixed address": {"gcc -g -fPIE -pie", `#include <sys/mman.h>
			struct timer *const fixed = (struct timer *)0x30002000;
			int main(void) { others(); mmap(fixed, 16, 3, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); fixed->run = heavy; fire(fixed); }`},
		"value of longjmp": {firmware, `#include <setjmp.h>
			jmp_buf back;
			int main(void) { others(); int n = setjmp(back); if (!n) longjmp(back, (int)heavy); fire(&(struct timer){0, (void *)n}); }`},
		"rebuilt bit by bit": {firmware, `void lost(void) { volatile char held[3000]; held[0] = 1; }
			volatile unsigned copy;
			__attribute__((noipa)) void append(int bit) { copy = 2 * copy + bit; }
			__attribute__((noipa)) void one(void) { append(1); }
			__attribute__((noipa)) void nought(void) { append(0); }
			__attribute__((noipa)) void send(unsigned n) { for (int i = 0; i < 32; i++, n <<= 1) if ((int)n < 0) one(); else nought(); }
			int main(void) { others(); send((unsigned)lost); fire(&(struct timer){0, sink ? light : (void *)copy}); return 0; }`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("timer.c", timerSource+c.source)
			s.Do(c.build + " -O2 -o timer timer.c")
			if got := s.stackFigures("-e fire timer").Roots[0]; got.Bytes < 3000 || got.Verdict == "unknown" {
				t.Errorf("got %+v, want a figure with the large frame", got)
			}
		})
	}
}
