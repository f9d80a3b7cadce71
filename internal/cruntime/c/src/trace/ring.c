/* The calls that were entered in the part of a ring that it has given up, and have not ended there.
 *
 * Before a chunk is used again, its events are folded into a list. An entry is added, and an exit takes its entry off:
 *
 *	enter main, enter parse, enter token, exit token, enter token    leaves    main, parse, token
 *
 * Counting would not do, since longjmp skips exits and coroutines take turns. So an exit looks for the nearest entry
 * of its function, and takes along those that lie just below it on the stack. An entry replaces one of the same site
 * and stack pointer. Any other call that a jump has left stays on the list, which the reader nests like any events. */
#include "runtime.h"

enum {
	SAME_STACK = 4096, /* another stack has no frame that is so little below one of ours */
	LARGEST_FRAME = 8 << 20,
};

INLINE uint64_t code_in(struct event e) { return (e.when & 0xff) << CODE_LOW_BITS | (e.where & ((1 << CODE_LOW_BITS) - 1)); }
INLINE uint64_t sp_in(struct event e) { return e.where >> CODE_LOW_BITS << 3; }
INLINE bool is_mark(struct event e) { return code_in(e) <= MARK_FORK; }
INLINE const struct site *site_in(struct event e) { return innards_record(SITES, code_in(e) >> 1); }

/* Removes an entry, and the callees that it must have outlived. A gap among them still casts doubt on the calls before. */
UNTRACED static void end_call(struct open_calls *open, uint64_t index)
{
	struct event *list = open->list;
	uint64_t highest = sp_in(list[index]), lowest = highest;
	for (uint64_t next = index + 1; next < open->count; next++) {
		uint64_t sp = sp_in(list[next]);
		if (is_mark(list[next])) {
			if (index > 0 && !is_mark(list[index - 1]))
				list[index++] = list[next];
		} else if (sp > highest || sp + SAME_STACK <= lowest) {
			list[index++] = list[next]; /* of another stack */
		} else if (sp < lowest) {
			lowest = sp;
		}
	}
	open->count = index;
	open->is_cut = false;
}

INLINE void add(struct open_calls *open, struct event e)
{
	if (open->count < open->room)
		open->list[open->count++] = e;
	else
		open->is_cut = open->was_full = true;
}

INLINE void fold_entry(struct open_calls *open, struct event entry)
{
	for (uint64_t i = open->count; i-- > 0 && sp_in(open->list[i]) <= sp_in(entry);) {
		if (open->list[i].where == entry.where && code_in(open->list[i]) == code_in(entry)) {
			end_call(open, i);
			break;
		}
	}
	add(open, entry);
}

UNTRACED static void fold_exit(struct open_calls *open, struct event exit)
{
	const struct site *site = site_in(exit);
	uint64_t sp = sp_in(exit), best = 0, least = LARGEST_FRAME;
	if (!site || open->count == 0 || (open->is_cut && sp < sp_in(open->list[open->count - 1])))
		return;
	/* After a jump to the hook the frame is gone, so the entry was below. Otherwise the frame can only have grown. */
	bool is_jump = site->address[AT_HOOK] == site->address[AT_CALLER];
	for (uint64_t i = open->count; i-- > 0 && least > 0;) {
		struct event entry = open->list[i];
		if (is_mark(entry))
			continue;
		uint64_t distance = is_jump ? sp - sp_in(entry) - 1 : sp_in(entry) - sp;
		if (distance >= least) {
			if (least < SAME_STACK) /* a match that is further off may be on another coroutine's stack */
				break;
			continue;
		}
		const struct site *entered = site_in(entry);
		if (entered && entered->address[AT_FUNCTION] == site->address[AT_FUNCTION] && entered->address[AT_CALLER] == site->address[AT_CALLER]) {
			best = i;
			least = distance;
		}
	}
	if (least < LARGEST_FRAME)
		end_call(open, best);
}

/* Exits at one site nearly always end entries at one site, at one distance. Remembering that spares looking the
 * sites up. All threads share the table, so a pairing is one word: its index gives the low bits of the exit's code. */
enum { PAIRINGS = 4096 };
static uint64_t pairings[PAIRINGS];

INLINE uint64_t *pairing_at(struct event exit) { return &pairings[exit.where / 2 % PAIRINGS]; }

/* The difference of the two `where`s holds the distance, and the low part of the entry's code. */
INLINE uint64_t pairing_of(struct event entry, struct event exit)
{
	return (exit.where - entry.where) << 24 | code_in(exit) / 2 / PAIRINGS << 9 | (entry.when & 0xff) << 1 | 1;
}

/* Whether pairing_of keeps all of the difference. */
INLINE bool can_pair(struct event entry, struct event exit) { return (exit.where - entry.where + ((uint64_t)1 << 39)) >> 40 == 0; }

/* Folds events for as long as each only adds an entry or takes the last one off, and returns the next. */
INLINE const struct event *fold_plain(struct open_calls *open, const struct event *e, const struct event *end)
{
	if (open->count == 0 || open->is_cut)
		return e;
	const struct event *first = e;
	struct event *bottom = open->list, *top = bottom + open->count - 1, *last = bottom + open->room - 1;
	for (; e < end && !is_mark(*e); e++) {
		if (e->where & 1) {
			if (LOAD(*pairing_at(*e)) != pairing_of(*top, *e) || !can_pair(*top, *e) || top == bottom)
				break;
			top--;
			continue;
		}
		const struct event *outer = top;
		while (outer > bottom && sp_in(*outer) == sp_in(*e) && outer->where != e->where)
			outer--;
		if (sp_in(*outer) <= sp_in(*e) || top == last)
			break;
		*++top = *e;
	}
	open->count = top + 1 - bottom;
	open->folded += e - first;
	return e;
}

UNTRACED void innards_fold_events(struct open_calls *open, const struct event *events, uint64_t count)
{
	const struct event *end = events + count;
	while ((events = fold_plain(open, events, end)) < end) {
		struct event e = *events++;
		uint64_t code = code_in(e), depth = open->count;
		if (code <= MARK_FORK) {
			bool is_gap = code == MARK_GAP && (sp_in(e) == GAP_BEGINS << 3 || sp_in(e) == GAP_UNKNOWN << 3);
			if (is_gap && depth > 0 && !is_mark(open->list[depth - 1]))
				add(open, e);
			continue;
		}
		open->folded++;
		if (!(code & 1)) {
			fold_entry(open, e);
		} else if (depth > 0) {
			struct event top = open->list[depth - 1];
			fold_exit(open, e);
			if (open->count == depth - 1 && (depth == 1 || open->list[depth - 2].where != top.where) && can_pair(top, e))
				STORE(*pairing_at(e), pairing_of(top, e));
		}
	}
}
