/* Events are timed in ticks. Each chunk says how to turn its ticks into nanoseconds. */
#include "runtime.h"

#include <time.h>

enum { CALIBRATION_NS = 200000, MOMENT_TRIES = 4 };

struct moment {
	uint64_t ticks, ns;
};

static struct moment origin;

UNTRACED uint64_t innards_nanoseconds(void)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Reads both clocks, and keeps the try that was least disturbed. */
UNTRACED static struct moment read_moment(void)
{
	struct moment best = {0};
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < MOMENT_TRIES; i++) {
		uint64_t before = read_counter(), ns = innards_nanoseconds(), took = read_counter() - before;
		if (took < shortest) {
			shortest = took;
			best = (struct moment){before + took / 2, ns};
		}
	}
	return best;
}

UNTRACED static bool counter_is_reliable(void)
{
#ifdef __x86_64__
	/* The kernel takes the counter off this list if it drifts, halts or differs between cores. */
	char sources[128] = {0};
	read_start("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources, sizeof sources);
	for (const char *source = sources; *source; source++)
		if (after_prefix(source, "tsc ") && (source == sources || source[-1] == ' '))
			return true;
	return false;
#else
	return true;
#endif
}

UNTRACED void innards_start_clock(void)
{
	const char *choice = innards_setting("INNARDS_TRACE_CLOCK=");
	tracer.has_counter = !(choice && after_prefix(choice, "system")) && counter_is_reliable();
	if (tracer.has_counter)
		origin = read_moment();
}

UNTRACED void innards_date_chunk(struct chunk *chunk)
{
	struct moment now;
	if (tracer.has_counter) {
		/* The rate comes from two moments, which must be far enough apart. */
		do
			now = read_moment();
		while (now.ns - origin.ns < CALIBRATION_NS && now.ticks - origin.ticks < 16 * CALIBRATION_NS);
		chunk->ns_per_tick = (double)(now.ns - origin.ns) / (double)(now.ticks - origin.ticks);
	} else {
		now.ticks = now.ns = innards_nanoseconds();
		chunk->ns_per_tick = 1;
	}
	chunk->ticks = now.ticks;
	chunk->ns = now.ns;
}
