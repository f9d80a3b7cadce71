/* A Cortex-M under QEMU. The reset handler paints the main stack, runs the case, and prints how much was used. */
#include <stdint.h>

typedef void handler(void);
extern uint32_t stack_start[], stack_end[];
void run(void);

#define WORD(address) (*(volatile uint32_t *)(address))
#define IN(name) __attribute__((used, section(name)))
#define APART __attribute__((noipa))
#define VTOR 0xe000ed08
#define FIRST_VECTORS (handler *)stack_end, reset

#define NEEDING(name, bytes) \
	APART void name(void) \
	{ \
		volatile char room[bytes]; \
		room[0] = room[(bytes) - 1] = 1; \
	}

NEEDING(shallow, 8)
NEEDING(deep, 1200)

static inline __attribute__((always_inline)) void interrupt(int number)
{
	WORD(0xe000e100) = WORD(0xe000e200) = 1u << number;
	__asm__ volatile("dsb; isb" ::: "memory");
}

static inline __attribute__((always_inline)) void semihost(int operation, const void *argument)
{
	register int r0 __asm__("r0") = operation;
	register const void *r1 __asm__("r1") = argument;
	__asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void reset(void)
{
	enum { WRITE = 4, EXIT = 0x18, PAINT = 0x5a5a5a5a };
	static char digits[5];
	volatile uint32_t *word, *top;
	__asm__ volatile("mov %0, sp" : "=r"(top));
	for (word = stack_start; word < top; word++)
		*word = PAINT;
	run();
	for (word = stack_start; *word == PAINT;)
		word++;
	for (unsigned i = 4, used = 4 * (stack_end - word); i--; used >>= 4)
		digits[i] = "0123456789abcdef"[used & 15];
	semihost(WRITE, digits);
	for (;;)
		semihost(EXIT, (void *)0x20026);
}
