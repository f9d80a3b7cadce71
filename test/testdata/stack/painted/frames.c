/* The ways in which a function makes its frame. */
#include "painted.h"

#include <stdarg.h>

HOLDER(frame_callee, 72)

APART void touch(volatile char *p) { *p = 1; }

CASE(red_zone) { HOLD(112); }
CASE(beyond_red_zone) { HOLD(400); }

/* The sizes pass the reach of each instruction set's immediates, and of one and several probes. */
#define LARGE_FRAME(bytes) \
	CASE(frame_of_##bytes) \
	{ \
		char held[bytes]; \
		touch(held); \
		sink = frame_callee(1); \
	}
LARGE_FRAME(600)
LARGE_FRAME(2100)
LARGE_FRAME(4999)
LARGE_FRAME(13001)
LARGE_FRAME(70003)
LARGE_FRAME(150001)

CASE(large_leaf) { HOLD(40000); }

#define REALIGNED(name, alignment, bytes) \
	CASE(name) \
	{ \
		_Alignas(alignment) char held[bytes]; \
		touch(held); \
		sink = frame_callee(1); \
	}
REALIGNED(realigned_to_32, 32, 40)
REALIGNED(realigned_to_256, 256, 300)
REALIGNED(realigned_and_large, 64, 30000)

CASE(frame_pointer)
{
	sink = __builtin_frame_address(0) != 0;
	HOLD(200);
	sink = frame_callee(1);
}

APART int takes_twelve(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l)
{
	return frame_callee(a + b + c + d + e + f + g + h + i + j + k + l) + zero;
}

CASE(pushed_arguments)
{
	for (int i = zero; i < 2; i++)
		sink = takes_twelve(i, zero, 3, 4, 5, 6, zero, 8, 9, zero, 11, i);
}

CASE(realigned_with_pushed_arguments)
{
	_Alignas(64) char held[64];
	touch(held);
	sink = takes_twelve(1, zero, 3, 4, 5, 6, zero, 8, 9, zero, 11, 12);
}

struct five_words { int word[5]; };
struct many_words { int word[300]; };
struct five_words five_words;
struct many_words many_words;

APART int takes_split(int first, struct five_words s) { return frame_callee(s.word[first]) + zero; }
APART int takes_many(struct many_words s) { return frame_callee(s.word[zero]) + zero; }

CASE(struct_split_over_registers) { sink = takes_split(zero, five_words); }
CASE(large_struct_by_value) { sink = takes_many(many_words); }

APART int takes_any(int count, ...)
{
	va_list list;
	va_start(list, count);
	while (count--)
		sink = va_arg(list, int);
	va_end(list);
	return frame_callee(1) + zero;
}

CASE(variadic) { sink = takes_any(zero + 2, 1, 2, 3.0); }

volatile float real;

CASE(saved_float_registers)
{
	float a = real, b = real, c = real, d = real, e = real, f = real, g = real, h = real;
	sink = frame_callee(1);
	real = a, real = b, real = c, real = d, real = e, real = f, real = g, real = h;
}

APART int shrink_wrapped(int x)
{
	if (x == 0)
		return 1;
	HOLD(300);
	return frame_callee(x) + x;
}

CASE(shrink_wrapping) { sink = shrink_wrapped(zero) + shrink_wrapped(zero + 1); }

CASE_WANTING(variable_length_array, "unknown:dynamic-frame")
{
	char held[zero + 500];
	touch(held);
}

CASE_WANTING(alloca_of_any_size, "unknown:dynamic-frame") { touch(__builtin_alloca(zero + 500)); }

CASE_WANTING(alloca_of_bounded_size, "honest") { touch(__builtin_alloca((zero + 248) & 255)); }

CASE_WANTING(alloca_in_a_loop, "unknown")
{
	for (int i = zero; i < 20; i++)
		touch(__builtin_alloca(64));
}
