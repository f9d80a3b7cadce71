/* The hooks that -finstrument-functions calls. `record` is the fast path, and calls nothing unless it gives up. */
#include "runtime.h"
#include "sift.h"

#include <innards.h>

__attribute__((used)) static const char *const linked_with_hooks = &innards_confinement;

UNTRACED static void set_paused(bool paused)
{
	uint64_t mask = enter_guard();
	lock();
	if ((tracer.pauses & 1) != paused)
		ADD(tracer.pauses, 1);
	innards_update_gate();
	unlock();
	leave_guard(mask);
}

/* Returns 0 if the site is new and can no longer be recorded, which stops this thread. */
__attribute__((noinline)) UNTRACED static uint64_t code_of(uint64_t function, uint64_t caller, uint64_t hook, bool leaving)
{
	uint64_t code = LOAD(tracer.unloading) ? 0 : find_code(function, caller, hook);
	if (code)
		return code;
	struct work work = innards_begin_work();
	code = innards_intern_site((uint64_t[]){function, caller, hook}, leaving);
	if (!code) {
		self.writer.cursor = 0;
		self.writer.stopped = true;
	}
	innards_end_work(work);
	return code;
}

/* With no --live, the appending is a tail call, which spares the program's stack. */
INLINE void append_call(uint64_t code, uint64_t hook, uint64_t sp, bool leaving, uint64_t ticks, const struct saved *saved)
{
	if (!leaving && LOAD(tracer.has_plans))
		innards_append_with_arguments(code, hook, sp, saved);
	else
		innards_append(code | leaving, sp, ticks);
}

INLINE void record_call(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving, const struct saved *saved)
{
	/* An exit is timed first and an entry last, to keep the cost of a new site out of the call. */
	uint64_t ticks = leaving ? read_ticks() : 0;
	uint64_t code = self.writer.stopped ? 0 : code_of(function, caller, hook, leaving);
	if (!code) {
		count_lost();
	} else if (tracer.is_live) {
		append_call(code, hook, sp, leaving, ticks, saved);
		innards_await_printing();
	} else {
		append_call(code, hook, sp, leaving, ticks, saved);
	}
}

/* Begins the recording at the first hook, and a new process at the first hook after a fork that was not followed. */
UNTRACED static bool is_running(void)
{
	if (LOAD(tracer.mode) == RUNNING && LOAD(tracer.gate->ours))
		return true;
	uint64_t mask = enter_guard();
	if (LOAD(tracer.mode) == RUNNING)
		innards_check_pid();
	else
		innards_start();
	leave_guard(mask);
	return LOAD(tracer.mode) == RUNNING;
}

__attribute__((noinline)) UNTRACED static void look_for_verdicts(void)
{
	if (!has_new_verdicts() || self.guarded)
		return;
	struct work work = innards_begin_work();
	innards_take_verdicts();
	innards_end_work(work);
}

UNTRACED static void record_saved(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving, const struct saved *saved)
{
	if (LOAD(tracer.mode) == CONFINED) {
		count_lost();
		return;
	}
	/* Under the guard, a hook comes from the program's own version of a function that we called. */
	if (self.guarded || !is_running())
		return;
	innards_release_deferred();
	look_for_verdicts();
	if (function == INNARDS_TRACE_PAUSE || function == INNARDS_TRACE_RESUME)
		set_paused(function == INNARDS_TRACE_PAUSE);
	else if (LOAD(tracer.pauses) & 1)
		innards_skip_event(sp, leaving);
	else
		record_call(function, caller, hook, sp, leaving, saved);
}

/* Each step from a hook to here must be a tail call, or the registers that hold arguments are not known. */
__attribute__((noinline)) UNTRACED static void record_slowly(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving)
{
	innards_save_registers(function, caller, hook, sp, leaving, record_saved);
}

/* Records an event that the verdicts have let through. The entry is NULL if the site is new. */
__attribute__((noinline)) UNTRACED static void record_wanted(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving,
							     const struct site_entry *entry)
{
	if (entry && tracer.has_counter && !tracer.is_live && !self.guarded) {
		if (DEFERRED_COUNT(self.writer.deferred))
			innards_release_deferred();
		uint64_t ticks = read_counter(), cursor = self.writer.cursor;
		struct event *slot = take_slot();
		if (slot) {
			fill_slot(slot, ticks, entry->code | leaving, sp);
			follow_witness(entry, sp, cursor, leaving);
			return;
		}
	}
	record_slowly(function, caller, hook, sp, leaving);
}

INLINE void sift(struct site_table *table, uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving)
{
	if (leaving && cancel_entry(function, sp, hook == caller)) {
		if (UNLIKELY(is_time_to_look()))
			look_for_verdicts();
		return;
	}
	bool found;
	struct site_entry *entry = probe_site(table, function, caller, hook, &found);
	uint32_t verdict = found ? LOAD(entry->verdict) : RECORD;
	if (!leaving && may_defer(verdict, entry->code, sp) && defer_entry(function, sp, entry->code, verdict))
		return;
	if (VERDICT_ACTION(verdict) < IGNORE)
		record_wanted(function, caller, hook, sp, leaving, found ? entry : NULL);
}

/* These stay out of the hooks, which would else save more registers. */
__attribute__((noinline)) UNTRACED static void sift_entry(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, struct site_table *table)
{
	sift(table, function, caller, hook, sp, false);
}

__attribute__((noinline)) UNTRACED static void sift_exit(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, struct site_table *table)
{
	sift(table, function, caller, hook, sp, true);
}

INLINE void record(uint64_t function, uint64_t caller, uint64_t hook, uint64_t sp, bool leaving)
{
	struct site_table *table = LOAD(LOAD(tracer.gate)->sites);
	if (!UNLIKELY(!table)) {
		/* The entry is seldom in the nearest cache, and the counter takes as long to read as it does to come. */
		__builtin_prefetch(&table->entries[hash_site(function, caller, hook) & table->mask]);
		uint64_t ticks = read_counter();
		bool found;
		struct site_entry *entry = probe_site(table, function, caller, hook, &found);
		struct event *slot = UNLIKELY(!found) ? NULL : take_slot();
		if (!UNLIKELY(!slot)) {
			fill_slot(slot, ticks, entry->code | leaving, sp);
			/* The recorder has cleared the chunk on another core. */
			__builtin_prefetch((char *)slot + 512, 1);
			return;
		}
		self.missed_at = ticks;
		STORE(self.missed_cursor, self.writer.cursor);
	} else if ((table = LOAD(LOAD(tracer.gate)->sifted))) {
		(leaving ? sift_exit : sift_entry)(function, caller, hook, sp, table);
		return;
	} else if (LOAD(tracer.mode) == OFF) {
		return;
	}
	record_slowly(function, caller, hook, sp, leaving);
}

/* These look at their own frames, so not even link-time optimization may inline them. */
#define HOOK EXPORTED UNTRACED __attribute__((noinline, used))

HOOK void __cyg_profile_func_enter(void *function, void *caller)
{
	record((uint64_t)function, (uint64_t)caller, (uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(), false);
}

HOOK void __cyg_profile_func_exit(void *function, void *caller)
{
	record((uint64_t)function, (uint64_t)caller, (uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(), true);
}

/* This runs just after the settings were read. */
__attribute__((constructor(102))) UNTRACED static void offer_hooks(void)
{
	if (LOAD(tracer.mode) != OFF)
		innards_replace_empty_hooks((uint64_t)__cyg_profile_func_enter, (uint64_t)__cyg_profile_func_exit);
}
