/* Entries that a thread holds back, since the recorder wants their calls only as evidence for the nesting of others.
 *
 *	the hooks see    enter sort    enter swap    exit swap    enter compare    exit compare    exit sort
 *	the stream gets                                           enter sort, enter compare, ...   exit sort
 *
 * Here sort and swap are deferred. An exit that fits the latest such entry cancels it, and no clock is read. Any other
 * event first releases the entries that are held. So the stream lacks only calls in which nothing was recorded. */
#include "runtime.h"

/* They are copied out first, since a signal's handler may defer its own while these are appended.
 * Inlined, the copies would be on the program's stack while a chunk is made too. */
__attribute__((noinline)) UNTRACED static void release_copies(void)
{
	uint32_t codes[MOST_DEFERRED];
	uint64_t sps[MOST_DEFERRED], state, count;
	do {
		state = LOAD(self.writer.deferred);
		count = DEFERRED_COUNT(state);
		for (uint64_t i = 0; i < count; i++) {
			codes[i] = self.deferred[i].code;
			sps[i] = self.deferred[i].sp;
		}
	} while (!replace_unsplit(&self.writer.deferred, state, state - count));
	uint64_t ticks = read_ticks();
	for (uint64_t i = 0; i < count; i++)
		innards_append(codes[i], sps[i], ticks);
}

__attribute__((noinline)) UNTRACED static void release_into_new_chunk(void)
{
	struct work work = innards_begin_work();
	uint64_t state = self.writer.deferred, count = DEFERRED_COUNT(state);
	for (uint64_t i = 0; i < count; i++)
		innards_append_guarded(self.deferred[i].code, self.deferred[i].sp, work.began);
	self.writer.deferred = state - count;
	innards_end_work(work);
}

UNTRACED void innards_release_deferred(void)
{
	int count = DEFERRED_COUNT(LOAD(self.writer.deferred));
	if (count == 0)
		return;
	if (slots_left(LOAD(self.writer.cursor)) >= count || self.writer.stopped)
		release_copies();
	else
		release_into_new_chunk();
}
