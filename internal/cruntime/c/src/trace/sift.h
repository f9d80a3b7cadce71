/* What a hook does before it reads the clock, once a recorder has given verdicts. deferred.c has an example. */
#ifndef INNARDS_TRACE_SIFT_H
#define INNARDS_TRACE_SIFT_H

#include "runtime.h"

/* Reports false if the entry must be recorded after all. */
INLINE bool defer_entry(uint64_t function, uint64_t sp, uint32_t code, uint32_t verdict)
{
	uint64_t state = LOAD(self.writer.deferred), count = DEFERRED_COUNT(state);
	if (UNLIKELY(count == MOST_DEFERRED))
		return false;
	/* The trace also tells the most stack that the thread used. */
	if (UNLIKELY(~sp > self.writer.deepest)) {
		self.writer.deepest = ~sp;
		return false;
	}
	self.deferred[count] = (struct deferred){function, sp, code, VERDICT_OPERAND(verdict)};
	return replace_unsplit(&self.writer.deferred, state, state + DEFERRED_TURN + 1);
}

/* Reports whether an exit was that of the latest deferred entry. A hook that is jumped to finds the frame gone. */
INLINE bool cancel_entry(uint64_t function, uint64_t sp, bool was_jumped_to)
{
	uint64_t state = LOAD(self.writer.deferred), count = DEFERRED_COUNT(state);
	if (count == 0)
		return false;
	const struct deferred *last = &self.deferred[count - 1];
	return last->function == function && last->sp + (was_jumped_to ? last->frame : 0) == sp &&
	       replace_unsplit(&self.writer.deferred, state, state - 1);
}

/* A thread that defers all its calls fills no chunk, and so must look for new verdicts by itself. */
INLINE bool is_time_to_look(void) { return (uint16_t)(LOAD(self.writer.deferred) / DEFERRED_TURN) == 0; }

INLINE bool has_new_verdicts(void) { return LOAD(tracer.verdicts) != LOAD(tracer.control->verdicts); }

/* The first call after a longjmp shows which calls it has left, and when. So a call that may be such a witness is deferred
 * only if it repeats one of the present series: the witnesses that were recorded in a row, with no other event among them. */
INLINE uint64_t *place_in_series(uint32_t code) { return &self.witnesses[code / 2 % WITNESSES]; }

INLINE uint64_t hash_witness(uint32_t code, uint64_t sp) { return sp + (self.series << 27 | code) * 0x9e3779b97f4a7c15; }

INLINE bool may_defer(uint32_t verdict, uint32_t code, uint64_t sp)
{
	if (VERDICT_ACTION(verdict) != WITNESS)
		return VERDICT_ACTION(verdict) == DEFER;
	return self.writer.cursor == self.writer.after_witness && *place_in_series(code) == hash_witness(code, sp);
}

/* Is for an event that has just been recorded, and the cursor before it. */
INLINE void follow_witness(const struct site_entry *entry, uint64_t sp, uint64_t cursor, bool leaving)
{
	if (!leaving && VERDICT_ACTION(entry->verdict) == WITNESS) {
		self.series += cursor != self.writer.after_witness;
		*place_in_series(entry->code) = hash_witness(entry->code, sp);
		self.writer.in_witness = self.writer.cursor;
	} else if (leaving && cursor == self.writer.in_witness) {
		self.writer.after_witness = self.writer.cursor;
	}
}

#endif
