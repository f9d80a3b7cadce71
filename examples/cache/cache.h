/* A small cache that forgets the entry that was used longest ago. */
#ifndef CACHE_H
#define CACHE_H

#include <stddef.h>
#include <stdint.h>

struct cache;

struct cache_stats {
	uint32_t hits;
	uint64_t misses;
	uint32_t evictions;
};

struct cache *cache_new(size_t capacity);
void cache_free(struct cache *cache);

/* Returns the value of key, computing it on a miss. */
long cache_get(struct cache *cache, const char *key, long (*compute)(const char *));
const struct cache_stats *cache_stats(const struct cache *cache);

#endif
