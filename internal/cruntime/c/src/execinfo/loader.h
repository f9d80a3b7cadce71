/* What the dynamic loader knows, without its lock. */
#ifndef INNARDS_LOADER_H
#define INNARDS_LOADER_H

#include "base.h"

struct library {
    uintptr_t header; /* the address of its ELF header */
    uintptr_t name;   /* the address of its path */
    bool permanent;   /* it cannot be unloaded */
};

/* Finds the one library that could hold `address`; its headers tell whether it does.
 * `debug` is the value of the program's DT_DEBUG entry. */
bool loader_find(uintptr_t debug, uintptr_t address, struct library *library) INTERNAL(loader_find);

/* Returns the header of the library that holds `address` now, without a system call.
 * Returns 0 if there is none, or if this loader has no way to tell. */
uintptr_t loader_header_of(uintptr_t address) INTERNAL(loader_header_of);

#endif
