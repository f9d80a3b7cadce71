/* The parts of the crash handler. */
#ifndef INNARDS_CRASH_H
#define INNARDS_CRASH_H

#include "base.h"

#include <signal.h>

/* Gives the calling thread an alternate signal stack for as long as it lives, unless it has one.
 * Returns 0, or -1 with errno set. */
int altstack_provide(void) INTERNAL(altstack_provide);

/* Writes what is known of a signal. With no `context`, the frames start in this call.
 * Async-signal-safe, but only for one thread at a time. */
void report_write(int fd, const char *signal_name, const siginfo_t *, const void *context) INTERNAL(report_write);

#endif
