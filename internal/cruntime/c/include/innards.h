/* What the innards runtime offers besides <execinfo.h>. */
#ifndef INNARDS_H
#define INNARDS_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* In libexecinfo.
 *
 * Makes a fatal signal print its cause, the frames and their build IDs to standard error,
 * and then take its course. A handler that was installed earlier still gets the signal.
 * It also gives the calling thread an alternate stack, without which a stack overflow cannot
 * be reported, so call it in each thread that may overflow. Returns 0, or -1 with errno set.
 * Thread-safe, but not for signal handlers. */
int innards_install_crash_handler(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
