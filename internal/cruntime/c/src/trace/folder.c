/* The files of the folder, as arrays of records. No descriptor is kept open, since the program
 * may close it or count on its number: a file is opened by its full path whenever it must grow. */
#include "runtime.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* A file is mapped in segments, each twice as long as the one before, and it is reserved in steps. */
enum { FIRST_SEGMENT = 1 << 20, SEGMENTS = 26, RESERVE_STEP = 1 << 14, CONTROL_BYTES = 4096 };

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

UNTRACED static long open_file(const char *name, int flags)
{
	long directory = SYSTEM(openat, AT_FDCWD, tracer.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return directory;
	long fd = SYSTEM(openat, directory, name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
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

/* Gives part of a file room on the disk, without which a store to it could raise SIGBUS. */
UNTRACED static long allocate(const char *name, uint64_t start, uint64_t end)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	SYSTEM(getrlimit, RLIMIT_FSIZE, &limit);
	if (end > limit.rlim_cur)
		return -EFBIG; /* trying would raise SIGXFSZ */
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
	long address = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	SYSTEM(close, fd);
	if (address >= 0)
		SYSTEM(madvise, address, size, MADV_RANDOM); /* there is nothing to read ahead */
	return address;
}

UNTRACED bool innards_open_folder(void)
{
	SYSTEM(mkdirat, AT_FDCWD, tracer.folder, 0777);
	long result = allocate("control", 0, CONTROL_BYTES);
	if (result >= 0)
		result = map_file("control", 0, CONTROL_BYTES);
	if (result < 0) {
		innards_complain(tracer.folder, result == -ENOSPC ? ": the disk is full" : ": cannot make this folder, or write to it");
		return false;
	}
	struct control *control = (struct control *)result;
	/* The first process to come here sets both, and any other checks what it finds. */
	uint64_t magic = 0, start = 0;
	if (!REPLACE(control->magic, &magic, FORMAT_MAGIC) && magic != FORMAT_MAGIC) {
		innards_complain(tracer.folder, ": holds something other than a trace of this version");
		return false;
	}
	REPLACE(control->start_ns, &start, innards_nanoseconds());
	tracer.control = control;
	return true;
}

UNTRACED void innards_stop(uint64_t reason)
{
	uint64_t running = 0;
	REPLACE(tracer.control->stopped, &running, reason);
}

UNTRACED static uint64_t folder_size(void)
{
	uint64_t size = CONTROL_BYTES;
	for (int store = 0; store < STORES; store++)
		size += LOAD(tracer.control->reserved[store]);
	return size;
}

UNTRACED static bool reserve(enum store store, uint64_t end)
{
	uint64_t *reserved = &tracer.control->reserved[store], start = LOAD(*reserved);
	if (end <= start)
		return true;
	end = (end + RESERVE_STEP - 1) / RESERVE_STEP * RESERVE_STEP;
	bool too_large = tracer.max_size && folder_size() + (end - start) > tracer.max_size;
	long failure = too_large ? STOPPED_AT_LIMIT : -allocate(stores[store].name, start, end);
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
	if (LOAD(tracer.control->stopped))
		return 0;
	uint64_t n = ADD(tracer.control->count[store], 1);
	if (n > MOST_SITES) {
		innards_stop(EOVERFLOW);
		return 0;
	}
	return reserve(store, n * stores[store].record_size) ? n : 0;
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
