/* Where our writable mappings go. Left to itself, the kernel puts one just below the stack of the newest thread. A frame
 * that steps over that stack's guard would then land in it, and the program would live where alone it dies. */
#ifndef INNARDS_APART_H
#define INNARDS_APART_H

#include <stddef.h>
#include <stdint.h>

/* Each library has a zone, which is that many steps of 64 GiB from its own data. Nothing is reserved there. */
enum zone { ZONE_OF_STACKS = 1, ZONE_OF_TRACE = 2 };

__attribute__((weak, visibility("hidden"))) uint64_t innards_zone_used;

/* Returns a hint for mmap. If the place is taken, as by a sanitizer, the kernel picks another. */
static inline __attribute__((always_inline, no_instrument_function)) void *place_apart(enum zone zone, size_t size)
{
    const uint64_t step = (uint64_t)64 << 30, largest_page = 64 << 10;
    uint64_t own = (uintptr_t)&innards_zone_used & -largest_page;
    uint64_t start = own > (zone + 1) * step ? own - zone * step : own + zone * step;
    uint64_t used = __atomic_fetch_add(&innards_zone_used, (size + largest_page - 1) & -largest_page, __ATOMIC_RELAXED);
    return (void *)(uintptr_t)(start + used % (step / 2));
}

#endif
