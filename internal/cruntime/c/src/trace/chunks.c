/* A thread's list of chunks. They start small, so that a short thread costs little. Fresh pages
 * cost as much as the events in them, so a chunk is used again once a recorder has drained it
 * or the ring has passed it by. */
#include "runtime.h"

enum {
	CHUNKS_OF_EACH_CLASS = 4,
	MOST_UNDRAINED = 24, /* chunks; above what the recorder lets pile up behind an unfilled slot */
	WAIT_STEP_NS = 500000,
	MOST_WAIT_STEPS = 200,
	POPULATE_WRITE = 23, /* MADV_POPULATE_WRITE, which older headers lack */
};

INLINE struct chunk *chunk_at(uint32_t id) { return innards_record(CHUNKS + CHUNK_CLASS(id), id >> 2); }

/* The free chunks of a class are a lock-free stack. Its word has the top chunk in the low half, and in
 * the high half a count of changes, so that a chunk that was popped and pushed again is noticed (ABA). */
INLINE uint64_t with_top(uint64_t stack, uint32_t id) { return ((stack >> 32) + 1) << 32 | id; }

UNTRACED static uint32_t pop_free(unsigned size_class)
{
	uint64_t *stack = &tracer.control->free[size_class], top = LOAD(*stack);
	for (;;) {
		struct chunk *chunk = chunk_at((uint32_t)top);
		if (!chunk)
			return 0;
		if (REPLACE(*stack, &top, with_top(top, LOAD(chunk->next))))
			return (uint32_t)top;
	}
}

UNTRACED static void push_free(uint32_t id)
{
	struct chunk *chunk = chunk_at(id);
	fill_bytes(chunk->events, 0, CHUNK_SLOTS(CHUNK_CLASS(id)) * sizeof(struct event));
	uint64_t *stack = &tracer.control->free[CHUNK_CLASS(id)], top = LOAD(*stack);
	do
		STORE(chunk->next, (uint32_t)top);
	while (!REPLACE(*stack, &top, with_top(top, id)));
}

UNTRACED static uint32_t take_chunk(unsigned size_class)
{
	uint32_t id = pop_free(size_class);
	if (id)
		return id;
	id = innards_add_record(CHUNKS + size_class) << 2 | size_class;
	struct chunk *chunk = chunk_at(id);
	if (!chunk)
		return 0;
	if (size_class > 0)
		SYSTEM(madvise, chunk, CHUNK_BYTES(size_class), POPULATE_WRITE);
	return id;
}

UNTRACED static unsigned next_class(const struct writer *w)
{
	unsigned size_class = w->chunks / CHUNKS_OF_EACH_CLASS;
	if (size_class >= CHUNK_CLASSES)
		size_class = CHUNK_CLASSES - 1;
	/* A ring gives up whole chunks, so each must be a small part of it. */
	while (tracer.ring && size_class > 0 && CHUNK_BYTES(size_class) > tracer.ring / 4)
		size_class--;
	return size_class;
}

UNTRACED static uint64_t count_filled(const struct chunk *chunk, uint64_t slots)
{
	/* A chunk has an even number of slots, and two sums go twice as fast as one. */
	uint64_t even = 0, odd = 0;
	for (uint64_t i = 0; i < slots; i += 2) {
		even += chunk->events[i].where != 0;
		odd += chunk->events[i + 1].where != 0;
	}
	return even + odd;
}

INLINE uint32_t oldest_chunk(const struct writer *w) { return w->open_calls ? chunk_at(w->open_calls)->next : w->stream->first; }

/* Fills a spare chunk with the calls that are open at the end of another, taking a larger one if need be.
 * It has no frame of its own, so that a ring takes no more stack than any recording. */
INLINE bool list_open_calls(const struct writer *w, uint32_t last, uint32_t *spare, struct open_calls *open)
{
	const struct chunk *before = chunk_at(w->open_calls);
	uint64_t summary = before ? before->events[0].when >> 8 : 0;
	for (unsigned size_class = CHUNK_CLASS(w->open_calls);; size_class++) {
		if (*spare && CHUNK_CLASS(*spare) < size_class) {
			push_free(*spare);
			*spare = 0;
		}
		if (!*spare)
			*spare = take_chunk(size_class);
		if (!*spare)
			return false;
		size_class = CHUNK_CLASS(*spare);
		struct event *slots = chunk_at(*spare)->events;
		*open = (struct open_calls){.list = slots + 1, .count = summary >> 1, .room = CHUNK_SLOTS(size_class) - 1, .is_cut = summary & 1};
		for (uint64_t i = 0; i < open->count; i++)
			open->list[i] = before->events[1 + i];
		for (uint32_t id = oldest_chunk(w); id; id = id == last ? 0 : chunk_at(id)->next)
			innards_fold_events(open, chunk_at(id)->events, CHUNK_SLOTS(CHUNK_CLASS(id)));
		if (!open->was_full || size_class == CHUNK_CLASSES - 1) {
			fill_slot(slots, open->count << 1 | open->is_cut, MARK_GAP, OPEN_CALLS << 3);
			return true;
		}
	}
}

/* The parent's ring may give up the fork, and the child's its first calls. So the child starts with a list of its own. */
UNTRACED void innards_pass_on_open_calls(const struct writer *w, struct stream *child)
{
	uint32_t id = 0;
	struct open_calls open;
	if (!tracer.ring || !w->chunk || !list_open_calls(w, w->chunk_id, &id, &open))
		return;
	struct chunk *head = chunk_at(id);
	head->next = head->stack_top = 0;
	innards_date_chunk(head);
	child->first = id;
}

/* Gives up the oldest chunks that the ring can do without. One store replaces each, along with
 * the list of open calls before it, by the next such list. So a kill at any moment leaves a whole stream. */
UNTRACED static void turn_ring(struct writer *w)
{
	w->held += CHUNK_BYTES(CHUNK_CLASS(w->chunk_id));
	for (;;) {
		uint32_t id = oldest_chunk(w);
		uint64_t bytes = CHUNK_BYTES(CHUNK_CLASS(id)), slots = CHUNK_SLOTS(CHUNK_CLASS(id));
		struct open_calls open;
		if (w->held - bytes < tracer.ring || !list_open_calls(w, id, &w->spare, &open))
			return;
		struct chunk *oldest = chunk_at(id);
		uint32_t head = w->spare;
		if (w->open_calls && !w->stream->overwritten) /* the list from its parent now takes the place of the fork */
			w->stream->forked_from = 0;
		w->spare = w->open_calls;
		w->open_calls = head;
		w->held -= bytes;
		w->stream->overwritten += open.folded;
		chunk_at(head)->stack_top = w->stack_top;
		STORE(chunk_at(head)->next, oldest->next);
		STORE(w->stream->first, head);
		/* A hook that a signal interrupted still has a slot here, so the chunk is not used again yet. */
		if (count_filled(oldest, slots) < slots) {
			uint32_t displaced = w->parked;
			w->parked = id;
			id = displaced;
		}
		if (id)
			push_free(id);
	}
}

/* Lets a recorder that is behind catch up, for a tenth of a second at most. One that has not
 * moved in all that time is dead or blocked, and is not waited for until it moves again. */
UNTRACED static void wait_for_recorder(struct writer *w)
{
	static const long step[2] = {0, WAIT_STEP_NS};
	uint64_t heartbeat = LOAD(tracer.control->heartbeat);
	if (heartbeat == 0 || heartbeat == w->ignored)
		return;
	for (int i = 0; i < MOST_WAIT_STEPS; i++) {
		if (w->chunks - LOAD(w->stream->drained) < MOST_UNDRAINED)
			return;
		SYSTEM(nanosleep, step);
	}
	w->ignored = heartbeat;
}

UNTRACED bool innards_add_chunk(struct writer *w)
{
	if (!tracer.ring)
		wait_for_recorder(w);
	else if (w->chunk)
		turn_ring(w);
	unsigned size_class = next_class(w);
	uint32_t id = take_chunk(size_class);
	if (!id)
		return false;
	struct chunk *chunk = chunk_at(id);
	STORE(chunk->next, 0);
	chunk->stack_top = w->stack_top;
	innards_date_chunk(chunk);
	struct chunk *before = w->chunk ? w->chunk : chunk_at(w->open_calls);
	STORE(*(before ? &before->next : &w->stream->first), id);
	w->chunk = chunk;
	w->chunk_id = id;
	w->chunks++;
	w->cursor = (uint64_t)chunk->events << 16 | CHUNK_SLOTS(size_class);
	return true;
}
