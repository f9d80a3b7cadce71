/* Writing to the cache of rules. Reading is inline, in cache.h. */
#include "cache.h"

_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is stored as one word");

_Alignas(64) struct cache_entry cache_sets[1 << CACHE_SET_BITS][CACHE_WAYS];

/* Takes the entry that has the key already, or else the one that was written least often. */
static struct cache_entry *choose_entry(struct cache_entry *set, uint64_t key)
{
    struct cache_entry *chosen = set;
    for (struct cache_entry *entry = set; entry < set + CACHE_WAYS; entry++) {
        if (atomic_load(&entry->key) == key)
            return entry;
        if (atomic_load(&entry->version) < atomic_load(&chosen->version))
            chosen = entry;
    }
    return chosen;
}

void cache_put(uintptr_t pc, bool exact, struct cached cached)
{
    uint64_t key = cache_key(pc, exact), rule;
    __builtin_memcpy(&rule, &cached.rule, sizeof rule);
    struct cache_entry *entry = choose_entry(cache_set(pc), key);
    /* An odd version is another writer's, and makes the exchange fail: the rule then goes uncached. */
    uint32_t version = atomic_load(&entry->version) & ~1u;
    if (!atomic_compare_exchange_strong(&entry->version, &version, version + 1))
        return;
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&entry->key, key, memory_order_relaxed);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&entry->stamp, cached.stamp, memory_order_relaxed);
    atomic_store_explicit(&entry->witness, cached.witness, memory_order_relaxed);
    atomic_store_explicit(&entry->version, version + 2, memory_order_release);
}
