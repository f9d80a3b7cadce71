#include "cache.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const requests[] = { "/", "/login", "/", "/cart", "/pay", "/", "/login" };

static long render(const char *path)
{
	long checksum = 0;

	while (*path)
		checksum = checksum * 31 + *path++;
	return checksum;
}

int main(void)
{
	struct cache *pages = cache_new(3);

	if (!pages)
		return 1;
	for (size_t i = 0; i < sizeof requests / sizeof requests[0]; i++)
		cache_get(pages, requests[i], render);
	printf("%" PRIu32 " hits, %" PRIu64 " misses\n", cache_stats(pages)->hits, cache_stats(pages)->misses);
	cache_free(pages);
	return 0;
}
