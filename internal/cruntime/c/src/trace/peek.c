/* Reading memory that may not be there. To test a page and then read it would not do, since another thread may unmap
 * it in between. So the kernel does the copying. Where it may not be asked, only what no thread can take away is read. */
#include "runtime.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { PAGE = 4096 };

/* For an emulator that lacks process_vm_readv, or a filter that refuses it. */
UNTRACED static long copy_through_pipe(uint8_t *to, uint64_t address, size_t size)
{
	int ends[2];
	long result = SYSTEM(pipe2, ends, O_CLOEXEC | O_NONBLOCK);
	if (result < 0)
		return result;
	result = SYSTEM(write, ends[1], address, size);
	if (result > 0)
		result = SYSTEM(read, ends[0], to, size);
	SYSTEM(close, ends[0]);
	SYSTEM(close, ends[1]);
	return result;
}

/* The folder has a link for each thread, and two more. A child of vfork also shares its memory with its parent's. */
UNTRACED static bool is_only_thread(void)
{
	struct stat status;
	status.st_nlink = 0;
	SYSTEM(newfstatat, AT_FDCWD, "/proc/self/task", &status);
	return status.st_nlink == 3 && SYSTEM(getpid) == tracer.pid;
}

/* Copies bytes of one page. Returns how many, -EFAULT if they cannot be read, or another error if that is not safe to try. */
UNTRACED static long read_page(uint8_t *to, uint64_t address, size_t size, bool stays)
{
	if (address < PAGE)
		return -EFAULT;
	if (!LOAD(tracer.is_restricted)) {
		struct iovec local = {to, size}, remote = {(void *)address, size};
		long result = SYSTEM(process_vm_readv, SYSTEM(gettid), &local, 1, &remote, 1);
		if (result < 0 && result != -EFAULT)
			result = copy_through_pipe(to, address, size);
		if (result >= 0 || result == -EFAULT)
			return result;
	}
	if (!stays && !is_only_thread())
		return -EPERM;
	/* The kernel reads a signal mask before it finds that the request means nothing. */
	if (SYSTEM(rt_sigprocmask, -1, address & -8, 0, 8) != -EINVAL)
		return -EFAULT;
	copy_bytes(to, (const uint8_t *)address, size);
	return size;
}

/* Returns how many bytes it copied, with HAS_FAULTED if the next could not be read. */
UNTRACED uint16_t innards_peek(uint8_t *to, uint64_t address, const struct plan_step *step, uint64_t sp)
{
	size_t done = 0, size = step->size < MOST_COPIED ? step->size : MOST_COPIED;
	while (done < size) {
		size_t rest_of_page = PAGE - (address + done) % PAGE;
		size_t part = size - done < rest_of_page ? size - done : rest_of_page;
		long result = part;
		if ((address + done) / PAGE == sp / PAGE)
			copy_bytes(to + done, (const uint8_t *)address + done, part);
		else
			result = read_page(to + done, address + done, part, step->is_parameter);
		if (result != (long)part)
			return result == -EFAULT ? done | HAS_FAULTED : done;
		for (size_t end = done + part; done < end; done++)
			if (step->kind == STEP_STRING && to[done] == 0)
				return done + 1;
	}
	return done;
}
