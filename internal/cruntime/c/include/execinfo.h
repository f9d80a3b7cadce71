/* backtrace(3) for any C library, with glibc's contract and text. Link with -lexecinfo. */
#ifndef INNARDS_EXECINFO_H
#define INNARDS_EXECINFO_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Stores the return addresses of the calling thread's most recent `size` frames, innermost
 * first, and returns how many it stored. A damaged stack gives fewer, never a fault.
 * Thread-safe, and async-signal-safe from the first call. Keeps errno. */
int backtrace(void **buffer, int size);

/* Describes each address as "module(symbol+offset) [address]". The array and its strings
 * are one block, for the caller to free. Returns NULL when out of memory.
 * Thread-safe, but it calls malloc: not for signal handlers. */
char **backtrace_symbols(void *const *buffer, int size);

/* Writes a line for each address to `fd`.
 * Thread-safe, and async-signal-safe from the first call. Keeps errno. */
void backtrace_symbols_fd(void *const *buffer, int size, int fd);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
