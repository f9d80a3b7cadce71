/* Reading memory that may not be there. */
#ifndef INNARDS_MEMORY_H
#define INNARDS_MEMORY_H

#include "base.h"

/* Asks the kernel whether the page that holds `address` can be read now. */
bool memory_probe(uintptr_t address) INTERNAL(memory_probe);

/* Copies all of `size` bytes, or fails. Another thread may be unmapping them meanwhile. */
bool memory_copy(void *to, uintptr_t from, size_t size) INTERNAL(memory_copy);

/* Reads an aligned word that is known to be there, whatever object it is part of. */
__attribute__((no_sanitize_address)) static inline uintptr_t memory_word(uintptr_t address)
{
    typedef uintptr_t __attribute__((may_alias)) any_word;
    return *(const any_word *)address;
}

#endif
