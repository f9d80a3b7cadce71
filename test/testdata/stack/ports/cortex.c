/* The port to a Cortex-M. One macro chooses how it saves a task's registers. */
#define ALIGNMENT 8
#define YIELD() do { WORD(0xe000ed04) = 1 << 28; __asm__ volatile("dsb; isb" ::: "memory"); } while (0)
#ifdef ZEPHYR
#define CURRENT z_main_thread
#else
#define CURRENT pxCurrentTCB
#endif
#include "kernel.h"

#define QUOTE(name) #name
#define TEXT(name) QUOTE(name)
#define TASK_IN_R1 "ldr r1, =" TEXT(CURRENT) "; ldr r1, [r1];"
#define NAKED(name, code) __attribute__((naked, used)) void name(void) { __asm__(".syntax unified;" code "; .ltorg"); }

#if defined ZEPHYR /* in the control block */
#define SAVED_WORDS 0
#define SAVE TASK_IN_R1 "stmia r1, {r0, r4-r11};"
#define RESTORE "ldmia r1, {r0, r4-r11}; mvn r3, #2;"
#elif defined __ARM_FP /* with the upper half of the FPU, if the task has used it */
#define SAVED_WORDS 9
#define SAVE "tst lr, #16; it eq; vstmdbeq r0!, {s16-s31}; stmdb r0!, {r4-r11, lr};"
#define RESTORE "ldmia r0!, {r4-r11, lr}; tst lr, #16; it eq; vldmiaeq r0!, {s16-s31}; mov r3, lr;"
#elif defined __ARM_ARCH_6M__ /* upwards, in two halves */
#define SAVED_WORDS 8
#define SAVE "subs r0, #32; stmia r0!, {r4-r7}; mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; stmia r0!, {r4-r7}; subs r0, #32;"
#define RESTORE "adds r0, #16; ldmia r0!, {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7;" \
	"subs r0, #32; ldmia r0!, {r4-r7}; adds r0, #16; movs r3, #2; mvns r3, r3;"
#elif defined WIDE /* more than any real port does, in a helper */
#define SAVED_WORDS 72
NAKED(save, "stmdb r0!, {r4-r11}; str r1, [r0, #-252]; sub r0, #256; bx lr")
#define SAVE "bl save;"
#define RESTORE "add r0, #256; ldmia r0!, {r4-r11}; mvn r3, #2;"
#else
#define SAVED_WORDS 8
#if defined VARIABLE /* below a gap whose size is in memory */
#define SAVE TASK_IN_R1 "ldr r1, [r1, #4]; sub r0, r1; stmdb r0!, {r4-r11};"
#elif defined RELOADED /* through a pointer that is read back */
#define SAVE TASK_IN_R1 "str r0, [r1]; ldr r0, [r1]; stmdb r0!, {r4-r11};"
#else
#define SAVE "stmdb r0!, {r4-r11};"
#endif
#define RESTORE "ldmia r0!, {r4-r11}; mvn r3, #2;"
#endif

#define RESUME TASK_IN_R1 "ldr r0, [r1];" RESTORE "msr psp, r0; bx r3"
NAKED(begin, RESUME)
NAKED(change, "mrs r0, psp;" SAVE TASK_IN_R1 "str r0, [r1]; bl choose_next;" RESUME)

static uint32_t *first_context(uint32_t *top, body *entry)
{
	volatile uint32_t *frame = top - 8;
	frame[6] = (uint32_t)entry & ~1;
	frame[7] = 1 << 24;
#ifdef __ARM_FP
	frame[-1] = 0xfffffffd;
#endif
	return top - 8 - SAVED_WORDS;
}

static void semihost(int operation, const void *argument)
{
	register int r0 __asm__("r0") = operation;
	register const void *r1 __asm__("r1") = argument;
	__asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void put(const char *text) { semihost(4, text); }
static void quit(void) { semihost(0x18, (void *)0x20026); }

/* It has no name once it is inlined, and its literals follow the call. */
static inline __attribute__((always_inline)) void start_first(void)
{
#ifdef KEEPS_MSP
	__asm__ volatile("svc 0");
#else
	__asm__ volatile("ldr r0, =0xe000ed08; ldr r0, [r0]; ldr r0, [r0]; msr msp, r0; isb; svc 0; nop; .ltorg" ::: "r0");
#endif
}

void reset(void)
{
#ifdef __ARM_FP
	WORD(0xe000ed88) = 15 << 20;
	__asm__ volatile("dsb; isb");
#endif
	boot();
}

__attribute__((used, section(".first"))) static void (*const vectors[16])(void) = {(void *)_estack, reset, [11] = begin, [14] = change};
