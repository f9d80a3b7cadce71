/* What differs between processors, and system calls made without the C library: so they leave
 * errno alone, are no cancellation points, and never reach a program's own open or mmap. */
#ifndef INNARDS_TRACE_SYSTEM_H
#define INNARDS_TRACE_SYSTEM_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Every function of this library has one of these, so that no flag can instrument it. */
#define UNTRACED __attribute__((no_instrument_function))
#define INLINE static inline __attribute__((always_inline, no_instrument_function))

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

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
	return number;
}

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

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
	return x0;
}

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
	long address = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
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

/* No call of memcpy, which may be the program's own or a sanitizer's. */
INLINE void copy_bytes(uint8_t *to, const volatile uint8_t *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
}

/* Copies as much of a string as fits, and returns the end of the copy. */
INLINE char *copy_text(char *to, const char *end, const char *text)
{
	while (*text && to + 1 < end)
		*to++ = *text++;
	*to = 0;
	return to;
}

/* Returns what follows a prefix, or NULL if the text does not start with it. */
INLINE const char *after_prefix(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

#endif
