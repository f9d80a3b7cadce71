/* The dynamic symbols, which are the only names that a running program has in memory. */
#ifndef INNARDS_DYNSYM_H
#define INNARDS_DYNSYM_H

#include "module.h"

struct symbol {
    uintptr_t name; /* the address of the string, or 0 if no symbol was found */
    uintptr_t address;
};

/* Finds the symbol that glibc's dladdr would, without its lock. */
struct symbol dynsym_find(const struct module *, uintptr_t address) INTERNAL(dynsym_find);

#endif
