#include "cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum entry_state { ENTRY_EMPTY, ENTRY_FRESH, ENTRY_REUSED };

struct entry {
	enum entry_state state : 2;
	unsigned last_used : 30;
	long value;
	char key[20];
};

struct cache {
	struct cache_stats stats;
	unsigned clock;
	size_t capacity;
	struct entry entries[];
};

struct cache *cache_new(size_t capacity)
{
	struct cache *cache = calloc(1, sizeof *cache + capacity * sizeof cache->entries[0]);

	if (cache)
		cache->capacity = capacity;
	return cache;
}

void cache_free(struct cache *cache)
{
	free(cache);
}

static struct entry *find_or_oldest(struct cache *cache, const char *key)
{
	struct entry *oldest = cache->entries;

	for (struct entry *e = cache->entries; e < cache->entries + cache->capacity; e++) {
		if (e->state != ENTRY_EMPTY && strcmp(e->key, key) == 0)
			return e;
		if (e->last_used < oldest->last_used)
			oldest = e;
	}
	return oldest;
}

long cache_get(struct cache *cache, const char *key, long (*compute)(const char *))
{
	struct entry *e = find_or_oldest(cache, key);

	if (e->state != ENTRY_EMPTY && strcmp(e->key, key) == 0) {
		cache->stats.hits++;
		e->state = ENTRY_REUSED;
	} else {
		cache->stats.misses++;
		cache->stats.evictions += e->state != ENTRY_EMPTY;
		e->state = ENTRY_FRESH;
		e->value = compute(key);
		snprintf(e->key, sizeof e->key, "%s", key);
	}
	e->last_used = ++cache->clock;
	return e->value;
}

const struct cache_stats *cache_stats(const struct cache *cache)
{
	return &cache->stats;
}
