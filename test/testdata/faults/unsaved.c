/* A fault whose handler takes the registers that a call preserves, and does not save them. */
#define APART __attribute__((noipa))

extern char __StackTop[];
void start(void), on_fault(void);
__attribute__((section(".first"), used)) static void *const vectors[] = {__StackTop, start, on_fault, on_fault};

APART void note(int n) {}

APART void park(void) { __asm__ volatile("parked: b parked"); }

#ifdef NAKED
__attribute__((naked)) void on_fault(void) { __asm__("movs r4, #1; movs r5, #1; movs r6, #1; b park"); }
#else
APART __attribute__((noreturn)) void complain(int a, int b, int c)
{
	for (;;) {
		note(a), note(b), note(c);
		park();
	}
}

void on_fault(void) { complain(1, 1, 1); }
#endif

APART int culprit(volatile int *device, int count)
{
	note(0);
	device[3] = count;
	note(0);
	return count + *device;
}

volatile int given = 77;

void start(void)
{
	note(culprit((int *)DEVICE, given));
	for (;;) {}
}
