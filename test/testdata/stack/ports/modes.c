/*
 * The ports to Arm's A and R profiles and to the ARM9, on QEMU's versatilepb. A task yields by raising an IRQ.
 * Tasks run in System mode, or with THREADX in Supervisor mode. With USER_LIST the handler stays in its own mode.
 */
#define ALIGNMENT 16
#define YIELD() (WORD(0x10140018) = 2)
#ifdef THREADX
#define CURRENT _tx_thread_current_ptr
#define MODE_BITS 0x13
#define RESUME "_tx_thread_schedule"
#else
#define CURRENT pxCurrentTCB
#define MODE_BITS 0x1f
#define RESUME "vPortRestoreTaskContext"
#endif
#include "kernel.h"

#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)
#define MODE TEXT(MODE_BITS)
#define ROUTINE(name, code) __asm__(".text; .arm; .balign 4; .globl " name "; .type " name ", %function;" name ":" code "; .ltorg; .size " name ", . - " name)
#define TASK "ldr r0, =" TEXT(CURRENT) "; ldr r0, [r0];"
#define LOWER "ldr r0, =0x1014001c; mov r1, #2; str r1, [r0];"

#if defined __ARM_FP
#define SAVE "cmp r0, #0; vpushne {d0-d15}; vpushne {d16-d31};"
#define RESTORE "vpop {d16-d31}; vpop {d0-d15};"
#define MORE_WORDS 64
#else
#define RESTORE ""
#define MORE_WORDS 0
#if defined VARIABLE
#define SAVE "ldr r1, [r0, #4]; sub sp, sp, r1;"
#elif defined RELOADED
#define SAVE "ldr r1, [r0]; stmdb r1, {r4-r11};"
#elif defined NESTS
#define SAVE "cpsie i;"
#else
#define SAVE ""
#endif
#endif

#ifdef DISPATCH
#define ASKS "bl ask"
#define LOADS "ldr r0, =0x10140030; ldr r0, [r0]; blx r0"
/* The FIQ calls the handler that the interrupt controller holds. That one borrows the task's stack, unless it STAYS. */
ROUTINE("dispatch", "push {r0-r3, r12, lr};" DISPATCH "; pop {r0-r3, r12, lr}; subs pc, lr, #4");
#ifdef STAYS
ROUTINE("borrow", "bx lr");
#else
ROUTINE("borrow", "cps #" MODE "; push {r0-r12}; pop {r0-r12}; cps #0x11; bx lr");
#endif
void borrow(void);
USED void device(void) { borrow(); WORD(0x10140030) = 0; }
USED void harmless(void) {}
USED void ask(void) { ((void (*)(void))WORD(0x10140030))(); }
#endif

#ifdef USER_LIST
ROUTINE(RESUME, TASK "ldr lr, [r0]; ldr r0, [lr, #64]; msr spsr_fsxc, r0; ldm lr, {r0-lr}^; ldr lr, [lr, #60]; movs pc, lr");
ROUTINE("interrupt", "push {r0}; sub sp, sp, #4; stm sp, {sp}^; pop {r0}; sub lr, lr, #4; str lr, [r0, #-8]; sub lr, r0, #68; pop {r0};"
	"stm lr, {r0-lr}^; mrs r0, spsr; str r0, [lr, #64];" TASK "str lr, [r0];" LOWER "bl choose_next; b " RESUME);
#define CONTEXT_WORDS 17
#else
ROUTINE(RESUME, "cps #" MODE ";" TASK "ldr sp, [r0];" RESTORE "pop {r0-r12, lr}; rfeia sp!");
ROUTINE("interrupt", "sub lr, lr, #4; srsdb sp!, #" MODE "; cps #" MODE "; push {r0-r12, lr};" TASK SAVE "str sp, [r0];" LOWER
#ifdef LEAVES
	"cps #0x12;"
#endif
	"bl choose_next; b " RESUME);
#define CONTEXT_WORDS 16
#endif

#ifdef VECTORED
#define IRQ "ldr pc, [pc, #-0xff0]"
void interrupt(void);
#else
#define IRQ "b interrupt"
#endif

#ifdef FAST
/* It never runs here, but may on top of any switch. */
ROUTINE("fast", "cps #" MODE "; sub sp, sp, #" TEXT(FAST) "; add sp, sp, #" TEXT(FAST) "; cps #0x11; subs pc, lr, #4");
#define FIQ "b fast"
#elif defined DISPATCH
#define FIQ "b dispatch"
#else
#define FIQ "b ."
#endif

__asm__(".section .first, \"ax\"; .arm; vectors: b reset; b .; b .; b .; b .; nop;" IRQ ";" FIQ);
ROUTINE("reset", "msr cpsr_c, #0xd2; ldr sp, =0x200000; msr cpsr_c, #0xd3; ldr sp, =_estack;"
#ifdef __ARM_FP
	"mov r0, #0xf00000; mcr p15, 0, r0, c1, c0, 2; isb; mov r0, #0x40000000; vmsr fpexc, r0;"
#endif
	"bl main; b .");
void resume(void) __asm__(RESUME);

static uint32_t *first_context(uint32_t *top, body *entry)
{
	top[-1] = MODE_BITS | ((uint32_t)entry & 1) << 5;
	top[-2] = (uint32_t)entry & ~1;
#ifdef USER_LIST
	top[-4] = (uint32_t)top;
#endif
	return top - CONTEXT_WORDS - MORE_WORDS;
}

static void put(const char *text)
{
	while (*text)
		WORD(0x101f1000) = *text++;
}

static void quit(void)
{
	WORD(0x10000020) = 0xa05f;
	for (WORD(0x10000040) = 0x105;;)
		;
}

/* A critical section, which without optimization keeps the status in a variable. */
static void start_first(void)
{
	unsigned status, *here = &count;
	__asm__ volatile("mrs %0, cpsr" : "=r"(status));
	*here = count;
	__asm__ volatile("msr cpsr_c, %0" : : "r"(status));
	resume();
}

USED int main(void)
{
#ifdef VECTORED
	WORD(0xfffff100) = (uint32_t)interrupt;
#endif
#ifdef DISPATCH
	WORD(0x10140034) = (uint32_t)device;
#endif
	WORD(0x10140010) = 2;
	boot();
}
