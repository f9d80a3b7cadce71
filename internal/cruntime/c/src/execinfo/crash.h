/* The parts of the crash handler. */
#ifndef INNARDS_CRASH_H
#define INNARDS_CRASH_H

#include "text.h"

#include <signal.h>

/* Does what sigaction does, and returns 0 if it could. */
int action_set(int number, const struct sigaction *, struct sigaction *old) INTERNAL(action_set);

/* Returns a set of signals in the kernel's form. */
static inline uint64_t kernel_set(const sigset_t *set)
{
    uint64_t bits;
    __builtin_memcpy(&bits, set, sizeof bits);
    return bits;
}

/* Gives the calling thread an alternate signal stack for as long as it lives, unless it has one.
 * Returns 0, or -1 with errno set. */
int altstack_provide(void) INTERNAL(altstack_provide);

/* Makes those stacks as large as a thread's own. */
void altstack_widen(void) INTERNAL(altstack_widen);

/* Where innards catch finds the crashed thread, while that waits to be read. The IDs are zero at other times. */
struct waiting {
    uint64_t process, thread, info, context, thread_pointer;
};

/* A fatal signal. With no `context`, its frames start in the handler. */
struct crash {
    const char *signal_name;
    const siginfo_t *info;
    const void *context;
    bool is_final; /* no handler of the program's comes after ours */
};

/* These note what may be out of reach by the time of a crash. */
void deliver_prepare(void) INTERNAL(deliver_prepare);
void path_prepare(void) INTERNAL(path_prepare);

/* The rest are async-signal-safe, but only for one thread at a time. */

/* Calls a function on a stack that has room for a report. */
void call_with_room(void (*)(void *), void *argument) INTERNAL(call_with_room);

/* Halts the other threads for good, and returns whether none of them can run. The process must then die. */
bool halt_others(int fatal_signal) INTERNAL(halt_others);
bool halt_has_begun(void) INTERNAL(halt_has_begun);

/* Writes the report to the first place that takes it. */
void deliver(const struct crash *) INTERNAL(deliver);

/* Writes what is known of a signal, and returns whether all of it was written. `waiting` may be NULL. */
bool report_write(int fd, const struct crash *, const volatile struct waiting *) INTERNAL(report_write);

/* Adds the path of a module's file. */
void path_add(struct text *, const struct module *) INTERNAL(path_add);

#endif
