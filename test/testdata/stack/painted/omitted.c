/* Stack that compilers leave out of their own figures, and calls that their graphs get wrong. */
#include <stdarg.h>

#include "painted.h"

/* Each call on x86-64 pushes a return address. */
#define LINK(name, next) \
	APART void name(void) \
	{ \
		next(); \
		sink++; \
	}
APART void last_link(void) { sink++; }
LINK(link5, last_link)
LINK(link4, link5)
LINK(link3, link4)
LINK(link2, link3)
LINK(link1, link2)
CASE(return_addresses)
{
	link1();
	sink++;
}

CASE(leaf_in_red_zone) { HOLD(120); }

APART void take_twelve(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l)
{
	sink = a + b + c + d + e + f + g + h + i + j + k + l;
}

CASE(pushed_arguments)
{
	take_twelve(zero, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, zero);
	sink++;
}

struct large {
	int words[1000];
} large;

APART void take_large(struct large copy) { sink = ((volatile int *)copy.words)[zero & 3]; }

CASE(large_argument)
{
	take_large(large);
	sink++;
}

APART void add_up(int count, ...)
{
	va_list rest;

	HOLD(8);
	va_start(rest, count);
	while (count--)
		sink += va_arg(rest, int);
	va_end(rest);
}

CASE(spilled_variadic_registers)
{
	add_up(3, 1, 2, 3);
	sink++;
}

APART void touch(volatile char *bytes) { *bytes = 1; }

CASE(aligned_local)
{
	_Alignas(256) char block[256];

	touch(block);
	sink++;
}

CASE_WANTING(array_of_variable_length, "unknown:dynamic-frame")
{
	char block[1000 + zero];

	touch(block);
	touch(__builtin_alloca(1000 + zero));
	sink++;
}

/* The compiler's graph has no calls of libgcc. */
volatile unsigned long long dividend = 1ULL << 60, divisor = 12345;
volatile double quotient = 3.5;

CASE(arithmetic_in_libgcc)
{
	sink = dividend / divisor;
	quotient = quotient / 1.1;
}

#ifdef __thumb2__
__attribute__((naked)) void naked_function(void)
{
	__asm__("push {r4-r11, lr}; sub sp, #100; str r4, [sp]; add sp, #100; pop {r4-r11, pc}");
}
PAINT(naked_function, "tight");
#endif

APART void holds_512(void)
{
	char block[512];

	touch(block);
	sink++;
}

/* The two frames do not add up. */
CASE(tail_call_after_a_frame)
{
	{
		char block[256];

		touch(block);
	}
	holds_512();
}

void other_name(void) __attribute__((alias("holds_512")));

CASE(call_of_an_alias)
{
	other_name();
	sink++;
}

/* override.c has the one that is linked. */
__attribute__((weak)) void replaced(void) { sink++; }

CASE(weak_default)
{
	replaced();
	sink++;
}

static void takes_anything(void *unused) { sink++; }

static void takes_large(struct large *unused)
{
	HOLD(700);
	sink++;
}

void (*volatile takers[])(void *) = {takes_anything, (void (*)(void *))takes_large};

CASE_WANTING(pointer_through_a_cast, "assumed")
{
	takers[0](0);
	takers[1](0);
	sink++;
}

void odd_round(int left);

APART void even_round(int left)
{
	HOLD(40);
	if (left > 1)
		odd_round(left - 1);
	sink++;
}

APART void odd_round(int left)
{
	even_round(left);
	sink++;
}

CASE_WANTING(mutual_recursion, "unknown:cycle")
{
	even_round(10 + zero);
	sink++;
}
