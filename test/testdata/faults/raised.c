/* Firmware that raises an error as Zephyr does: by assembly that loads a reason and does not tell the compiler. */
#define APART __attribute__((noipa, used))
volatile int out;
char z_interrupt_stacks[128];

#ifdef __riscv
APART void _StackCheckHandler(void) { __asm__ volatile("li a0, 2; ecall"); __builtin_unreachable(); }
APART void neighbour(void) { volatile int notes[4]; notes[0] = out; }
APART void start(void) { _StackCheckHandler(); }
#else
extern char __StackTop[];
APART __attribute__((naked)) void parked(void) { __asm__ volatile("b parked"); }
APART __attribute__((naked)) void on_fault(void) { __asm__ volatile("mrs r0, psp; b parked"); }

APART void culprit(int count, int other)
{
	__asm__ volatile("movs r0, #3; " TRAP);
	out = count;
	out = other;
}

APART void prepare(int n) { volatile int notes[4]; notes[0] = n; culprit(n, 88); out = notes[0]; }
APART void start(void) { prepare(77 + out); out = 0; }
__attribute__((section(".first"), used)) void *const vectors[12] = {__StackTop, start, [3] = on_fault, [11] = on_fault};
#endif
