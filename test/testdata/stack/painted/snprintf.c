/* newlib's snprintf, with each kind of conversion. Floating point takes it through malloc. */
#include "painted.h"

#include <stddef.h>

int snprintf(char *, size_t, const char *, ...);

static char text[400];

CASE_WANTING(formats_text, "assumed")
{
	sink = snprintf(text, sizeof text, "%d %#x %20s %lld %ls %c", sink, 255u, "text", 1LL << 60, L"wide", 'c');
	sink = snprintf(text, sizeof text, "%f %.30e %g", 1e300, 1e-300, 0.1);
}

/* malloc's memory. */
void *_sbrk(ptrdiff_t more)
{
	static _Alignas(8) char heap[32 * 1024];
	static size_t used;
	used += more;
	return heap + used - more;
}
