/* Calls into the prebuilt code of a C library and of libgcc. */
#include "painted.h"

#include <stddef.h>

/* clang does not know where the cross compilers' headers are. */
double sin(double);
void *memcpy(void *, const void *, size_t);
size_t strlen(const char *);

char text[300] = "a string that is longer than the widest vector register of any of the processors";
char copy[300];
volatile long long wide = -0x123456789abcdef, divisor = 0x1234567;
volatile double real = 1.5, huge = 1e300, result;
volatile float single = 2.5f;

CASE_WANTING(copies_memory, "bound") { memcpy(copy + zero, text + 1, zero + 200); }
CASE_WANTING(measures_string, "bound") { sink = strlen(text + zero); }
CASE_WANTING(divides_64_bits, "bound") { sink = wide / divisor + (unsigned long long)wide % divisor; }

CASE_WANTING(computes_with_floats, "bound")
{
	result = (real * real + huge) / real - wide;
	single = single / (float)real * (single + sink);
	sink = (long long)real + (real < result) + (unsigned)single;
}

#ifdef __linux__
#define SINE_WANTS "honest" /* glibc's has a stack guard, and so may abort */
#else
#define SINE_WANTS "bound"
#endif

/* A huge argument takes the longest way through the range reduction. */
#ifndef __powerpc__ /* where glibc has an instruction that processors ignore a part of, and QEMU 7.2 refuses */
CASE_WANTING(computes_sine, SINE_WANTS) { result = sin(real) + sin(huge); }
#endif

#ifdef __linux__
HOLDER(variant_small, 40)
HOLDER(variant_large, 900)
HOLDER(variant_other, 200)

int (*choose_variant(void))(int) { return zero == 0 ? variant_large : zero == 1 ? variant_small : variant_other; }
int best_variant(int) __attribute__((ifunc("choose_variant")));

CASE(own_ifunc) { sink = best_variant(1); }
#endif
