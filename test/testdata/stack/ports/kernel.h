/*
 * A kernel whose two tasks take turns, and the application on top of it. The file that includes this is its port.
 * After some turns it prints "NAME PAINTED" for each task and for the main stack.
 *
 * It goes by the names of FreeRTOS, or with ZEPHYR or THREADX by those of that kernel.
 */
#include <stdint.h>

#define APART __attribute__((noipa))
#define USED __attribute__((used))
#define WORD(address) (*(volatile uint32_t *)(address))
#define PAINT 0x5a5a5a5a
#define WORDS 256

typedef void body(void *);
struct task { uint32_t *sp, registers[8], *stack; const char *name; };

extern uint32_t _sstack[], _estack[];
static void put(const char *text), quit(void), start_first(void);
static uint32_t *first_context(uint32_t *top, body *entry);

static struct task tasks[2];
static unsigned count;
USED struct task *volatile CURRENT;

static void report(const char *name, uint32_t *stack, uint32_t *end)
{
	static char digits[] = " 0000\n";
	while (*stack == PAINT)
		stack++;
	for (unsigned i = 4, used = 4 * (end - stack); i; i--, used >>= 4)
		digits[i] = "0123456789abcdef"[used & 15];
	put(name);
	put(digits);
}

USED APART void choose_next(void)
{
	static unsigned turns;
	volatile char room[64];
	room[0] = room[63] = 1;
	CURRENT = &tasks[++turns & 1];
	if (turns < 8)
		return;
	for (unsigned i = 0; i < count; i++)
		report(tasks[i].name, tasks[i].stack, tasks[i].stack + WORDS);
	report("main", _sstack, _estack);
	quit();
}

static void add(body *entry, const char *name, uint32_t *stack, unsigned skipped)
{
	for (unsigned i = 0; i < WORDS; i++)
		((volatile uint32_t *)stack)[i] = PAINT;
	tasks[count].stack = stack;
	tasks[count].name = name;
	tasks[count].sp = first_context(stack + WORDS - skipped, entry);
	CURRENT = &tasks[count++];
}

static _Alignas(16) uint32_t stacks[2][WORDS];

#ifdef ZEPHYR
APART void z_setup_new_thread(void *thread, uint32_t *stack, unsigned bytes, body *entry, void *a, void *b, void *c,
	int priority, int options, const char *name)
{
	add(entry, name, stack, 0);
}
#define CREATE(entry, i) z_setup_new_thread(0, stacks[i], sizeof stacks[i], entry, 0, 0, 0, 0, 0, #entry)
#elif defined THREADX
APART void _tx_thread_create(void *thread, const char *name, body *entry, void *argument, uint32_t *stack, unsigned bytes)
{
	add(entry, name, stack, ALIGNMENT / 4);
}
#define CREATE(entry, i) _tx_thread_create(0, #entry, entry, 0, stacks[i], sizeof stacks[i])
#else
APART void xTaskCreateStatic(body *entry, const char *name, unsigned words, void *argument, int priority, uint32_t *stack, void *block)
{
	add(entry, name, stack, ALIGNMENT / 4);
}
#define CREATE(entry, i) xTaskCreateStatic(entry, #entry, WORDS, 0, 0, stacks[i], 0)
#endif

#ifdef __ARM_FP
static volatile float level = 1;
#else
static volatile int level = 1;
#endif

/* Each is switched out at its deepest. */
APART void counts(void *unused)
{
	for (volatile char room[100];; room[0] = room[99] = 1)
		YIELD();
}

APART void scales(void *unused)
{
	for (volatile char room[200];; room[0] = room[199] = 1) {
		level *= 3;
		YIELD();
	}
}

APART void prepare(void)
{
	volatile char room[600];
	room[0] = room[599] = 1;
}

static inline __attribute__((always_inline)) void boot(void)
{
	for (volatile uint32_t *word = _sstack; word < _estack - 32; word++)
		*word = PAINT;
	prepare();
	CREATE(counts, 0);
	CREATE(scales, 1);
	CURRENT = &tasks[0];
	start_first();
}
