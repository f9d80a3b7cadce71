/* What the files of libinnards-trace share.
 *
 * A hook looks its addresses up in the table of sites, takes a slot from its thread's chunk and
 * fills it. A signal may come anywhere in that. All else is rare, and is done between
 * enter_guard and leave_guard, with signals blocked: functions marked "guarded" expect that.
 *
 * Calls point one way. hooks.c is at the top, the other files follow in the order of their
 * declarations below, and each uses only those after it. test/trace_record_runtime_test.go holds that. */
#ifndef INNARDS_TRACE_RUNTIME_H
#define INNARDS_TRACE_RUNTIME_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>

#include "format.h"
#include "system.h"

#pragma GCC visibility push(hidden)

enum mode { UNDECIDED, OFF, ARMED /* switched on, but no hook has run */, RUNNING, CONFINED /* see confine.c */ };

struct site_entry {
	uint64_t address[SITE_ADDRESSES]; /* the function is written last, and is 0 in a free entry */
	uint32_t code;                    /* of an entry into the function */
	uint32_t verdict;                 /* as in its site */
};

struct site_table {
	uint64_t mask, used, unused[2];
	struct site_entry entries[];
};

/* The gate is in a page that any kind of fork clears, so that no child writes to its parent's chunks. */
struct gate {
	struct site_table *sites; /* NULL sends each hook the slow way */
	struct site_table *sifted; /* takes the place of `sites` once there are verdicts */
	bool ours;
};

struct tracer {
	enum mode mode;
	struct gate *gate;
	struct site_table *sites;
	struct control *control;
	uint32_t process, pid, image;
	uint32_t limited;   /* the pid, once it has met its limit on the size of files; a child of vfork shares this */
	uint32_t pauses;    /* counts pauses and resumptions, so it is odd during a pause */
	uint32_t unloading; /* threads that are inside dlclose */
	uint64_t ring;      /* bytes that each thread keeps, or 0 for all */
	uint64_t max_size;  /* of the folder in bytes, or 0 for the room that is left on its disk */
	const char *folder; /* its full path */
	uint64_t verdicts;  /* the control's, when they were last taken */
	uint64_t vdso;      /* its address */
	bool has_lock;      /* as in a stream */
	bool has_counter;
	bool is_restricted; /* by a seccomp filter that the recorder has not tried */
	bool has_plans;     /* some site has one, though they may not be mapped */
	const struct plan *plans;
	bool is_live; /* a recorder prints each event */
	bool locked;
};

/* What a thread has skipped in a pause. */
struct gap {
	uint64_t cursor;  /* the writer's, which is 0 meanwhile so that the next event takes the slow way */
	uint64_t highest; /* stack pointer of an entry */
	uint64_t entries; /* that have had no exit */
	uint64_t exits;   /* that had no entry */
	bool is_open;
};

/* An entry that is held back. */
struct deferred {
	uint64_t function, sp;
	uint32_t code, frame;
};

enum { MOST_DEFERRED = 32, DEFERRED_TURN = 256, WITNESSES = 16 };

#define DEFERRED_COUNT(state) ((state) % DEFERRED_TURN)

enum { MOST_COPIED = 256 };

/* What a hook needs to follow a plan. The program's stack may have no room for it. */
struct plan_room {
	uint64_t bases[MOST_BASES];
	uint8_t copy[MOST_COPIED];
};

/* A thread's place in its stream. */
struct writer {
	/* The address of the next slot << 16 | how many are left, so that one addition takes
	 * a slot and tells whether there was one. */
	uint64_t cursor;
	struct stream *stream;
	struct chunk *chunk;
	uint32_t stream_id, chunk_id;
	uint32_t stack_top; /* as in a chunk */
	uint32_t chunks;  /* how many it has had */
	uint32_t parked;  /* a chunk of the ring that an interrupted hook may yet write to */
	uint32_t open_calls, spare; /* the chunk that heads a ring that has turned, and the one that did before */
	uint64_t held;    /* bytes in its full chunks, in a ring */
	uint64_t ignored; /* the heartbeat at which the recorder was found not to move */
	bool midway;      /* it skipped events before it had a stream */
	bool stopped;
	struct gap gap;
	/* How many entries are held back, plus DEFERRED_TURN for each that ever was, so that a hook notices a signal's handler. */
	uint64_t deferred;
	uint64_t deepest; /* the complement of the lowest stack pointer of an entry that could have been deferred */
	uint64_t in_witness, after_witness; /* the cursor after the latest one's entry, and after its exit */
};

struct thread {
	struct writer writer;
	uint64_t missed_at, missed_cursor; /* the ticks and the cursor when the fast path last gave up */
	struct event *after_work; /* the slot after the latest mark of work, until it is filled */
	uint64_t work_ended;
	uint32_t child_stream; /* set aside for the fork that is under way */
	uint8_t exit_rounds;
	bool guarded;
	union {
		struct deferred deferred[MOST_DEFERRED];
		struct plan_room room; /* while none is held back */
	};
	uint64_t series, witnesses[WITNESSES]; /* see sift.h */
};

/* A stretch of the tracer's own work, under the guard. */
struct work {
	uint64_t began; /* in ticks */
	uint64_t mask;
};

/* The calls that are open at some point of a stream: see ring.c. */
struct open_calls {
	struct event *list;
	uint64_t count, room;
	uint64_t folded; /* entries and exits */
	bool is_cut;     /* deeper calls had no room */
	bool was_full;   /* is_cut has been set at some time */
};

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* confine.c */
extern const char innards_confinement;

/* start.c */
void innards_start(void); /* guarded */

/* fork.c */
void innards_follow_forks(void);

/* verdicts.c */
void innards_take_verdicts(void); /* guarded */

/* deferred.c */
void innards_release_deferred(void);

/* arguments.c */
struct saved {
	uint64_t registers[SAVED_REGISTERS], rest_of_frame[REST_OF_SAVING_FRAME];
};
typedef void saved_handler(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving, const struct saved *saved);
void innards_save_registers(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving, saved_handler *next);
void innards_append_with_arguments(uint64_t code, uint64_t hook, uint64_t sp, const struct saved *saved);

/* peek.c; guarded */
enum { HAS_FAULTED = 1 << 15 };
uint16_t innards_peek(uint8_t *to, uint64_t address, const struct plan_step *step, uint64_t sp);

/* sites.c */
uint64_t innards_intern_site(const uint64_t address[SITE_ADDRESSES], bool leaving); /* guarded; its code, or 0 */

/* plans.c; guarded, with the lock held */
bool innards_ask_for_plan(struct site *site, bool leaving); /* whether it got one */

/* modules.c; all guarded */
void innards_survey_modules(void);
bool innards_module_at(uint64_t address, uint32_t *id); /* with the lock held */

/* binding.c */
void innards_replace_empty_hooks(uint64_t enter, uint64_t exit);
void innards_note_missed_libraries(void); /* guarded */

/* site_table.c; all guarded, with the lock held */
struct site_table *innards_new_site_table(uint64_t size);
bool innards_make_room_for_site(void);
void innards_insert_site(struct site_table *table, const uint64_t address[SITE_ADDRESSES], uint64_t code, uint32_t verdict);
void innards_forget_sites(uint64_t start, uint64_t end);

/* process.c; all guarded */
uint32_t innards_add_process(void);
void innards_begin_process(void);
void innards_check_pid(void); /* begins another process if this is not the one that was recording */

/* live.c */
void innards_await_printing(void);

/* stream.c */
struct work innards_begin_work(void); /* these are enter_guard and leave_guard, and keep the time between out of all calls */
void innards_end_work(struct work work);
void innards_append(uint64_t code, uint64_t sp, uint64_t ticks); /* 0 ticks stand for now */
void innards_append_guarded(uint64_t code, uint64_t sp, uint64_t ticks);
void innards_skip_event(uint64_t sp, bool leaving);
void innards_begin_child_stream(uint32_t process);               /* guarded */
void innards_follow_thread_exits(void);
void innards_note_process_exit(void); /* guarded */

/* chunks.c */
void innards_pass_on_open_calls(const struct writer *w, struct stream *child); /* guarded */
bool innards_add_chunk(struct writer *w); /* guarded */

/* ring.c */
void innards_fold_events(struct open_calls *open, const struct event *events, uint64_t count); /* guarded */

/* folder.c; all guarded */
bool innards_open_folder(void);
uint32_t innards_add_record(enum store store);      /* 0 once the recording has stopped */
void *innards_record(enum store store, uint32_t n); /* NULL if n is 0, or cannot be mapped */
const struct plan *innards_map_plans(void);         /* NULL if it cannot */
bool innards_lock_process(uint32_t n);
void innards_stop(uint64_t reason);
bool innards_has_stopped(void); /* for every process, or for this one */

/* seccomp.c; all guarded */
void innards_look_for_filters(void); /* with the lock held */
void innards_wake_recorder(uint32_t *word);
void innards_await_change(uint32_t *word, uint32_t old, long most_ns); /* for less than a second */

/* clock.c */
void innards_start_clock(void);
uint64_t innards_nanoseconds(void);
void innards_date_chunk(struct chunk *chunk);

/* settings.c; all guarded */
bool innards_read_settings(void);
const char *innards_setting(const char *name_and_equals);
void innards_complain(const char *subject, const char *problem);

/* state.c. The linker knows the variables by names that cannot clash with a program's. */
extern struct tracer tracer __asm__("innards_tracer");
extern THREAD_LOCAL struct thread self __asm__("innards_thread");
void innards_update_gate(void); /* guarded, with the lock held */

#pragma GCC visibility pop

INLINE uint64_t block_signals(void)
{
	uint64_t all = ~(uint64_t)0, old = 0;
	SYSTEM(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof old);
	return old;
}

INLINE void restore_signals(uint64_t mask) { SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask); }

INLINE uint64_t enter_guard(void)
{
	uint64_t mask = block_signals();
	self.guarded = true;
	return mask;
}

INLINE void leave_guard(uint64_t mask)
{
	self.guarded = false;
	restore_signals(mask);
}

/* The lock covers changes to the tracer, the sites and the modules. It is taken only under
 * the guard. A waiter sleeps, since yielding would starve a holder of lower priority. */
INLINE void lock(void)
{
	static const long moment[2] = {0, 20000};
	while (__atomic_test_and_set(&tracer.locked, __ATOMIC_ACQUIRE))
		SYSTEM(nanosleep, moment);
}

INLINE void unlock(void) { __atomic_clear(&tracer.locked, __ATOMIC_RELEASE); }

INLINE int slots_left(uint64_t cursor) { return (int16_t)cursor; }

INLINE bool has_slot(uint64_t cursor) { return slots_left(cursor) > 0; }

/* Returns NULL if the chunk is full. Looking first keeps the count from running far below zero. */
INLINE struct event *take_slot(void)
{
	if (UNLIKELY(!has_slot(self.writer.cursor)))
		return NULL;
	uint64_t cursor = add_unsplit(&self.writer.cursor, (sizeof(struct event) << 16) - 1);
	return UNLIKELY(!has_slot(cursor)) ? NULL : (struct event *)(cursor >> 16);
}

/* `where` is written last, since a reader takes a slot for filled once that is not 0. */
INLINE void fill_slot(struct event *slot, uint64_t ticks, uint64_t code, uint64_t sp)
{
	slot->when = ticks << 8 | code >> CODE_LOW_BITS;
	STORE(slot->where, sp >> 3 << CODE_LOW_BITS | (code & ((1 << CODE_LOW_BITS) - 1)));
}

INLINE void count_lost(void)
{
	struct stream *stream = self.writer.stream;
	ADD(*(stream ? &stream->lost : &tracer.control->lost), 1);
}

INLINE uint64_t read_ticks(void) { return tracer.has_counter ? read_counter() : innards_nanoseconds(); }

/* In place of the function of a site whose library is gone. A probe must go on past it, as it would not past 0. */
#define FORGOTTEN UINT64_MAX

INLINE bool is_live(const struct site_entry *entry)
{
	return entry->address[AT_FUNCTION] != 0 && entry->address[AT_FUNCTION] != FORGOTTEN;
}

/* Fibonacci hashing: the high bits of the product depend on all three addresses. */
INLINE uint64_t hash_site(uint64_t function, uint64_t caller, uint64_t hook)
{
	return (caller + (hook << 13) + (function << 27)) * 0x9e3779b97f4a7c15 >> 36;
}

/* Returns the entry of a site, or else the free one in which it belongs. */
INLINE struct site_entry *probe_site(struct site_table *table, uint64_t function, uint64_t caller, uint64_t hook, bool *found)
{
	for (uint64_t i = hash_site(function, caller, hook);; i++) {
		struct site_entry *entry = &table->entries[i & table->mask];
		uint64_t holds = LOAD(entry->address[AT_FUNCTION]);
		*found = false;
		if (UNLIKELY(!holds))
			return entry;
		*found = holds == function && entry->address[AT_CALLER] == caller && entry->address[AT_HOOK] == hook;
		if (!UNLIKELY(!*found))
			return entry;
	}
}

/* A site that has a plan is in the table under an address just inside its function, so that only the slow way finds it. */
INLINE uint64_t planned(uint64_t function) { return function + 1; }

/* Returns the code of a site, or 0 if it is new. */
INLINE uint64_t find_code(uint64_t function, uint64_t caller, uint64_t hook)
{
	bool found;
	struct site_table *table = LOAD(tracer.sites);
	struct site_entry *entry = probe_site(table, function, caller, hook, &found);
	if (!found)
		entry = probe_site(table, planned(function), caller, hook, &found);
	return found ? entry->code : 0;
}

#endif
