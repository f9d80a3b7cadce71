/* Compilers call these unasked. They serve where no C library is linked. */
#include <stddef.h>

__attribute__((weak)) void *memcpy(void *to, const void *from, size_t n)
{
	for (size_t i = 0; i < n; i++)
		((volatile char *)to)[i] = ((const char *)from)[i];
	return to;
}

__attribute__((weak)) void *memset(void *to, int value, size_t n)
{
	for (size_t i = 0; i < n; i++)
		((volatile char *)to)[i] = value;
	return to;
}

__attribute__((weak)) void *memmove(void *to, const void *from, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		size_t at = (size_t)to < (size_t)from ? i : n - 1 - i;
		((volatile char *)to)[at] = ((const char *)from)[at];
	}
	return to;
}

#ifdef __XTENSA__
#include "arithmetic.c"
#endif
