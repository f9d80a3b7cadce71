/* What differs between processors, and the system calls that several files make. */
#ifndef INNARDS_TRACE_SYSTEM_H
#define INNARDS_TRACE_SYSTEM_H

#include "../plain.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../apart.h"

/* Every function of this library has one of these, so that no flag can instrument it. */
#define UNTRACED __attribute__((no_instrument_function))

#define EXPORTED __attribute__((visibility("default")))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_ACQ_REL)
#define REPLACE(place, expected, value) \
	__atomic_compare_exchange_n(&(place), expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* SYSTEM(read, fd, buffer, size) returns the result, or the negated error number. */
#define SYSTEM(...) SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...) \
	system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#if defined(__x86_64__) && defined(__LP64__)

#define SIGNAL_RETURN_START 0x0fc0c748 /* mov $15, %rax */

/* rbx, rbp and r12 to r15; then padding and the return address */
enum { SAVED_REGISTERS = 6, REST_OF_SAVING_FRAME = 2 };

INLINE uint64_t read_counter(void) { return __builtin_ia32_rdtsc(); }

/* Adds in one step as far as signals can tell, and returns the old value. No other thread may use the word. */
INLINE uint64_t add_unsplit(uint64_t *word, uint64_t step)
{
	__asm__ volatile("xaddq %0, %1" : "+r"(step), "+m"(*word) : : "cc");
	return step;
}

/* Changes a word that still has an old value, in one step as far as signals can tell. */
INLINE bool replace_unsplit(uint64_t *word, uint64_t old, uint64_t value)
{
	bool replaced;
	__asm__ volatile("cmpxchgq %3, %1" : "=@ccz"(replaced), "+m"(*word), "+a"(old) : "r"(value) : "memory");
	return replaced;
}

#elif defined(__aarch64__) && defined(__AARCH64EL__)

#define SIGNAL_RETURN_START 0xd2801168 /* mov x8, #139 */

/* x19 to x29 and d8 to d15; then the return address */
enum { SAVED_REGISTERS = 19, REST_OF_SAVING_FRAME = 1 };

INLINE uint64_t read_counter(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

/* Only the store takes the slot, and it fails if a signal has come since the load. */
INLINE uint64_t add_unsplit(uint64_t *word, uint64_t step)
{
	uint64_t old, sum;
	uint32_t failed;
	__asm__ volatile("1: ldxr %0, %3\n add %1, %0, %4\n stxr %w2, %1, %3\n cbnz %w2, 1b"
			 : "=&r"(old), "=&r"(sum), "=&r"(failed), "+Q"(*word)
			 : "r"(step));
	return old;
}

INLINE bool replace_unsplit(uint64_t *word, uint64_t old, uint64_t value) { return REPLACE(*word, &old, value); }

#else
#error "libinnards-trace is for x86-64 and AArch64"
#endif

/* Returns zeroed memory, or NULL. The pages are brought in at once,
 * since a hook's fault would count as time of the call. */
INLINE void *map_memory(size_t size)
{
	long address = SYSTEM(mmap, place_apart(ZONE_OF_TRACE, size), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return address < 0 ? NULL : (void *)address;
}

INLINE long open_to_read(const char *path) { return SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); }

/* Reads the start of a file into a zeroed buffer, whose last byte stays zero. */
INLINE void read_start(const char *path, char *buffer, size_t size)
{
	long fd = open_to_read(path);
	if (fd >= 0) {
		SYSTEM(read, fd, buffer, size - 1);
		SYSTEM(close, fd);
	}
}

/* Copies as much of a string as fits, and returns the end of the copy. */
INLINE char *copy_text(char *to, const char *end, const char *text)
{
	while (*text && to + 1 < end)
		*to++ = *text++;
	*to = 0;
	return to;
}

#endif
