/* A seccomp filter may kill the program for any system call that it does not make itself. So under a filter that the
 * recorder has not tried, the hooks keep to the calls that every recording needs. */
#include "runtime.h"

enum { FUTEX_WAIT = 0, FUTEX_WAKE = 1, POLL_NS = 50000 };

/* Returns the number after a name in a text, or -1. */
UNTRACED static long number_after(const char *text, const char *name)
{
	for (; *text; text++) {
		const char *digit = after_prefix(text, name);
		long number = 0;
		for (; digit && *digit >= '0' && *digit <= '9'; digit++)
			number = number * 10 + (*digit - '0');
		if (digit)
			return *digit == '\n' ? number : -1;
	}
	return -1;
}

/* It does not ask prctl, which the filter may forbid. */
UNTRACED void innards_look_for_filters(void)
{
	static char status[4096];
	for (size_t i = 0; i < sizeof status; i++)
		STORE(status[i], 0);
	read_start("/proc/thread-self/status", status, sizeof status);
	if (number_after(status, "\nSeccomp:\t") == 0)
		return;
	/* Filters are inherited and only ever added, so as many as the recorder's are the same ones. */
	if (number_after(status, "\nSeccomp_filters:\t") != LOAD(tracer.control->harmless_filters))
		STORE(tracer.is_restricted, true);
}

UNTRACED void innards_wake_recorder(uint32_t *word)
{
	if (LOAD(tracer.is_restricted))
		STORE(tracer.control->cannot_wake, 1);
	else
		SYSTEM(futex, word, FUTEX_WAKE, 1);
}

UNTRACED void innards_await_change(uint32_t *word, uint32_t old, long most_ns)
{
	static const long step[2] = {0, POLL_NS};
	if (!LOAD(tracer.is_restricted)) {
		long most[2] = {0, most_ns};
		SYSTEM(futex, word, FUTEX_WAIT, old, most);
		return;
	}
	for (; most_ns > 0 && LOAD(*word) == old; most_ns -= POLL_NS)
		SYSTEM(nanosleep, step);
}
