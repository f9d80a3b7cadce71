/* Raises each exception from the deepest point of main, and prints how much of each stack was used, by semihosting. */
#define APART __attribute__((noinline, used))
#define HOLD(bytes) volatile char held[bytes]; for (int i = 0; i < bytes; i++) held[i] = 1
#define HANDLER(kind) __attribute__((interrupt(kind), target("arm")))
#define VIC(offset) (*(volatile unsigned *)(0x10140000 + (offset)))

enum { SELECT = 0xc, ENABLE = 0x10, RAISE = 0x18, LOWER = 0x1c, PAINT = 0xc5, SIZE = 2048 };

_Alignas(8) char stacks[6][SIZE] = {[0 ... 5] = {[0 ... SIZE - 1] = PAINT}};

APART void serve_irq(void) { HOLD(300); VIC(LOWER) = 1; }
APART void serve_fiq(void) { HOLD(200); VIC(LOWER) = 2; }
APART void serve_call(void) { HOLD(400); }
APART void emulate(void) { HOLD(500); }
APART void report(void) { HOLD(600); }
HANDLER("FIQ") void on_fiq(void) { serve_fiq(); }
HANDLER("UNDEF") void on_undefined(void) { emulate(); }
HANDLER("SWI") void on_prefetch_abort(void) { report(); }

/* It leaves the mode as it is. */
APART __attribute__((target("arm"))) void unmask(void)
{
	unsigned status;
	__asm__ volatile("mrs %0, cpsr" : "=r"(status));
	__asm__ volatile("msr cpsr_c, %0" : : "r"(status & ~0xc0));
}

APART __attribute__((target("arm"))) void provoke(void)
{
	HOLD(100);
	VIC(SELECT) = 2;
	VIC(ENABLE) = 3;
	for (int line = 1; line <= 2; line++)
		for (VIC(RAISE) = line; VIC(RAISE);)
			;
	/* The last is a breakpoint, whose handler returns past it. */
	__asm__ volatile("svc 0; .inst 0xe7f001f1; bkpt 1" : : : "r12", "memory");
}

APART __attribute__((target("arm"))) void semihost(int operation, const void *argument)
{
	register int r0 __asm__("r0") = operation;
	register const void *r1 __asm__("r1") = argument;
	__asm__ volatile("svc 0x123456" : "+r"(r0) : "r"(r1) : "memory");
}

int main(void)
{
	static char text[] = "0x000 ";
	unmask();
	provoke();
	for (int bank = 0; bank < 6; bank++) {
		int used = SIZE;
		while (used && stacks[bank][SIZE - used] == PAINT)
			used--;
		for (int digit = 0; digit < 3; digit++)
			text[4 - digit] = "0123456789abcdef"[used >> 4 * digit & 15];
		semihost(4, text);
	}
	semihost(0x18, (void *)0x20026);
}
