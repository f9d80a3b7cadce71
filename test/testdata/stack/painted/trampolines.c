/* Nested functions of GNU C, which are called through the code that their parent writes in its frame. */
#include "painted.h"

#define OPAQUE __attribute__((noipa))

typedef int (*hook)(int);

OPAQUE int plain(int x) { return x; }
OPAQUE int apply(hook f) { return f(1) + 1; }
OPAQUE int apply_either(hook f) { return f(2) + 2; }
OPAQUE int apply_chained(hook f) { return f(3) + 3; }
OPAQUE int deep(int x) { HOLD(1500); return x; }

CASE_WANTING(beside_a_plain_function, "covered")
{
	int k = zero;
	int inner(int x) { HOLD(800); return k + x; }
	sink = apply(plain) + apply(inner);
}

CASE_WANTING(two_in_one_frame, "covered")
{
	int k = zero;
	int first(int x) { HOLD(900); return k + x; }
	OPAQUE int second(int x) { HOLD(1000); return k - x; }
	sink = apply_either(plain) + apply_either(first) + apply_either(second);
}

CASE_WANTING(pointer_in_the_parent, "covered")
{
	hook next = zero ? plain : deep;
	int inner(int x) { return next(x) + 1; }
	sink = apply_chained(plain) + apply_chained(inner);
}
