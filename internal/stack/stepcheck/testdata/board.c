/* Calls work in two tasks of a Cortex-M3, between which SysTick switches every few dozen instructions. */
void work(void);

enum { WORDS = 256, SAVED_WORDS = 16, PC = 14, XPSR = 15, THUMB = 1 << 24 };
static _Alignas(8) unsigned stacks[3][WORDS];
static unsigned *saved[2];
static unsigned switches;
static volatile unsigned *const systick = (unsigned *)0xe000e010;

static void task(void)
{
	for (;;)
		work();
}

/* The first task to be left is reset, which never goes on. */
unsigned *next_task(unsigned *sp)
{
	if (switches > 0)
		saved[switches % 2] = sp;
	switches++;
	if (switches == 300)
		__asm__ volatile("movs r0, 0x18; ldr r1, =0x20026; bkpt 0xab"); /* semihosting's exit */
	systick[1] = 40 + switches % 37;
	return saved[switches % 2];
}

__attribute__((naked)) static void tick(void)
{
	__asm__("mrs r0, psp; stmdb r0!, {r4-r11}; bl next_task; ldmia r0!, {r4-r11}; msr psp, r0; mvn lr, 2; bx lr");
}

void reset(void)
{
	static unsigned unused[SAVED_WORDS];
	for (int i = 0; i < 2; i++) {
		saved[i] = stacks[i] + WORDS - SAVED_WORDS;
		saved[i][PC] = (unsigned)task & ~1;
		saved[i][XPSR] = THUMB;
	}
	__asm__ volatile("msr psp, %0" : : "r"(unused + SAVED_WORDS) : "memory");
	systick[1] = 100;
	systick[0] = 7;
	for (;;) {}
}

__attribute__((section(".vectors"))) void *const vectors[16] = {stacks[2] + WORDS, reset, [15] = tick};
