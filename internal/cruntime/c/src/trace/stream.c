/* A thread's stream of events: its beginning, appending to it, and its end. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>

enum { DESTRUCTOR_ROUNDS = 4 /* PTHREAD_DESTRUCTOR_ITERATIONS */ };

static pthread_key_t exit_key;
static bool has_exit_key;

/* A key's destructor runs only in the threads that gave it a value. */
UNTRACED static void watch_thread_exit(void)
{
	int error = errno; /* a late key needs memory */
	if (has_exit_key)
		pthread_setspecific(exit_key, &self);
	errno = error;
}

/* The program's own destructors may still make calls, so this waits for the last round. Even in that
 * some come after it, so the stream stays in use: a recorder sees for itself when the thread is gone. */
UNTRACED static void end_thread(void *unused)
{
	(void)unused;
	if (LOAD(tracer.mode) == CONFINED)
		return;
	uint64_t mask = enter_guard();
	self.exit_rounds++;
	if (self.exit_rounds < DESTRUCTOR_ROUNDS)
		watch_thread_exit();
	else if (self.writer.stream && LOAD(tracer.gate->ours))
		STORE(self.writer.stream->end_ns, innards_nanoseconds());
	leave_guard(mask);
}

UNTRACED void innards_follow_thread_exits(void) { has_exit_key = pthread_key_create(&exit_key, end_thread) == 0; }

/* So the calls that exit leaves open last until now, also where no recorder watches. */
UNTRACED void innards_note_process_exit(void)
{
	struct stream *stream = self.writer.stream;
	if (stream && !stream->end_ns) {
		STORE(stream->ends_process, true);
		STORE(stream->end_ns, innards_nanoseconds());
	}
}

/* Takes a new stream if id is 0. A process that could not be recorded, which is 0, gets none. */
UNTRACED static void begin_stream(uint32_t id, uint32_t process)
{
	struct writer *w = &self.writer;
	if (process && !id)
		id = innards_add_record(STREAMS);
	w->stream_id = process ? id : 0;
	w->stream = innards_record(STREAMS, w->stream_id);
	if (!w->stream)
		return;
	w->stream->tid = SYSTEM(gettid);
	w->stream->midway = w->midway;
	w->stream->has_lock = tracer.has_lock && process == tracer.process;
	STORE(w->stream->process, process);
}

UNTRACED void innards_begin_child_stream(uint32_t process)
{
	/* With no stream set aside, the calls that are open are not known. */
	self.writer = (struct writer){.midway = self.writer.midway || (self.writer.stream && !self.child_stream)};
	begin_stream(self.child_stream, process);
	if (self.writer.stream)
		self.writer.open_calls = self.writer.stream->first;
	self.child_stream = 0;
}

/* The first call may be on a coroutine's stack, so its stack pointer does not tell. The kernel puts its random
 * bytes above the main thread's stack, and the C library puts thread-local variables above any other's. */
UNTRACED static uint32_t find_stack_top(void)
{
	uint64_t above = SYSTEM(gettid) == SYSTEM(getpid) ? auxiliary_value(AT_RANDOM) : (uint64_t)&self;
	return above ? (above >> 16) + 1 : 0;
}

/* Guarded. Returns false if this thread can record no more. */
UNTRACED static bool next_chunk(void)
{
	struct writer *w = &self.writer;
	if (!w->stream) {
		begin_stream(0, tracer.process);
		w->stack_top = find_stack_top();
		watch_thread_exit();
	} else if (w->stream->tid != (uint32_t)SYSTEM(gettid)) {
		/* Two tasks that share their thread-local variables overwrite each other's events. */
		innards_stop(STOPPED_BY_CLONE);
	}
	if (!w->stream || innards_has_stopped())
		return false;
	return innards_add_chunk(w);
}

/* Guarded. Makes sure that a slot is free, unless this thread can record no more. */
UNTRACED static void make_room(void)
{
	if (!has_slot(self.writer.cursor) && !next_chunk())
		self.writer.stopped = true;
}

/* Guarded. */
UNTRACED static void add_gap_mark(uint64_t sp, uint64_t ticks)
{
	make_room();
	struct event *slot = take_slot();
	if (slot)
		fill_slot(slot, ticks, MARK_GAP, sp);
}

/* Guarded. */
UNTRACED static void open_gap(void)
{
	struct writer *w = &self.writer;
	add_gap_mark(GAP_BEGINS << 3, read_ticks());
	w->gap = (struct gap){.cursor = w->cursor, .highest = LEAST_SUMMARY << 3, .is_open = true};
	w->cursor = 0;
}

/* Guarded. */
UNTRACED static void close_gap(void)
{
	struct gap *gap = &self.writer.gap;
	gap->is_open = false;
	self.writer.cursor = gap->cursor;
	add_gap_mark(gap->highest, gap->exits << 2 | (gap->entries > 0) << 1 | 1);
}

UNTRACED void innards_append_guarded(uint64_t code, uint64_t sp, uint64_t ticks)
{
	if (self.writer.gap.is_open)
		close_gap();
	if (!self.writer.stopped)
		make_room();
	struct event *slot = take_slot();
	if (slot)
		fill_slot(slot, ticks, code, sp);
	else if (code > MARK_FORK)
		count_lost();
}

UNTRACED void innards_skip_event(uint64_t sp, bool leaving)
{
	struct writer *w = &self.writer;
	if (!w->stream || w->stopped)
		w->midway = true;
	if (w->stopped)
		return;
	/* This begins a stream if there is none, since even a thread that is never recorded may run another's coroutine. */
	if (!w->gap.is_open) {
		uint64_t mask = enter_guard();
		if (!w->gap.is_open) /* a handler may have opened it since */
			open_gap();
		leave_guard(mask);
	}
	if (!leaving) {
		w->gap.entries++;
		w->gap.highest = sp > w->gap.highest ? sp : w->gap.highest;
	} else if (w->gap.entries > 0) {
		w->gap.entries--;
	} else {
		w->gap.exits++;
	}
}

INLINE void mark_work(struct event *slot, uint64_t began, uint64_t ended)
{
	fill_slot(slot, ended, MARK_FORK, (TRACER_WORK | (ended - began)) << 3);
}

/* Blocking and unblocking signals is part of the work. But a handler may run just then, which shows in the cursor. */
UNTRACED struct work innards_begin_work(void)
{
	uint64_t cursor = LOAD(self.writer.cursor);
	struct work work = {.began = cursor && cursor == LOAD(self.missed_cursor) ? self.missed_at : read_ticks()};
	self.missed_cursor = 0;
	work.mask = enter_guard();
	if (self.writer.cursor != cursor)
		work.began = read_ticks();
	return work;
}

UNTRACED void innards_end_work(struct work work)
{
	struct writer *w = &self.writer;
	if (!w->stream || w->stopped || w->gap.is_open) {
		leave_guard(work.mask);
		return;
	}
	make_room();
	uint64_t cursor = w->cursor, before_handlers = read_ticks();
	leave_guard(work.mask);
	uint64_t ended = read_ticks();
	if (LOAD(w->cursor) != cursor)
		ended = before_handlers;
	struct event *slot = ended - work.began < TRACER_WORK ? take_slot() : NULL;
	if (slot) {
		mark_work(slot, work.began, ended);
		self.work_ended = ended;
		STORE(self.after_work, slot + 1);
	}
}

/* Adds the way from the end of the work to its event, which after a system call takes as long as several hooks.
 * A handler's events must not be in it, nor the program's own time since some work that led to no event. */
INLINE void extend_work(struct event *event)
{
	enum { LONGEST_WAY = 1000 }; /* ticks */
	uint64_t began = self.work_ended;
	self.after_work = NULL;
	struct event *slot = take_slot();
	uint64_t ended = read_ticks();
	if (slot)
		mark_work(slot, slot == event + 1 && ended - began < LONGEST_WAY ? began : ended, ended);
}

UNTRACED void innards_append(uint64_t code, uint64_t sp, uint64_t ticks)
{
	struct event *slot = take_slot();
	while (!slot) {
		if (self.writer.stopped) {
			if (code > MARK_FORK) /* a mark is no call */
				count_lost();
			return;
		}
		struct work work = innards_begin_work();
		if (self.writer.gap.is_open)
			close_gap();
		make_room(); /* a handler may have done so since */
		innards_end_work(work);
		slot = take_slot();
	}
	fill_slot(slot, ticks ? ticks : read_ticks(), code, sp);
	if (slot == self.after_work && code > MARK_FORK)
		extend_work(slot);
}
