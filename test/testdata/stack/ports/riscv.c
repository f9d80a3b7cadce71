/* The port to RISC-V. A trap saves 128 bytes on the task's stack, and moves to the main stack unless it STAYS. */
#define ALIGNMENT 16
#ifdef SLOTS
#define YIELD() __asm__ volatile("sw %0, 0(%1); csrsi mie, 8; csrsi mstatus, 8; csrci mstatus, 8; ecall" :: "r"(1), "r"(0x2000000) : "memory")
#else
#define YIELD() __asm__ volatile("ecall" ::: "memory")
#endif
#define CURRENT pxCurrentTCB
#include "kernel.h"

#define EACH(operation) ".irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31;" \
	operation " x\\n, 4 * \\n(sp); .endr;"
#define ROUTINE(name, code) __asm__(".text; .balign 64; .globl " #name "; .type " #name ", @function;" #name ":" code "; .size " #name ", . - " #name)

#if defined STAYS
#define MOVE ""
#elif defined NESTS
#define MOVE "csrsi mstatus, 8;"
#elif !defined MOVE
#define MOVE "la sp, _estack;"
#endif

#ifdef SETS_LINK
USED static void acknowledge(void) { __asm__ volatile(""); }
#define FIRST "la ra, 1f; j acknowledge; 1:"
#else
#define FIRST ""
#endif

ROUTINE(xPortStartFirstTask, "lw t0, pxCurrentTCB; lw sp, 0(t0); lw t0, 0(sp); csrw mepc, t0; li t0, 0x1800; csrs mstatus, t0;"
	EACH("lw") "addi sp, sp, 128; mret");
ROUTINE(trap, "addi sp, sp, -128;" EACH("sw") "csrr t0, mepc; addi t0, t0, 4; sw t0, 0(sp); lw t0, pxCurrentTCB; sw sp, 0(t0);"
	MOVE FIRST "call choose_next; j xPortStartFirstTask");
ROUTINE(unused, "j unused");
#ifdef SLOTS /* 1 and 2. The software interrupt's slot follows them, and its handler stays on the task's stack. */
#define WITH_DATA "j unused; .word 0"
#define WITH_SYMBOL "j unused; .globl two; .type two, @function; two: j unused"
#define WITH_FUNCTION ".type one, @function; one: csrr zero, mcause; mret"
USED __attribute__((interrupt)) void soft(void)
{
	volatile char room[260];
	room[0] = room[259] = 1;
	WORD(0x2000000) = 0;
}
__asm__(".text; .balign 64; .globl table; table: .option push; .option norvc; j trap;" SLOTS "; j soft; .option pop");
#else
ROUTINE(table, ".option push; .option norvc; j trap; j unused; j unused; .option pop");
#endif
__asm__(".section .first, \"ax\"; .globl reset; .type reset, @function; reset: la sp, _estack; j main; .size reset, . - reset; .text");
void xPortStartFirstTask(void), trap(void), table(void);

static uint32_t *first_context(uint32_t *top, body *entry)
{
	top[-32] = (uint32_t)entry;
	return top - 32;
}

static void put(const char *text)
{
	while (*text)
		*(volatile char *)0x10000000 = *text++;
}

static void quit(void) { WORD(0x100000) = 0x5555; }
static void start_first(void) { xPortStartFirstTask(); }

APART void install(uint32_t vector) { __asm__ volatile("csrw mtvec, %0" : : "r"(vector)); }

USED int main(void)
{
#if defined VECTORED || defined SLOTS
	install((uint32_t)table + 1);
#elif defined VARIABLE
	static volatile uint32_t vector = (uint32_t)trap;
	install(vector);
#else
	install((uint32_t)trap);
#endif
#ifdef MORE_TASKS
	MORE_TASKS;
#endif
	boot();
}
