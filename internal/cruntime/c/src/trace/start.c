/* Switching on: the settings are read when the library loads, and the recording begins at the first
 * hook. So a process that calls no hook leaves nothing in the folder. */
#include "runtime.h"

#include <errno.h>
#include <unistd.h>

enum { FIRST_SITE_TABLE = 4096, WIPE_ON_FORK = 18 /* MADV_WIPEONFORK, which older headers lack */ };

/* The kernel's random bytes also make the stack's canary, so they are folded until they tell nothing of it. */
UNTRACED static uint32_t image_number(void)
{
	const uint8_t *random = (const uint8_t *)auxiliary_value(AT_RANDOM);
	uint32_t number = 0;
	for (int i = 0; random && i < 16; i++)
		number = number * 31 + random[i];
	return number;
}

UNTRACED static void decide(void)
{
	/* A hook may run before the C library has set up the environment. */
	if (tracer.mode != UNDECIDED || !environ)
		return;
	int error = errno;
	bool wanted = innards_read_settings();
	if (wanted) {
		tracer.vdso = auxiliary_value(AT_SYSINFO_EHDR);
		tracer.image = image_number();
		innards_follow_thread_exits();
		innards_follow_forks();
	}
	errno = error;
	STORE(tracer.mode, wanted ? ARMED : OFF);
}

UNTRACED static bool begin_recording(void)
{
	struct gate *gate = map_memory(sizeof *gate);
	tracer.sites = innards_new_site_table(FIRST_SITE_TABLE);
	innards_start_clock();
	if (!gate || !tracer.sites || !innards_open_folder())
		return false;
	SYSTEM(madvise, gate, sizeof *gate, WIPE_ON_FORK);
	tracer.is_live = LOAD(tracer.control->pulse) != 0;
	if (tracer.is_live)
		innards_look_for_filters();
	innards_begin_process();
	gate->ours = true;
	STORE(tracer.gate, gate);
	innards_update_gate();
	return true;
}

UNTRACED void innards_start(void)
{
	lock();
	decide();
	if (tracer.mode == ARMED)
		STORE(tracer.mode, begin_recording() ? RUNNING : OFF);
	unlock();
}

/* Reads the settings before the program can change its environment or its directory.
 * A hook in an earlier constructor has done so already. */
__attribute__((constructor(101))) UNTRACED static void on_load(void)
{
	uint64_t mask = enter_guard();
	lock();
	decide();
	if (tracer.mode == UNDECIDED)
		STORE(tracer.mode, OFF);
	unlock();
	leave_guard(mask);
}

__attribute__((destructor(101))) UNTRACED static void on_exit_or_unload(void)
{
	if (LOAD(tracer.mode) != RUNNING || !LOAD(tracer.gate->ours))
		return;
	uint64_t mask = enter_guard();
	innards_note_process_exit();
	innards_note_missed_libraries();
	leave_guard(mask);
}
