/* Pointers whose value changes in a way that is easy to miss. Each starts at a shallow function, and a deep one runs. */
#include "painted.h"

#include <stdint.h>

/* Clang has no headers for newlib. */
__attribute__((returns_twice)) int setjmp(void *);
__attribute__((noreturn)) void longjmp(void *, int);

typedef int step(int);

HOLDER(shallow_step, 8)
HOLDER(deep_step, 900)

static long long retry[64];

APART void fail(void)
{
	if (!zero)
		longjmp(retry, 1);
}

CASE_WANTING(pointer_set_before_longjmp, "covered")
{
	step *volatile cleanup = shallow_step;
	if (setjmp(retry)) {
		sink = cleanup(1);
		return;
	}
	cleanup = deep_step;
	fail();
}

struct request { step *done; };
struct { struct request *head, *tail; } pending;
uintptr_t disguised;

APART void complete_head(void) { pending.head->done = deep_step; }
APART void complete_disguised(void) { ((struct request *)(disguised ^ zero))->done = deep_step; }

/* Compilers store the two copies through a vector register. */
CASE_WANTING(frame_stored_twice, "covered")
{
	struct request r = {shallow_step};
	pending.head = pending.tail = &r;
	complete_head();
	sink = r.done(1);
}

CASE_WANTING(frame_in_exclusive_or, "covered")
{
	struct request r = {shallow_step};
	disguised = (uintptr_t)&r ^ zero;
	complete_disguised();
	sink = r.done(1);
}

#if !defined __ARM_ARCH_6M__ && !defined __ARM_ARCH_4T__
CASE_WANTING(frame_exchanged_atomically, "covered")
{
	struct request r = {shallow_step}, *expected = pending.head;
	while (!__atomic_compare_exchange_n(&pending.head, &expected, &r, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	complete_head();
	sink = r.done(1);
}
#endif
