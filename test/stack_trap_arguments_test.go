package test

import (
	"testing"
)

// In each of these programs, setup passes pointers to the program's own handler in registers, and then root calls deep.

const trapHeader = `#define APART __attribute__((noipa, used))
	typedef __UINTPTR_TYPE__ word;
	typedef void (*F)(void);
	volatile int ran;
	APART void idle(void) { ran = 0; }
	APART void deep(void) { ran = 1; }
	struct job { int n; F run; } job = {1, idle}, other;
	void setup(void), serve(word *saved);
	#define TRAP(a, b, c) ({ register word x asm(FIRST) = (word)(a), y asm(SECOND) = (word)(b), z asm(SCRATCH) = (word)(c); \
		asm volatile(INSTRUCTION : "+r"(x), "+r"(y) : "r"(z) : "memory"); })
	#ifdef __thumb__
	#define FIRST "r0"
	#define SECOND "r1"
	#define SCRATCH "r12"
	#define INSTRUCTION "svc 1"
	__attribute__((naked)) void handler(void) { asm("mrs r0, msp; b serve"); }
	void start(void) { setup(); for (;;); }
	__attribute__((section(".vectors"), used)) void *const vectors[16] = {(void *)0x20004000, start, handler, handler, [11] = handler};
	#else
	#define FIRST "a0"
	#define SECOND "a1"
	#define SCRATCH "t0"
	#define INSTRUCTION "ecall"
	__attribute__((naked, aligned(4))) void handler(void) {
		asm("addi sp, sp, -32; sw a0, 0(sp); sw a1, 4(sp); sw t0, 16(sp); sw ra, 20(sp); mv a0, sp; call serve;"
			"csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0; lw t0, 16(sp); lw ra, 20(sp); addi sp, sp, 32; mret");
	}
	void start(void) { asm volatile("csrw mtvec, %0" :: "r"(handler)); setup(); for (;;); }
	#endif
`

func TestTrapsPassPointersToTheirHandlers(t *testing.T) {
	const callsJob = `APART void root(struct job *j) { j->run(); ran++; }`
	programs := map[string]string{
		"function": callsJob + `APART void serve(word *saved) { job.run = (F)saved[0]; }
			void setup(void) { TRAP(deep, 0, 0); root(&job); }`,
		"service that calls": `APART void root(F f) { f(); ran++; } F volatile elsewhere = deep;
			APART void serve(word *saved) { ((void (*)(F))saved[4])((F)saved[0]); }
			void setup(void) { root(idle); if (ran) elsewhere(); TRAP(deep, 0, root); }`,
		"local": `APART void serve(word *saved) { *(F *)saved[0] = deep; }
			APART void root(void) { F f = idle; TRAP(&f, 0, 0); f(); ran++; } void setup(void) { root(); }`,
		"scratch register": `APART void serve(word *saved) { *(F *)saved[4] = deep; }
			APART void root(void) { F f = idle; TRAP(0, 0, &f); f(); ran++; } void setup(void) { root(); }`,
		"service": callsJob + `APART void set(struct job *j, F f) { j->run = f; }
			F volatile elsewhere = deep;
			APART void serve(word *saved) { ((void (*)(struct job *, F))saved[4])((struct job *)saved[0], (F)saved[1]); }
			void setup(void) { set(&other, idle); if (ran) elsewhere(); TRAP(&job, deep, set); root(&job); }`,
	}
	const thumb, riscv = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3", "riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32"
	t.Parallel()
	for _, build := range []string{thumb + " -O2 -g", thumb + " -O0 -g", thumb + " -Os", riscv + " -O2 -g"} {
		for name, source := range programs {
			t.Run(build+"/"+name, func(t *testing.T) {
				s := newShell(t)
				s.Write("a.c", trapHeader+source)
				s.Write("a.ld", "SECTIONS { .text 0x8000000 : { *(.vectors) *(.text* .rodata*) } .data 0x20000000 : { *(.data* .sdata*) } }")
				s.Do(build + " -w -nostdlib -fdata-sections -e start -T a.ld -o prog a.c")
				s.wantRootToReachDeep()
			})
		}
	}
}
