/* The qsort of newlib and picolibc, with enough elements that it calls itself. */
#include "painted.h"

#include <stdlib.h>

static unsigned short values[1 << 15];

static int by_value(const void *a, const void *b)
{
	HOLD(400);
	return *(const unsigned short *)a - *(const unsigned short *)b;
}

CASE_WANTING(sorts, "close")
{
	for (unsigned i = 0; i < 1 << 15; i++)
		values[i] = i * 40503;
	qsort(values, 1 << 15, sizeof *values, by_value);
}
