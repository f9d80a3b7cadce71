/* Callbacks that are kept where the file has no object, or are reached from the address of another.
   Each call also has a light target that is easy to find, so that a lost one is not made up for by a later rule. */
#include "painted.h"

typedef int action(int);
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
#endif
