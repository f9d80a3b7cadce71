/* Runs each case on a painted stack, and prints "NAME ADDRESS BYTES WANT". BYTES is the distance
   from the stack pointer just before the call to the lowest byte that changed.

   Given the argument "once" it runs each case a single time, for those that cannot be repeated.
   Given "unpainted" it also paints and prints nothing, so that a log of the run is short. */
#include "painted.h"

#include <stddef.h>

#ifdef __arm__
enum { STACK_ALIGNMENT = 8 };
#else
enum { STACK_ALIGNMENT = 16 };
#endif
enum { STACK_SIZE = 160 * 1024, LARGEST_ALIGNMENT = 256, MARGIN = 1024, HEADER = 16 };

void call_on_stack(void (*function)(void), void *top);
void write_out(const char *text, size_t length);
extern struct painted_case __start_painted_cases[], __stop_painted_cases[];

#ifdef __XTENSA__ /* whose linker takes the two ends of a section for one literal */
static struct painted_case *volatile end_of_cases = __stop_painted_cases;
#define __stop_painted_cases end_of_cases
#endif

volatile int zero, sink;
static _Alignas(LARGEST_ALIGNMENT) unsigned char stack[STACK_SIZE + HEADER];

static size_t run_painted(void (*run)(void), unsigned char *top, size_t room, unsigned char paint)
{
	size_t pattern = (size_t)-1 / 255 * paint;
	volatile size_t *bottom = (size_t *)(top - room), *word;
	for (word = bottom; word < (size_t *)top; word++)
		*word = pattern;
	call_on_stack(run, top);
	for (word = bottom; word < (size_t *)top && *word == pattern;)
		word++;
	volatile unsigned char *byte = (unsigned char *)word;
	while (byte < top && *byte == paint)
		byte++;
	return top - byte;
}

/* Two paints show a byte that is written with the value of one. The cost of realigning a frame
   depends on where the stack starts, so every start is tried. */
static size_t measure(void (*run)(void))
{
	size_t most = run_painted(run, stack + STACK_SIZE, STACK_SIZE, 0xc3);
	size_t room = (most + MARGIN) & -STACK_ALIGNMENT;
	for (int skew = 0; skew < LARGEST_ALIGNMENT; skew += STACK_ALIGNMENT)
		for (int second = 0; second < 2; second++) {
			size_t used = run_painted(run, stack + STACK_SIZE - skew, room, second ? 0x3c : 0xc3);
			if (used > most)
				most = used;
		}
	return most;
}

static void print(const char *text)
{
	const volatile char *end = text;
	while (*end)
		end++;
	write_out(text, end - text);
}

static void print_number(size_t n)
{
	char digits[2 * sizeof n];
	for (int i = sizeof digits; i--; n >>= 4)
		digits[i] = "0123456789abcdef"[n & 15];
	print(" 0x");
	write_out(digits, sizeof digits);
}

int main(int argc, char **argv)
{
	char mode = argc > 1 ? argv[1][0] : 0;
	for (struct painted_case *c = __start_painted_cases; c < __stop_painted_cases; c++) {
		if (mode == 'u') {
			call_on_stack(c->run, stack + STACK_SIZE);
			continue;
		}
		print(c->name);
		print_number((size_t)c->run);
		print_number(mode == 'o' ? run_painted(c->run, stack + STACK_SIZE, STACK_SIZE, 0xc3) : measure(c->run));
		print(" ");
		print(c->want);
		print("\n");
	}
	return 0;
}
