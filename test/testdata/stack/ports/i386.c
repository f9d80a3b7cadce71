/* The port to i386. A yield calls the scheduler on the task's stack, unless it MOVES to the interrupt stack. */
#define ALIGNMENT 32
#ifdef ENDING
#define YIELD() __asm__ volatile("int $0x1f; int $0x20" ::: "memory")
#else
#define YIELD() __asm__ volatile("int $0x20" ::: "memory")
#endif
#define CURRENT pxCurrentTCB
#include "kernel.h"

#define ROUTINE(name, code) __asm__(".text; .globl " #name ";" #name ":" code)
#define SAVE "mov pxCurrentTCB, %eax; mov %esp, (%eax);"

#if defined MOVES
#define ENTER "cmpl $0, nesting; jne 1f;" SAVE "mov ulTopOfSystemStack, %esp; 1: sti; sub $300, %esp; call choose_next; add $300, %esp; cli;"
#elif defined NESTS
#define ENTER SAVE "sti; call choose_next; cli;"
#elif defined VARIABLE
#define ENTER SAVE "sub nesting, %esp; call choose_next;"
#elif defined RESUMES
#define ENTER SAVE "call choose_next; mov pxCurrentTCB, %eax; mov (%eax), %esp; call prepare;"
#else
#define ENTER SAVE "call choose_next;"
#endif

USED uint32_t nesting, *ulTopOfSystemStack = _estack;
ROUTINE(vPortYieldCall, "pusha;" ENTER "jmp vPortStartFirstTask");
ROUTINE(vPortTimerHandler, "pusha; popa; iret");
ROUTINE(vPortStartFirstTask, "mov pxCurrentTCB, %eax; mov (%eax), %esp; popa; iret");
__asm__(".section .first, \"ax\"; .long 0x1badb002, 0, -0x1badb002; .globl reset; reset: mov $_estack, %esp; call main; .text");
void vPortStartFirstTask(void), vPortYieldCall(void);

/* Nothing calls this, and it loses no register before it leaves the file. It is no handler. */
ROUTINE(to_rom, "push %eax; sub $40, %esp; pushl $1; call 0x4000; add $48, %esp; ret");

#ifdef SPLITS
/* What libgcc's __morestack needs, which is linked in and never called. */
#define STUB(name) void name(void) {}
STUB(__morestack_block_signals) STUB(__morestack_unblock_signals) STUB(__morestack_load_mmap) STUB(_Unwind_Resume) STUB(__gcc_personality_v0)
STUB(__generic_morestack) STUB(__generic_releasestack) STUB(__generic_findstack) STUB(__generic_morestack_set_initial_sp)
#endif

static uint32_t *first_context(uint32_t *top, body *entry)
{
	top -= 3; /* a spare word, the argument and the return address */
	top[-1] = 0;
	top[-2] = 8;
	top[-3] = (uint32_t)entry;
	return top - 11;
}

static void send(uint16_t port, char byte) { __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port)); }

static void put(const char *text)
{
	while (*text)
		send(0x3f8, *text++);
}

static void quit(void)
{
	for (;;)
		send(0x64, 0xfe); /* resets the machine */
}

static void start_first(void) { vPortStartFirstTask(); }

static uint32_t gates[0x21][2];
static void set_gate(int number, uint32_t handler)
{
	gates[number][0] = 8 << 16 | (handler & 0xffff);
	gates[number][1] = (handler & 0xffff0000) | 0x8e00;
}

#ifdef OWN
/* The application's own handler, which the tasks raise in place of every other yield. */
__attribute__((interrupt)) static void on_device(void *frame)
{
	prepare();
#ifdef YIELDS
	__asm__ volatile("int $0x21");
#endif
	__asm__ volatile("" ::: "memory");
}

__asm__(".text; either: xorl $1, nesting; jz vPortYieldCall; jmp on_device");
void either(void);
USED static void *const kept = on_device;
#define HANDLER either
#elif defined ENDING
/* The same in assembly, with a last step that hides the way to an iret, or has none. */
USED static void serve(void)
{
	volatile char room[300];
	for (int i = 0; i < 300; i++)
		room[i] = 1;
}

#define CHAINS "pusha; call serve; popa; jmp *older"
#define CHAINS_BY_RET "pusha; call serve; popa; pushl older; ret"
#define CHAINS_AFTER_HELPER "call 1f; jmp *older; 1: pusha; call serve; popa; ret"
#define PUSHES_RETURN "pusha; push $1f; jmp serve; 1: popa; iret"
#define LOADS_RETURN "pusha; pushl 2f; jmp serve; .data; 2: .long 1f; .text; .globl rest; rest: 1: popa; iret"
#define RETURNS_FAR "pusha; call serve; popa; pushl 8(%esp); popf; lret $4"
#define RETURNS_NEAR "pusha; call serve; popa; pushl 8(%esp); popf; ret $8"
#define JUMPS_BY_IRET "pusha; push $1f; pushf; push %cs; push $serve; iret; 1: popa; iret"
#define SAVES_NOTHING "sub $400, %esp; movl $1, (%esp); add $400, %esp; jmp *older"
#ifdef INSIDE
__asm__(".text; .type around, @function; around: ret; on_device:" ENDING "; .size around, . - around");
#else
ROUTINE(on_device, ENDING);
#endif
void on_device(void), vPortTimerHandler(void);
USED void (*older)(void) = vPortTimerHandler;
#define HANDLER vPortYieldCall
#else
#define HANDLER vPortYieldCall
#endif

USED int main(void)
{
	static const uint64_t segments[] = {0, 0x00cf9b000000ffff};
	static const struct __attribute__((packed)) { uint16_t limit; const void *base; } gdt = {15, segments}, idt = {sizeof gates - 1, gates};
	send(0x21, 0xff); /* masks the timer */
	set_gate(0x20, (uint32_t)HANDLER);
#ifdef ENDING
	set_gate(0x1f, (uint32_t)on_device);
#endif
	__asm__ volatile("lgdt %0; lidt %1" : : "m"(gdt), "m"(idt) : "memory");
	boot();
}
