/* The files of the folder, as arrays of records. No descriptor is kept open, since the program
 * may close it or count on its number: a file is opened by its full path whenever it must grow. */
#include "runtime.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

/* A file is mapped in segments, each twice as long as the one before, and it is reserved in steps. */
enum { FIRST_SEGMENT = 1 << 20, SEGMENTS = 26, RESERVE_STEP = 1 << 14, CONTROL_BYTES = 4096 };

/* How long a process waits for another, which has made the control file, to make the rest. */
enum { CLAIM_STEP_NS = 1000000, MOST_CLAIM_STEPS = 2000 };

static const struct {
	char name[12];
	uint32_t record_size;
} stores[STORES] = {
	[PROCESSES] = {"processes", sizeof(struct process)},
	[STREAMS] = {"streams", sizeof(struct stream)},
	[MODULES] = {"modules", sizeof(struct module)},
	[SITES] = {"sites", sizeof(struct site)},
	[CHUNKS] = {"events0", CHUNK_BYTES(0)},
	{"events1", CHUNK_BYTES(1)},
	{"events2", CHUNK_BYTES(2)},
};

static char *segments[STORES][SEGMENTS];

UNTRACED static long open_directory(void) { return SYSTEM(openat, AT_FDCWD, tracer.folder, O_PATH | O_DIRECTORY | O_CLOEXEC); }

/* The files are private, since they hold command lines. */
UNTRACED static long open_in(long directory, const char *name, int flags)
{
	return SYSTEM(openat, directory, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
}

UNTRACED static long open_file(const char *name, int flags)
{
	long directory = open_directory();
	if (directory < 0)
		return directory;
	long fd = open_in(directory, name, O_CREAT | flags);
	SYSTEM(close, directory);
	return fd;
}

/* Appending cannot harm what another process has written meanwhile. */
UNTRACED static long append_zeros(long fd, uint64_t end)
{
	static char zeros[RESERVE_STEP];
	for (;;) {
		long size = SYSTEM(lseek, fd, 0, SEEK_END);
		if (size < 0)
			return size;
		if ((uint64_t)size >= end)
			return 0;
		long written = SYSTEM(write, fd, zeros, sizeof zeros);
		if (written < 0)
			return written;
	}
}

/* Trying to make a larger file would raise SIGXFSZ. */
UNTRACED static bool is_within_limit(uint64_t size)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	SYSTEM(getrlimit, RLIMIT_FSIZE, &limit);
	return size <= limit.rlim_cur;
}

/* Gives part of a file room on the disk, without which a store to it could raise SIGBUS. */
UNTRACED static long allocate(const char *name, uint64_t start, uint64_t end)
{
	if (!is_within_limit(end))
		return -EFBIG;
	long fd = open_file(name, O_APPEND);
	if (fd < 0)
		return fd;
	long result;
	do
		result = SYSTEM(fallocate, fd, 0, start, end - start);
	while (result == -EINTR);
	if (result == -EOPNOTSUPP || result == -ENOSYS)
		result = append_zeros(fd, end);
	SYSTEM(close, fd);
	return result;
}

UNTRACED static long map_file(const char *name, uint64_t offset, uint64_t size)
{
	long fd = open_file(name, 0);
	if (fd < 0)
		return fd;
	long address = SYSTEM(mmap, place_apart(ZONE_OF_TRACE, size), size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	SYSTEM(close, fd);
	if (address >= 0)
		SYSTEM(madvise, address, size, MADV_RANDOM); /* there is nothing to read ahead */
	return address;
}

/* Makes every store, and only then writes the magic. If a name is taken, it leaves nothing behind. */
UNTRACED static long start_folder(long directory, long control)
{
	static const uint64_t magic = FORMAT_MAGIC;
	long result = 0;
	int made = 0;
	for (; made < STORES; made++) {
		result = open_in(directory, stores[made].name, O_CREAT | O_EXCL);
		if (result < 0)
			break;
		SYSTEM(close, result);
	}
	if (result >= 0)
		result = is_within_limit(sizeof magic) ? SYSTEM(write, control, &magic, sizeof magic) : -EFBIG;
	if (result >= 0)
		return 0;
	while (made-- > 0)
		SYSTEM(unlinkat, directory, stores[made].name);
	SYSTEM(unlinkat, directory, "control");
	return result;
}

UNTRACED static long await_magic(long control)
{
	static const long step[2] = {0, CLAIM_STEP_NS};
	uint64_t magic = 0;
	for (int i = 0; i < MOST_CLAIM_STEPS && SYSTEM(read, control, &magic, sizeof magic) == 0; i++)
		SYSTEM(nanosleep, step);
	return magic == FORMAT_MAGIC || magic == FIRST_MAGIC ? 0 : -EEXIST;
}

/* Makes the folder a trace, unless it is one. Returns -EEXIST if that would harm a file of the user's. */
UNTRACED static long claim_folder(void)
{
	SYSTEM(mkdirat, AT_FDCWD, tracer.folder, 0700);
	long directory = open_directory();
	if (directory < 0)
		return directory;
	long control = open_in(directory, "control", O_CREAT | O_EXCL);
	bool is_first = control != -EEXIST;
	if (!is_first)
		control = open_in(directory, "control", O_NONBLOCK);
	long result = control;
	if (control >= 0) {
		result = is_first ? start_folder(directory, control) : await_magic(control);
		SYSTEM(close, control);
	}
	SYSTEM(close, directory);
	return result;
}

UNTRACED static const char *describe_failure(long result)
{
	if (result == -EEXIST)
		return ": holds something other than a trace of this version";
	return result == -ENOSPC ? ": the disk is full" : ": cannot make this folder, or write to it";
}

UNTRACED bool innards_open_folder(void)
{
	long result = claim_folder();
	if (result >= 0)
		result = allocate("control", 0, CONTROL_BYTES);
	if (result >= 0)
		result = map_file("control", 0, CONTROL_BYTES);
	if (result < 0) {
		innards_complain(tracer.folder, describe_failure(result));
		return false;
	}
	tracer.control = (struct control *)result;
	uint64_t start = 0; /* the first process to come here sets it */
	REPLACE(tracer.control->start_ns, &start, innards_nanoseconds());
	return true;
}

UNTRACED const struct plan *innards_map_plans(void)
{
	long address = map_file("plans", 0, MOST_PLANS * sizeof(struct plan));
	return address < 0 ? NULL : (const struct plan *)address;
}

/* A mapping keeps the lock when the descriptor is closed, and goes at an exec. So a recorder
 * can tell for how long this image ran, even if it ends in a kill. */
UNTRACED bool innards_lock_process(uint32_t n)
{
	long fd = open_file(stores[PROCESSES].name, 0);
	if (fd < 0)
		return false;
	struct flock first_byte = {.l_type = F_RDLCK, .l_start = (n - 1) * sizeof(struct process), .l_len = 1};
	long address = SYSTEM(fcntl, fd, F_OFD_SETLK, &first_byte) < 0 ? -1 : SYSTEM(mmap, 0, 1, PROT_NONE, MAP_SHARED, fd, 0);
	SYSTEM(close, fd);
	return address >= 0 && SYSTEM(madvise, address, 1, MADV_DONTFORK) == 0;
}

UNTRACED void innards_stop(uint64_t reason)
{
	uint64_t running = 0;
	REPLACE(tracer.control->stopped, &running, reason);
}

UNTRACED bool innards_has_stopped(void)
{
	uint32_t limited = LOAD(tracer.limited);
	return LOAD(tracer.control->stopped) || (limited && limited == (uint32_t)SYSTEM(getpid));
}

UNTRACED static uint64_t folder_size(void)
{
	uint64_t size = CONTROL_BYTES;
	for (int store = 0; store < STORES; store++)
		size += LOAD(tracer.control->reserved[store]);
	return size;
}

/* Returns why the folder may not have a size, or 0. With no limit, it leaves as much room as it takes.
 * Inlined, its buffer would stay on the program's stack while a file grows. */
__attribute__((noinline)) UNTRACED static long check_size(uint64_t size)
{
	if (tracer.max_size)
		return size > tracer.max_size ? STOPPED_AT_LIMIT : 0;
	struct statfs disk = {0};
	SYSTEM(statfs, tracer.folder, &disk);
	bool tells_its_size = disk.f_blocks > 0;
	return tells_its_size && size > (uint64_t)disk.f_bavail * disk.f_frsize ? STOPPED_SHORT_OF_ROOM : 0;
}

UNTRACED static bool reserve(enum store store, uint64_t end)
{
	uint64_t *reserved = &tracer.control->reserved[store], start = LOAD(*reserved);
	if (end <= start)
		return true;
	end = (end + RESERVE_STEP - 1) / RESERVE_STEP * RESERVE_STEP;
	long failure = check_size(folder_size() + (end - start));
	if (!failure)
		failure = -allocate(stores[store].name, start, end);
	if (failure == EFBIG && !is_within_limit(end)) { /* the other processes have limits of their own */
		STORE(tracer.limited, (uint32_t)SYSTEM(getpid));
		STORE(tracer.control->limited, 1);
		return false;
	}
	if (failure) {
		innards_stop(failure);
		return false;
	}
	/* Another process may have reserved more meanwhile. */
	while (start < end && !REPLACE(*reserved, &start, end))
		continue;
	return true;
}

UNTRACED uint32_t innards_add_record(enum store store)
{
	if (innards_has_stopped())
		return 0;
	/* The room comes first, so that a process that gets none leaves no empty record among those of the others. */
	uint64_t taken = LOAD(tracer.control->count[store]);
	do {
		if (taken >= MOST_SITES) {
			innards_stop(EOVERFLOW);
			return 0;
		}
		if (!reserve(store, (taken + 1) * stores[store].record_size))
			return 0;
	} while (!REPLACE(tracer.control->count[store], &taken, taken + 1));
	return taken + 1;
}

UNTRACED void *innards_record(enum store store, uint32_t n)
{
	if (n == 0)
		return NULL;
	uint64_t offset = (uint64_t)(n - 1) * stores[store].record_size;
	/* Segment i starts at FIRST_SEGMENT * (2^i - 1), so its index is a logarithm. */
	int index = 63 - __builtin_clzll(offset / FIRST_SEGMENT + 1);
	uint64_t size = (uint64_t)FIRST_SEGMENT << index, start = size - FIRST_SEGMENT;
	char *segment = LOAD(segments[store][index]);
	if (!segment) {
		long address = map_file(stores[store].name, start, size);
		if (address < 0) {
			innards_stop(-address);
			return NULL;
		}
		if (REPLACE(segments[store][index], &segment, (char *)address))
			segment = (char *)address;
		else
			SYSTEM(munmap, address, size); /* another thread was first, and `segment` is now its mapping */
	}
	return segment + (offset - start);
}
