/* The record of each process, and the change to a new one in the child of a fork. */
#include "runtime.h"

#include <sys/stat.h>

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

UNTRACED void innards_begin_process(void)
{
	tracer.pid = SYSTEM(getpid);
	tracer.process = innards_add_process();
	tracer.has_lock = tracer.process && innards_lock_process(tracer.process);
}

UNTRACED void innards_check_pid(void)
{
	if (tracer.gate->ours && tracer.pid == (uint32_t)SYSTEM(getpid))
		return;
	tracer.unloading = 0;
	innards_begin_process();
	innards_begin_child_stream(tracer.process);
	innards_update_gate();
	STORE(tracer.gate->ours, true);
	unlock(); /* any holder is in the parent */
}
