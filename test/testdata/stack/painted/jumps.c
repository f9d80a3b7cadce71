/* Jumps through tables. Only one arm of each goes deep, so a walk that misses it comes out too low. */
#include "painted.h"

HOLDER(shallow_arm, 16)
HOLDER(deep_arm, 700)

#define ARM(n) case n: sink = shallow_arm(n) + n; sink = n * 7; break;
#define ARMS(n) ARM(n##1) ARM(n##2) ARM(n##3) ARM(n##4) ARM(n##5) ARM(n##6) ARM(n##7) ARM(n##8) ARM(n##9)
#define DEEP_ARM(n) case n: sink = deep_arm(n); break;

#define EVERY_ARM(name, function, from, to) \
	CASE(name) \
	{ \
		for (int i = zero + from; i <= to; i++) \
			function(i); \
	}

APART void deep_last(int x) { switch (x) { ARMS() DEEP_ARM(10) } }
EVERY_ARM(switch_with_deep_last_arm, deep_last, 0, 11)

APART void deep_first(int x) { switch (x) { DEEP_ARM(10) ARMS(1) } }
EVERY_ARM(switch_with_deep_first_arm, deep_first, 9, 20)

APART void from_negative(signed char x) { switch (x) { DEEP_ARM(-2) ARM(-1) ARM(0) ARMS() } }
EVERY_ARM(switch_on_signed_byte, from_negative, -3, 10)

APART void on_wide(long long x) { switch (x) { ARMS() DEEP_ARM(10) } }
EVERY_ARM(switch_on_64_bits, on_wide, 0, 11)

/* Too long for Thumb's tables of bytes. */
APART void long_arms(int x) { switch (x) { ARMS(1) ARMS(2) ARMS(3) ARMS(4) DEEP_ARM(50) } }
EVERY_ARM(switch_with_far_arms, long_arms, 0, 51)

/* No comparison guards these two tables. */
APART void masked(int x) { switch (x & 7) { ARM(0) ARM(1) ARM(2) ARM(3) ARM(4) ARM(5) ARM(6) DEEP_ARM(7) } }
EVERY_ARM(switch_on_masked_value, masked, 0, 7)

APART void unguarded(int x) { switch (x) { ARMS() DEEP_ARM(10) default: __builtin_unreachable(); } }
EVERY_ARM(switch_without_default, unguarded, 1, 10)

APART void nested(int x)
{
	switch (x >> 4) {
		ARMS()
	case 10:
		switch (x & 15) { ARMS() DEEP_ARM(10) }
	}
}
EVERY_ARM(switch_in_switch, nested, 140, 171)

/* The table's address is loaded once, outside the loop, and the index comes from memory. */
unsigned char opcodes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0};

CASE(switch_in_loop)
{
	for (const unsigned char *next = opcodes + zero; *next; next++)
		switch (*next) { ARMS() DEEP_ARM(10) }
}

unsigned char threaded_code[] = {0, 1, 3, 0, 2};

#define THREADED(NEXT) \
	const unsigned char *next = threaded_code + zero; \
	NEXT; \
shallow: \
	sink = shallow_arm(1); \
	NEXT; \
plain: \
	sink = 2; \
	NEXT; \
deep: \
	sink = deep_arm(3); \
	NEXT; \
done: \
	sink = 4

#if CONSTANT_POINTERS
CASE(computed_goto)
{
	static const void *const labels[] = {&&shallow, &&plain, &&done, &&deep};
	THREADED(goto *labels[*next++]);
}
#endif

CASE(computed_goto_by_offset)
{
	static const int offsets[] = {&&shallow - &&done, &&plain - &&done, 0, &&deep - &&done};
	THREADED(goto *(&&done + offsets[*next++]));
}
