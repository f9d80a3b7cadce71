/* The rules of recent addresses, shared by all threads.
 *
 * The cache is set-associative, and each entry is a seqlock: its version is odd while it is being
 * written. Nobody ever waits, since a signal handler may have interrupted the writer. A reader that
 * meets a write takes it for a miss, and a writer that meets one gives up. */
#ifndef INNARDS_CACHE_H
#define INNARDS_CACHE_H

#include "rule.h"
#include "stamp.h"

struct cached {
    struct rule rule;
    uint64_t stamp;
    uint32_t witness;
};

struct cache_entry {
    _Atomic uint32_t version, witness;
    _Atomic uint64_t key, rule, stamp;
};

enum { CACHE_SET_BITS = 11, CACHE_WAYS = 4 };

extern struct cache_entry cache_sets[1 << CACHE_SET_BITS][CACHE_WAYS] INTERNAL(cache_sets);

void cache_put(uintptr_t pc, bool exact, struct cached) INTERNAL(cache_put);

static inline struct cache_entry *cache_set(uintptr_t pc)
{
    uint32_t hash = (uint32_t)pc * 0x9e3779b1u; /* Fibonacci hashing, whose best bits are the top ones */
    return cache_sets[hash >> (32 - CACHE_SET_BITS)];
}

/* No code lies in the upper half of memory, so the top bits are free, and the key of an empty entry is no key. */
static inline uint64_t cache_key(uintptr_t pc, bool exact)
{
    return pc | (uint64_t)(2 | exact) << 62;
}

static inline bool cache_get(uintptr_t pc, bool exact, struct cached *cached)
{
    struct cache_entry *entry = cache_set(pc);
    for (int way = 0; way < CACHE_WAYS && pc >> 62 == 0; way++, entry++) {
        uint32_t version = atomic_load_explicit(&entry->version, memory_order_acquire);
        if (atomic_load_explicit(&entry->key, memory_order_relaxed) != cache_key(pc, exact))
            continue;
        uint64_t rule = atomic_load_explicit(&entry->rule, memory_order_relaxed);
        __builtin_memcpy(&cached->rule, &rule, sizeof rule);
        cached->stamp = atomic_load_explicit(&entry->stamp, memory_order_relaxed);
        cached->witness = atomic_load_explicit(&entry->witness, memory_order_relaxed);
        atomic_thread_fence(memory_order_acquire);
        /* This fails both if the version was odd and if it has changed since. */
        return atomic_load_explicit(&entry->version, memory_order_relaxed) == (version & ~1u);
    }
    return false;
}

#endif
