/* Firmware with frames of many shapes, which is run one instruction at a time. It ends in finish. */
#include <stdarg.h>
#include <stdint.h>

#define APART __attribute__((noinline, used))

volatile int seed = SEED, out;
volatile float gain = 1.5f;
int (*volatile hook)(int);
uint64_t process_stack[96];

APART void finish(void) { for (;;) out = 0; }

APART int leaf(int n) { return n * 3 + seed; }

APART int buffered(int n)
{
	volatile int words[6];
	words[n & 3] = n;
	return words[n & 3] + 1;
}

APART int jumps_on(int n) { return buffered(n + seed); }

/* Only one path needs a frame. */
APART int wrapped(int n)
{
	if (n & 1) return n;
	return leaf(n) + leaf(n + 1);
}

APART int variadic(int count, ...)
{
	va_list list;
	int sum = 0;
	va_start(list, count);
	while (count--) sum += leaf(va_arg(list, int));
	va_end(list);
	return sum;
}

APART int sized(int n)
{
	volatile char *bytes = __builtin_alloca((n & 15) + 4);
	bytes[1] = n;
	return jumps_on(bytes[1]) + bytes[1];
}

APART int large(int n)
{
	volatile char bytes[600];
	bytes[n & 255] = n;
	return hook(n) + bytes[n & 255];
}

APART int chooses(int n)
{
	switch (n & 7) {
	case 0: return leaf(n) + 1;
	case 1: return wrapped(n) ^ 5;
	case 2: out = 2; return buffered(n);
	case 3: out = n; return 7;
	case 4: return wrapped(n + 2) - n;
	case 5: return hook(n);
	case 6: return leaf(n) * buffered(n);
	}
	return 0;
}

APART int recurs(int n) { return n ? recurs(n - 1) * n + (out = n) : chooses(seed); }

#if __ARM_ARCH_PROFILE == 'M'
#define TRAP() __asm__ volatile("svc 0" : : : "memory")
APART void on_trap(void) { out = wrapped(2) + 1; }
#elif defined __riscv
#define TRAP() __asm__ volatile("ecall" : : : "memory")
APART __attribute__((interrupt("machine"), aligned(4))) void on_trap(void)
{
	uintptr_t pc;
	out = wrapped(2) + 1;
	__asm__ volatile("csrr %0, mepc; addi %0, %0, 4; csrw mepc, %0" : "=r"(pc));
}
#else
#define TRAP()
#endif

APART void traps_in_leaf(void) { TRAP(); }

APART int traps_in_frame(int n)
{
	volatile int words[3];
	words[1] = n;
#ifdef __ARM_FP
	gain = gain * n;
#endif
	TRAP();
	traps_in_leaf();
	return words[1];
}

APART void work(void)
{
	hook = jumps_on;
	for (int i = 0; i < 7; i++) out = chooses(seed + i);
	out = variadic(2, 1, 2) + sized(seed) + large(seed) + recurs(2) + traps_in_frame(1);
}

APART void task(void)
{
	out = traps_in_frame(2);
	finish();
}

APART void begin(void)
{
#ifdef __ARM_FP
	*(volatile uint32_t *)0xe000ed88 = 0xf << 20;
#endif
	work();
#if __ARM_ARCH_PROFILE == 'M'
	__asm__ volatile("msr psp, %0; msr control, %1; isb; mov lr, %2; bx %3" : : "l"(process_stack + 96), "l"(2), "l"(0), "l"(task) : "lr");
#endif
	finish();
}

#if __ARM_ARCH_PROFILE == 'M'
extern char stack_top[];
__attribute__((section(".start"), used)) void *const vectors[12] = {stack_top, begin, [11] = on_trap};
__asm__(".global start; .thumb_set start, begin");
#elif defined __riscv
__asm__(".section .start, \"ax\"; .global start; start: la sp, stack_top; la t0, on_trap; csrw mtvec, t0; call begin; .text");
#else
__asm__(".section .start, \"ax\"; .arm; .global start; start: ldr sp, =stack_top; bl begin; .ltorg; .text"
#ifdef __thumb__
	"; .thumb"
#endif
);
#endif

#ifdef __arm__
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#endif
