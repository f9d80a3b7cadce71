/* Entries that a thread holds back, since the recorder wants their calls only as evidence for the nesting of others.
 *
 *	the hooks see    enter sort    enter swap    exit swap    enter compare    exit compare    exit sort
 *	the stream gets                                           enter sort, enter compare, ...   exit sort
 *
 * Here sort and swap are deferred. An exit that fits the latest such entry cancels it, and no clock is read. Any other
 * event first releases the entries that are held. So the stream lacks only calls in which nothing was recorded. */
#include "runtime.h"

UNTRACED void innards_release_deferred(void)
{
	/* They are copied out first, since a signal's handler may defer its own while these are appended. */
	uint64_t codes[MOST_DEFERRED], sps[MOST_DEFERRED], state, count;
	do {
		state = LOAD(self.writer.deferred);
		count = DEFERRED_COUNT(state);
		if (count == 0)
			return;
		for (uint64_t i = 0; i < count; i++) {
			codes[i] = self.deferred[i].code;
			sps[i] = self.deferred[i].sp;
		}
	} while (!replace_unsplit(&self.writer.deferred, state, state - count));
	uint64_t ticks = read_ticks();
	for (uint64_t i = 0; i < count; i++)
		innards_append(codes[i], sps[i], ticks);
}
