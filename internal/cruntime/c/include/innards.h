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

/* For innards trace. These need no library of ours: they speak through the entry hook, if the
 * program has one. A program with hooks of its own sees a call of function 1 or 2. */
enum { INNARDS_TRACE_PAUSE = 1, INNARDS_TRACE_RESUME = 2 };
#define INNARDS_UNTRACED static __inline__ __attribute__((no_instrument_function))

static void innards_trace_hook(void *function, void *caller) __attribute__((weakref("__cyg_profile_func_enter")));

INNARDS_UNTRACED void innards_trace_request(__UINTPTR_TYPE__ request)
{
	if (innards_trace_hook)
#ifdef __cplusplus
		innards_trace_hook(reinterpret_cast<void *>(request), __null);
#else
		innards_trace_hook((void *)request, 0);
#endif
}

/* Pause and resume the recording of all the threads of this process. Pauses do not nest.
 * Both are safe in any thread and in signal handlers, and do nothing if there is no recording. */
INNARDS_UNTRACED void innards_trace_pause(void) { innards_trace_request(INNARDS_TRACE_PAUSE); }
INNARDS_UNTRACED void innards_trace_resume(void) { innards_trace_request(INNARDS_TRACE_RESUME); }

#undef INNARDS_UNTRACED
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
