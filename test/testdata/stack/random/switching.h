/* A Cortex-M with interrupts, system calls and a context switch. Its reset handler runs the harness. */
#define REGISTER(address) (*(volatile unsigned *)(address))
#define SETTLE __asm__ volatile("dsb; isb" ::: "memory")
#define RAISE(number) do { BARRIER; REGISTER(0xe000e100) = REGISTER(0xe000e200) = 1u << (number); SETTLE; } while (0)
#define KEPT __attribute__((used))

int main(int, char **);
static _Alignas(8) char first_stack[1024];

KEPT void reset(void)
{
	static char *arguments[] = {"", "unpainted"};
#ifdef __ARM_FP
	REGISTER(0xe000ed88) = 15 << 20;
	SETTLE;
#endif
	main(2, arguments);
	for (;;)
		__asm__ volatile(".syntax unified; movs r0, 0x18; ldr r1, =0x20026; bkpt 0xab; .ltorg");
}

/* The services find their arguments, and leave their result, where the processor saved the registers. */
enum { ECHO, KEEP, FETCH, STORE, LOAD };
KEPT void serve(word *saved)
{
	static word kept;
	switch (saved[0]) {
	case ECHO: saved[0] = saved[1]; break;
	case KEEP: kept = saved[1]; break;
	case FETCH: saved[0] = kept; break;
	case STORE: *(word *)saved[2] = saved[1]; break;
	case LOAD: saved[0] = *(word *)saved[1]; break;
	}
}
__attribute__((naked)) static void on_svc(void) { __asm__("mov r0, sp; ldr r1, =serve; bx r1; .ltorg"); }

static inline word service(word number, word first, word second)
{
	register word r0 __asm__("r0") = number, r1 __asm__("r1") = first, r2 __asm__("r2") = second;
	__asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2) : "memory");
	return r0;
}

/* A task runs on the process stack until it yields, and is never resumed. */
KEPT word *next_top;
KEPT word creator[10];
__attribute__((naked)) static void on_pendsv(void)
{
	__asm__(".syntax unified; ldr r0, =creator; mov r1, lr; lsls r2, r1, 29; bmi 1f;"
		"stm r0!, {r1, r4-r7}; mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; stm r0!, {r4-r7};"
		"ldr r0, =next_top; ldr r0, [r0]; msr psp, r0; movs r0, 2; mvns r0, r0; bx r0;"
		"1: adds r0, 20; ldm r0!, {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7;"
		"subs r0, 36; ldm r0!, {r1, r4-r7}; bx r1; .ltorg");
}
#define YIELD do { BARRIER; REGISTER(0xe000ed04) = 1 << 28; SETTLE; } while (0)

static APART void run_task(void (*entry)(void *), void *argument, word *top)
{
	top[-1] = 1 << 24;
	top[-2] = (word)entry & ~1;
	top[-8] = (word)argument;
	next_top = top - 8;
	YIELD;
}

#define EACH_INTERRUPT(do) do(0) do(1) do(2) do(3) do(4) do(5) do(6) do(7) do(8) do(9) do(10) do(11) do(12) do(13) do(14) do(15)
#define DECLARE(number) __attribute__((weak)) void irq##number(void);
#define LIST(number) irq##number,
EACH_INTERRUPT(DECLARE)
KEPT __attribute__((section(".vectors"))) void *const vectors[] = {
	first_stack + sizeof first_stack, reset, [11] = on_svc, [14] = on_pendsv, 0, EACH_INTERRUPT(LIST)
};
