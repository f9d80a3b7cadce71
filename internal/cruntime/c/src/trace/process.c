/* Switching on, and the ends of threads. A process that calls no hook leaves nothing in the folder. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_SITE_TABLE = 4096, WIPE_ON_FORK = 18, DESTRUCTOR_ROUNDS = 4 };

static struct gate shut;
static pthread_key_t exit_key;
static bool has_exit_key;

struct tracer tracer = {.gate = &shut};
THREAD_LOCAL struct thread self;

UNTRACED void innards_watch_thread_exit(void)
{
	if (has_exit_key)
		pthread_setspecific(exit_key, &self);
}

/* The program's own destructors may still make calls, so this waits for the last round. */
UNTRACED static void end_thread(void *unused)
{
	(void)unused;
	uint64_t mask = enter_guard();
	if (++self.exit_rounds < DESTRUCTOR_ROUNDS) {
		innards_watch_thread_exit();
	} else if (self.writer.stream && LOAD(tracer.gate->ours)) {
		STORE(self.writer.stream->end_ns, innards_nanoseconds());
		self.writer = (struct writer){0};
	}
	leave_guard(mask);
}

UNTRACED uint32_t innards_add_process(void)
{
	uint32_t id = innards_add_record(PROCESSES);
	struct process *process = innards_record(PROCESSES, id);
	if (!process)
		return 0;
	process->pid = SYSTEM(getpid);
	process->parent = SYSTEM(getppid);
	process->image = tracer.image;
	process->start_ns = innards_nanoseconds();
	struct stat status = {0};
	SYSTEM(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status);
	process->pid_namespace = status.st_ino;
	read_start("/proc/self/cmdline", process->command, sizeof process->command);
	return id;
}

UNTRACED void innards_update_gate(void)
{
	bool open = tracer.has_counter && !(tracer.pauses & 1) && !tracer.unloading;
	STORE(tracer.gate->sites, open ? tracer.sites : NULL);
}

/* The kernel's random bytes also make the stack's canary, so they are folded until they tell nothing of it. */
UNTRACED static uint32_t image_number(void)
{
	const uint8_t *random = (const uint8_t *)getauxval(AT_RANDOM);
	uint32_t number = 0;
	for (int i = 0; random && i < 16; i++)
		number = number * 31 + random[i];
	return number;
}

UNTRACED static void decide(void)
{
	if (tracer.mode != UNDECIDED || !environ)
		return;
	bool wanted = innards_read_settings();
	if (wanted) {
		int error = errno;
		tracer.vdso = getauxval(AT_SYSINFO_EHDR);
		tracer.image = image_number();
		has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
		innards_follow_forks();
		errno = error;
	}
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
	tracer.pid = SYSTEM(getpid);
	tracer.process = innards_add_process();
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
