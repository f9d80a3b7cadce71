/* With --live, a hook returns only once the recorder has printed its event. So the lines keep their order
 * with the program's own output. */
#include "runtime.h"

enum {
	SPINS = 4000,        /* a recorder on another core mostly answers within these */
	ROUND_NS = 10000000, /* signals are let in after each round */
	MOST_SILENT_ROUNDS = 100,
};

INLINE bool is_answered(uint32_t answered, uint32_t ticket) { return (int32_t)(answered - ticket) >= 0; }

/* Guarded. */
UNTRACED static bool wait_one_round(uint32_t ticket)
{
	struct control *control = tracer.control;
	innards_wake_recorder(&control->asked);
	for (int i = 0; i < SPINS; i++)
		if (is_answered(LOAD(control->answered), ticket))
			return true;
	uint32_t answered = LOAD(control->answered);
	if (!is_answered(answered, ticket))
		innards_await_change(&control->answered, answered, ROUND_NS);
	return is_answered(LOAD(control->answered), ticket);
}

/* A recorder that is blocked in a write is waited for, as the program would wait in its own. One that
 * has had no pulse for a second is halted or dead, and is not waited for until it has one again. */
UNTRACED void innards_await_printing(void)
{
	static uint32_t ignored;
	struct control *control = tracer.control;
	uint32_t pulse = LOAD(control->pulse), ticket = ADD(control->asked, 1);
	for (int silent = 0; pulse != LOAD(ignored) && !LOAD(control->stopped);) {
		struct work work = innards_begin_work();
		bool is_printed = wait_one_round(ticket);
		innards_end_work(work);
		if (is_printed)
			return;
		uint32_t latest = LOAD(control->pulse);
		silent = latest == pulse ? silent + 1 : 0;
		pulse = latest;
		if (silent == MOST_SILENT_ROUNDS)
			STORE(ignored, pulse);
	}
}
