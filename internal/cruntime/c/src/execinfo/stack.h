/* Reading a stack that may be damaged. A walk keeps a window: memory that it knows to be readable. */
#ifndef INNARDS_STACK_H
#define INNARDS_STACK_H

#include "memory.h"

/* Returns the first window for a stack pointer: on the thread's own stack, all of it. */
struct range stack_window(uintptr_t sp) INTERNAL(stack_window);

/* Moves the window over `address`, if that is readable. */
bool stack_move_window(struct range *window, uintptr_t address) INTERNAL(stack_move_window);

/* Reports whether `address` is in the known part of the stack that the thread was born with. */
bool stack_is_own(uintptr_t address) INTERNAL(stack_is_own);

static inline bool stack_read(struct range *window, uintptr_t address, uintptr_t *word)
{
    if (address % WORD != 0 || !(range_has(*window, address) || stack_move_window(window, address)))
        return false;
    *word = memory_word(address);
    return true;
}

#endif
