/* What PowerPC's compilers do in ways of their own. */
#include "painted.h"

#include <stdarg.h>

#ifdef SMALL_DATA
__asm__(".globl sets_bases\nsets_bases:\n"
	"lis 13, _SDA_BASE_@ha; addi 13, 13, _SDA_BASE_@l\n"
	"lis 2, _SDA2_BASE_@ha; addi 2, 2, _SDA2_BASE_@l\n"
	"b _start");
#endif

#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

OPAQUE HOLDER(shallow, 48)
OPAQUE HOLDER(deep, 900)
OPAQUE HOLDER(deepest, 7000)
int (*volatile elsewhere)(int) = deepest;

/* Its size does not fit in stwu, so the back chain is the way out. */
OPAQUE int beyond_displacement(int x)
{
	HOLD(70000);
	return deep(x) + x;
}

CASE(indexed_update) { sink = beyond_displacement(zero) + 1; }

/* At -Os this saves and restores through libgcc. */
OPAQUE int keeps_many(void)
{
	int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink;
	double x = sink, y = sink, z = sink, w = sink;
	int result = shallow(zero);
	sink = h, sink = g, sink = f, sink = e, sink = d, sink = c, sink = b, sink = a;
	sink = w, sink = z, sink = y, sink = x;
	return result;
}

CASE(deeper_after_restoring)
{
	int first = keeps_many();
	sink = deep(zero) + first;
}

/* The last pointer is past the registers, and so comes after the header. */
OPAQUE int calls_last(int count, ...)
{
	va_list rest;
	va_start(rest, count);
	while (count--)
		sink = va_arg(rest, int) + (int)va_arg(rest, double);
	int (*last)(int) = va_arg(rest, int (*)(int));
	va_end(rest);
	return last(zero) + 1;
}

CASE_WANTING(variadic_with_doubles, "covered") { sink = calls_last(8, 1, 1., 2, 2., 3, 3., 4, 4., 5, 5., 6, 6., 7, 7., 8, 8., deep); }

/* clang finds the arguments of a realigned frame by undoing the realignment. */
OPAQUE int realigns(int a, int b, int c, int d, int e, int f, int g, int h, int (*last)(int))
{
	_Alignas(64) volatile char held[100];
	held[0] = a + b + c + d + e + f + g + h;
	return last(zero) + held[0];
}

CASE_WANTING(argument_past_realignment, "near")
{
	int (*volatile chosen)(int) = deep;
	sink = realigns(zero, zero, zero, zero, zero, zero, zero, zero, chosen);
}

OPAQUE int chooses(int way)
{
	switch (way) {
	case 0: return shallow(zero) + 1;
	case 1: return sink * 7;
	case 2: return keeps_many() - 2;
	case 3: return sink ^ 5;
	case 4: return deep(zero) + 4;
	case 5: return sink << 3;
	case 6: return ~sink;
	}
	return 0;
}

CASE(switch_by_table)
{
	for (int way = zero; way < 8; way++)
		sink = chooses(way);
}

static int (*const pair[2])(int) = {shallow, deep};

/* The limit of the index is in one condition field while another is set. */
OPAQUE int compares_twice(unsigned index)
{
	__asm__ goto("cmplwi 7, %0, 1; cmpwi 0, %0, 9; crxor 6, 6, 6; bgt 7, %l1" : : "r"(index) : "cr0", "cr1", "cr7" : outside);
	return pair[index](zero) + 1;
outside:
	return 0;
}

CASE(limit_in_another_field) { sink = compares_twice(zero + 1); }

/* After paths meet, an earlier limit must not pass for the outcome of a later comparison in its field. */
OPAQUE int compares_again(unsigned index, int other)
{
	static int (*const three[3])(int) = {shallow, shallow, deep};
	__asm__ goto("cmplwi 0, %0, 1; cmpwi 7, %1, 0; beq 7, 1f; cmpwi 7, %1, 5\n"
		     "1: cmplwi 0, %0, 2; cmpwi 6, %1, 1; bgt 0, %l2"
		     : : "r"(index), "r"(other) : "cr0", "cr6", "cr7" : outside);
	return three[index](zero) + 1;
outside:
	return 0;
}

CASE(limit_replaced_in_its_field) { sink = compares_again(zero + 2, zero); }

#ifdef SMALL_DATA
int (*hook)(int);

OPAQUE void sets_hook(void) { hook = deep; }

CASE_WANTING(small_variable, "near")
{
	sets_hook();
	sink = hook(zero);
}
#endif

/* Two bytes at the address of a word are its upper half. */
OPAQUE int reads_upper_half(void)
{
	int half, word;
	__asm__("li %0, 1; stw %0, %1; lhz %0, %1" : "=&r"(half), "=m"(word));
	return pair[half ? 0 : 1](zero) + 1;
}

CASE_WANTING(upper_half_of_slot, "covered") { sink = reads_upper_half(); }

#ifdef __ALTIVEC__
typedef unsigned lanes __attribute__((vector_size(16)));
static const union pointers {
	lanes whole;
	int (*each[4])(int);
} source = {.each = {shallow, deep, shallow, shallow}};

OPAQUE void copies_vector(lanes *to, const lanes *from)
{
	lanes kept = *from;
	shallow(zero);
	*to = kept;
}

CASE_WANTING(pointer_in_vector, "covered")
{
	union pointers copy;
	copies_vector(&copy.whole, &source.whole);
	sink = copy.each[1](zero);
}
#endif
