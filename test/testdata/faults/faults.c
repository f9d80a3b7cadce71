/* Firmware that faults in the way that a macro chooses, and whose handler ends in parked. A comment marks the line of each frame. */
#include <stdint.h>

#define APART __attribute__((noipa, used))
#define WORD(address) (*(volatile uint32_t *)(address))
#define BARRIER() __asm__ volatile("dsb; isb" : : : "memory")

extern char __StackLimit[], __StackTop[];
volatile int out, zero;
volatile float scale = 0.5f;
void (*volatile callback)(void);
uint64_t job_stack[64];

APART int deepen(int level)
{
	volatile int notes[7];
	notes[level & 3] = level;
	return level < 0 ? 0 : deepen(level + 1) + notes[1]; /* in deepen */
}

/* These leave return addresses where the buffer of prepare will be. */
APART int idle(int n) { return n + out; }
APART int litter(int n) { volatile int pad[5]; pad[0] = n ? litter(n - 1) : idle(n); return pad[0]; }

void parked(void);
APART void __assert_func(const char *file, int line, const char *function, const char *condition) { parked(); }

__attribute__((noipa, used, optimize("O2"))) void relay(void) { callback(); }

APART int culprit(volatile int *device)
{
#if defined NULL_CALL
	callback(); /* in culprit */
#elif defined EVEN_CALL
	((void (*)(void))((unsigned)culprit - 1 + zero))(); /* in culprit */
#elif defined NULL_TAIL
	relay(); /* in culprit */
#elif defined MASKED_SVC
	__asm__ volatile("cpsid i; svc 5" : : : "memory"); /* in culprit */
#elif defined AFTER_SVC
	__asm__ volatile("b 1f; svc 5; 1:");
	__asm__ volatile("str %0, [%0, #12]" : : "l"((char *)job_stack + 1)); /* in culprit */
#elif defined UNALIGNED
	*(volatile int *)((char *)job_stack + 1 + zero) = 1; /* in culprit */
#elif defined WILD_SP
	__asm__ volatile("mov sp, %0; push {r0}" : : "r"(device + 64));
#elif defined LOADED_SP
	__asm__ volatile("msr msplim, %0; mov sp, %1" : : "r"(__StackLimit), "r"(zero + 8)); /* in culprit */
#elif defined LOWERED_SP
	__asm__ volatile("msr msplim, %0; sub r3, sp, %1; bic r3, #7; mov sp, r3" : : "r"(__StackLimit), "r"(zero + 0x20000) : "r3"); /* in culprit */
#elif defined DIVISION
	out = 100 / zero; /* in culprit */
#elif defined UNDEFINED
	__builtin_trap(); /* in culprit */
#elif defined ASSERTION
	__assert_func("pump.c", 7, "culprit", "pressure < 9"); /* in culprit */
#elif defined OVERFLOW
	out = deepen(0); /* in culprit */
#else
	device[3] = 1; /* in culprit */
#endif
	return out;
}

APART int prepare(int n)
{
	volatile char buffer[100];
	buffer[n] = 1;
#ifdef __ARM_FP
	scale = scale * n;
#endif
	return culprit((volatile int *)DEVICE) + buffer[n]; /* in prepare */
}

APART void job(void)
{
	for (;;) out = prepare(3); /* in job */
}

#if __ARM_ARCH_PROFILE == 'M'
/* One word is pushed here, so that the exception's frame needs another to align it. */
APART __attribute__((naked)) void call_kernel(void)
{
	__asm__ volatile("push {r5}; svc 0; pop {r5}; bx lr"); /* in call_kernel */
}

APART void on_call(void) { out = prepare(1) + 1; } /* in on_call */

/* QEMU's stub has no PSP, so it is left in r0. */
APART __attribute__((naked)) void parked(void) { __asm__ volatile("b parked"); }
#ifdef TWICE /* the handler of the first fault makes a second, which is a HardFault */
APART void complain(void) { WORD(DEVICE + 0x40) = 2; } /* in complain */
APART void on_first(void) { complain(); out = 1; } /* in on_first */
#define FIRST on_first
#else
#define FIRST 0
#endif
#ifdef CARELESS
APART __attribute__((naked)) void on_fault(void) { __asm__ volatile("mrs r0, psp; bl parked"); }
#elif defined PROBE /* it returns to r1 from a fault that has the device in r0 and r3 */
APART __attribute__((naked)) void on_fault(void)
{
	__asm__ volatile("ldr r2, [sp]; ldr r3, =%c0; cmp r2, r3; bne 1f; ldr r2, [sp, #12]; cmp r2, r3; bne 1f;"
		"ldr r2, [sp, #4]; str r2, [sp, #24]; bx lr; 1: b parked; .ltorg" : : "i"(DEVICE));
}
APART __attribute__((naked)) void probe(int device) { __asm__ volatile("mov r3, r0; adr r1, 1f; ldr r2, [r0]; .align 2; 1: bx lr"); }
#else
APART __attribute__((naked)) void on_fault(void) { __asm__ volatile("mrs r0, psp; b parked"); }
#endif

APART void start(void)
{
	litter(3);
#ifdef PROBE
	probe(DEVICE);
#endif
#ifdef TWICE
	WORD(0xe000ed24) = 7 << 16;
#endif
#ifdef __ARM_FP
	WORD(0xe000ed88) = 0xf << 20;
#endif
#if defined DIVISION
	WORD(0xe000ed14) |= 1 << 4;
#elif defined OVERFLOW && __ARM_ARCH >= 8 && defined ON_PSP
	__asm__ volatile("msr psplim, %0" : : "r"(job_stack));
#elif defined OVERFLOW && __ARM_ARCH >= 8
	__asm__ volatile("msr msplim, %0" : : "r"(__StackLimit));
#elif defined OVERFLOW
	WORD(0xe000ed9c) = ((uint32_t)__StackLimit - 256) | 0x10; /* the MPU forbids the 256 bytes below the stack */
	WORD(0xe000eda0) = 7 << 1 | 1;
	WORD(0xe000ed94) = 5;
#endif
	BARRIER();
#if defined NESTED
	call_kernel(); /* in start */
#elif defined ON_PSP
	__asm__ volatile("msr psp, %0; msr control, %1; isb; mov lr, %2; bx %3" : : "r"(job_stack + 64), "r"(2), "r"(-1), "r"(job) : "lr");
#else
	job(); /* in start */
#endif
	out = 0;
}

__attribute__((section(".first"), used)) void *const vectors[12] = {__StackTop, start, [3] = on_fault, FIRST, FIRST, FIRST, [11] = on_call};

#elif defined __riscv
APART void parked(void) { while (!zero) {} }

APART __attribute__((interrupt, aligned(4))) void on_fault(void)
{
#ifdef NESTED
	volatile uintptr_t pc;
	uintptr_t cause;
	__asm__ volatile("csrr %0, mepc" : "=r"(pc));
	__asm__ volatile("csrr %0, mcause" : "=r"(cause));
	if (cause == 11) out = prepare(1); else parked(); /* in on_fault */
	__asm__ volatile("csrw mepc, %0" : : "r"(pc + 4));
#else
	parked();
#endif
}

APART void call_kernel(void) { __asm__ volatile("ecall"); } /* in call_kernel */

#ifdef NESTED
#define FIRST "call_kernel"
#else
#define FIRST "job"
#endif
__asm__(".section .first, \"ax\"; .global start; .type start, @function\n"
	"start: la sp, __StackTop; la t0, on_fault; csrw mtvec, t0; call " FIRST "; j start; .size start, . - start; .text");

#else
APART __attribute__((naked)) void parked(void) { __asm__ volatile("b parked"); }
__asm__(".section .first, \"ax\"; .global start; start: b 1f; b parked; 1: ldr sp, =__StackTop; bl job; .ltorg; .text");
#endif
