/* What every file of the library starts with. It comes before any system header. */
#ifndef INNARDS_BASE_H
#define INNARDS_BASE_H

#if !defined(__linux__) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__AARCH64EL__))
#error "libexecinfo is for x86-64 and AArch64 Linux"
#endif

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../plain.h"

/* Marks a name that the files share. It is not exported, and in a static link its prefix keeps
 * it apart from the program's own names. */
#define INTERNAL(name) __asm__("innards_" #name) __attribute__((visibility("hidden")))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { WORD = sizeof(uintptr_t), PAGE = 4096 /* the smallest that there is */ };

struct range {
    uintptr_t start, end;
};

static inline bool range_has(struct range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

static inline uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)PAGE;
}

#endif
