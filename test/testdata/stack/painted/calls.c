/* The ways in which control passes from one function to another. */
#include "painted.h"

HOLDER(small_callee, 40)
HOLDER(large_callee, 500)

APART int ends_in_tail_call(int x)
{
	HOLD(400);
	return large_callee(x);
}

APART int chooses_tail_call(int x) { return x ? ends_in_tail_call(x) : small_callee(x); }

CASE(tail_calls) { sink = chooses_tail_call(zero) + chooses_tail_call(zero + 1); }

APART __attribute__((cold)) void complain(int x) { sink = large_callee(x); }

/* gcc moves the unlikely branch to a symbol of its own, which runs in this frame. */
APART int has_cold_part(int x)
{
	HOLD(200);
	if (__builtin_expect(x == 1, 0)) {
		complain(x);
		complain(sink);
		x = zero;
	}
	return small_callee(x) + x;
}

CASE(cold_part) { sink = has_cold_part(zero) + has_cold_part(zero + 1); }

APART __attribute__((noreturn)) void hang(void)
{
	for (;;)
		sink = 1;
}

/* A walk that goes on after the call to hang falls into a function that is never called. */
APART int ends_in_noreturn(int x)
{
	HOLD(100);
	if (x)
		hang();
	return small_callee(x) + zero;
}
HOLDER(follows_noreturn, 3000)

APART int ends_in_trap(int x)
{
	HOLD(100);
	if (x)
		__builtin_trap();
	return small_callee(x) + zero;
}
HOLDER(follows_trap, 3000)

CASE(noreturn_call) { sink = ends_in_noreturn(zero); }
CASE(trap) { sink = ends_in_trap(zero); }

/* Nothing in its code says that this never returns. */
APART __attribute__((noreturn)) void promises_not_to_return(void)
{
	while (!zero)
		sink = 2;
	__asm__ volatile("");
	__builtin_unreachable();
}

APART int trusts_noreturn(int x)
{
	HOLD(100);
	if (x)
		promises_not_to_return();
	return small_callee(x) + zero;
}
HOLDER(follows_promise, 3000)

CASE_WANTING(noreturn_by_promise, "honest") { sink = trusts_noreturn(zero); }

/* The test links this section beyond the reach of a branch, so Arm's linkers add veneers both ways. */
APART __attribute__((section(".far"))) int far_away(int x)
{
	HOLD(150);
	return large_callee(x) + x;
}

CASE(veneers) { sink = far_away(zero); }

int other_name(int) __attribute__((alias("large_callee")));

CASE(alias) { sink = other_name(zero); }

/* clang's outliner makes functions of what these share: with and without calls, and with a return. */
volatile int first, second, third;

#define OUTLINED(name, n) \
	APART int name##_leaf(int x) \
	{ \
		first = x + n; \
		second = first * 3 + third; \
		third = (second ^ first) + 77; \
		first = third - second; \
		return x + n; \
	} \
	APART int name(int x) \
	{ \
		first = n; \
		second = small_callee(third + 5) ^ first; \
		third = small_callee(second + 9) + first; \
		return name##_leaf(x) * third + second; \
	}
OUTLINED(outlined_a, 1)
OUTLINED(outlined_b, 2)
OUTLINED(outlined_c, 3)
OUTLINED(outlined_d, 4)

CASE(outlined_calls) { sink = outlined_a(zero) + outlined_b(zero) + outlined_c(zero) + outlined_d(zero); }
CASE(outlined_leaves) { sink = outlined_a_leaf(zero) + outlined_d_leaf(zero); }

APART int recurses(int n)
{
	HOLD(40);
	sink = n ? recurses(n - 1) : 0;
	return zero;
}

CASE_WANTING(recursion, "unknown:cycle") { sink = recurses(zero + 5); }
