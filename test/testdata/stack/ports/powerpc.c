/* The port to a PowerPC 440. A vector saves 160 bytes, and calls a handler from a table, all on the task's stack. */
#define ALIGNMENT 8
#define YIELD() __asm__ volatile("sc" ::: "memory")
#define CURRENT pxCurrentTCB
#include "kernel.h"

#define ROUTINE(name, code) __asm__(".text; .balign 16; .globl " #name ";" #name ":" code)
#define TASK "lis 3, pxCurrentTCB@ha; lwz 3, pxCurrentTCB@l(3);"
#define SAVE "stwu 1, -160(1); stmw 2, 40(1); stw 0, 36(1); mflr 0; stw 0, 16(1); mfsrr0 0; stw 0, 12(1);"
#define SERVE(n) "lis 3, handlers@ha; lwz 0, handlers@l + 4 * " #n "(3); mtlr 0; blrl;"
#define RESTORE "lwz 0, 12(1); mtsrr0 0; lwz 0, 16(1); mtlr 0; lwz 0, 36(1); lmw 2, 40(1); addi 1, 1, 160;"

#ifdef NESTS
#define OPEN "wrteei 1;"
#else
#define OPEN ""
#endif

#ifdef ENDING
/* A system call does more work than a tick, and hides its way to the end that they share. */
USED static void serve(void)
{
	volatile char room[300];
	for (int i = 0; i < 300; i++)
		room[i] = 1;
}

#define SETS_LINK "lis 3, 1f@h; ori 3, 3, 1f@l; mtlr 3; b serve"
#define RETURNS_ONWARD "bl serve; lis 3, 1f@h; ori 3, 3, 1f@l; mtlr 3; blr"
#define ASKS_WHERE "bl 3f; 3: mflr 3; addi 3, 3, 1f - 3b; mtlr 3; b serve"
#define LOADS_LINK "lis 3, 3f@ha; lwz 3, 3f@l(3); mtlr 3; b serve; .data; 3: .long 1f; .text"
#else
#define ENDING "b 1f"
#endif

ROUTINE(system_call, SAVE OPEN ENDING);
ROUTINE(tick, SAVE "1:" SERVE(0) "2:" RESTORE "rfi");
#if defined CRITICAL
ROUTINE(watchdog, SAVE SERVE(1) RESTORE "rfci");
#elif defined UNNAMED
__asm__(SAVE "bl prepare;" RESTORE "rfi");
#elif defined SHARES_END
__asm__(SAVE "bl prepare; b 2b");
#endif
ROUTINE(vPortYield, TASK "stw 1, 0(3); mflr 0; stw 0, 4(1); stwu 1, -32(1); bl choose_next; lwz 0, 36(1); mtlr 0;" TASK "lwz 1, 0(3); blr");
ROUTINE(vPortTickISR, "blr");
ROUTINE(vPortStartFirstTask, TASK "lwz 1, 0(3); li 0, 0; mtsrr1 0;" RESTORE "rfi");
__asm__(".section .first, \"ax\"; .globl reset; reset: lis 1, _estack - 16@ha; addi 1, 1, _estack - 16@l; bl main; .text");
void vPortStartFirstTask(void), vPortYield(void), system_call(void);
USED void (*handlers[2])(void);

static uint32_t *first_context(uint32_t *top, body *entry)
{
	top -= 42;
	top[3] = (uint32_t)entry;
	return top;
}

static void put(const char *text)
{
	while (*text)
		*(volatile char *)0xef600300 = *text++;
}

static void quit(void)
{
	for (;;)
		__asm__ volatile("mtspr 0x134, %0" : : "r"(3 << 28)); /* resets the machine */
}

static void start_first(void) { vPortStartFirstTask(); }
static void ignore(void) {}

USED int main(void)
{
	handlers[0] = vPortYield;
	handlers[1] = ignore;
	__asm__ volatile("mtspr 63, %0; mtspr 408, %0" : : "r"(system_call)); /* IVPR and IVOR8 each keep their half */
	boot();
}
