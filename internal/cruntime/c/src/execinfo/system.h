/* Ways to the kernel that leave errno alone, and that no other library can interpose or cancel. */
#ifndef INNARDS_SYSTEM_H
#define INNARDS_SYSTEM_H

#include "base.h"

#include <time.h>

static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

/* Runs a function once, and has other threads wait for it. The state starts as 0. While the function runs it is the
 * ID of the process, so that the child of a fork does not wait for a thread that it lacks. */
static inline void call_once_only(long *state, void (*function)(void))
{
    enum { DONE = -1 };
    const struct timespec pause = {.tv_nsec = 20 * 1000};
    for (long seen; (seen = __atomic_load_n(state, __ATOMIC_ACQUIRE)) != DONE;) {
        long process = SYSTEM_CALL(SYS_getpid, 0);
        if (seen == process) {
            SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
        } else if (__atomic_compare_exchange_n(state, &seen, process, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            function();
            __atomic_store_n(state, DONE, __ATOMIC_RELEASE);
        }
    }
}

#endif
