/* Callbacks that are kept where the file has no object, or that travel in ways which the code does not show.
   Each call also has a light target that is easy to find, so that a lost one is not made up for by a later rule. */
#include "painted.h"

typedef int action(int);
typedef __UINTPTR_TYPE__ word;
struct timer { int id; action *run; };

HOLDER(light, 16)
HOLDER(heavy, 1200)

static struct timer idle = {0, light};
APART int fire(struct timer *t) { return t->run(1) + 1; }
APART void arm(struct timer *t, action *f) { t->run = f; }
CASE_WANTING(when_idle, "covered") { sink = fire(&idle); }

#if defined AFTER_VARIABLES
extern char _end[];
struct timer *volatile block;

CASE_WANTING(after_the_variables, "covered")
{
	block = (struct timer *)_end;
	arm(block, heavy);
	sink = fire(block);
}
#elif defined MERGED
/* A compiler that merges globals reaches each from the address of the first. */
__asm__(".pushsection .data; .balign 8\n"
	".type first, %object; .size first, 8; first: .zero 8\n"
	".type second, %object; .size second, 16; second: .zero 16; .popsection");
extern __attribute__((visibility("hidden"))) char first[];
extern __attribute__((visibility("hidden"))) struct timer second;
char *volatile base = first;
action *volatile also = heavy;

CASE_WANTING(from_another_variable, "covered")
{
	arm(&second, also);
	sink = fire((struct timer *)(base + 8));
}
#elif defined BY_BITS
/* No bit of the result is a copy of one of the argument. */
static volatile word copy;
APART void append(int bit) { copy = 2 * copy + bit; }
APART void append_zero(void) { append(0); }
APART void append_one(void) { append(1); }

APART word rebuild(word n)
{
	for (unsigned i = 0; i < 8 * sizeof n; i++, n <<= 1)
		if ((__INTPTR_TYPE__)n < 0)
			append_one();
		else
			append_zero();
	return copy;
}

CASE_WANTING(rebuilt_from_branches, "covered")
{
	volatile word address = (word)heavy;
	struct timer t = {0, zero ? light : (action *)rebuild(address)};
	sink = fire(&t);
}
#endif
