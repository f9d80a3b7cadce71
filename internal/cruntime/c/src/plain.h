/* What the libraries use in place of the C library.
 *
 * A program may define any function of the C library itself, as a unit test does with a fake clock_gettime, and a call
 * from here would then reach that one. These also leave errno alone, and are no cancellation points.
 * test/runtime_imports_test.go lists the few names that the libraries do take from outside. */
#ifndef INNARDS_PLAIN_H
#define INNARDS_PLAIN_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define INLINE static inline __attribute__((always_inline, no_instrument_function))

/* Makes a system call with up to six arguments. A failure gives the negated error number. */
#define SYSTEM_CALL(number, ...) SYSTEM_CALL_PADDED(number, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#endif
}

/* The C library's name for getauxval, which no program may take. musl's shared library hides it. */
extern unsigned long reserved_getauxval(unsigned long) __asm__("__getauxval") __attribute__((weak));

INLINE uintptr_t auxiliary_value(unsigned long type)
{
    int saved = errno;
    uintptr_t value = reserved_getauxval ? reserved_getauxval(type) : getauxval(type);
    errno = saved;
    return value;
}

/* Hides a loop's counter from the compiler, which would otherwise turn the loop into a call of memcpy or its kin. */
#define KEEP_LOOP(counter) __asm__("" : "+r"(counter))

typedef uint64_t __attribute__((vector_size(16), may_alias, aligned(1))) wide_word;

INLINE void copy_bytes(void *to, const void *from, size_t size)
{
    size_t i = 0;
    for (; size - i >= sizeof(wide_word); i += sizeof(wide_word)) {
        KEEP_LOOP(i);
        *(wide_word *)((char *)to + i) = *(const wide_word *)((const char *)from + i);
    }
    for (; size - i >= sizeof(uint32_t); i += sizeof(uint32_t)) {
        KEEP_LOOP(i);
        __builtin_memcpy((char *)to + i, (const char *)from + i, sizeof(uint32_t));
    }
    for (; i < size; i++) {
        KEEP_LOOP(i);
        ((char *)to)[i] = ((const char *)from)[i];
    }
}

INLINE void fill_bytes(void *to, uint8_t byte, size_t size)
{
    const wide_word pattern = {byte * 0x0101010101010101u, byte * 0x0101010101010101u};
    size_t i = 0;
    for (; size - i >= 4 * sizeof pattern; i += 4 * sizeof pattern) {
        KEEP_LOOP(i);
        wide_word *line = (wide_word *)((char *)to + i);
        line[0] = line[1] = line[2] = line[3] = pattern;
    }
    for (; i < size; i++) {
        KEEP_LOOP(i);
        ((uint8_t *)to)[i] = byte;
    }
}

/* A compiler calls memcpy and memset by itself, for large structs. Those calls come here. */
#define STAND_IN __attribute__((weak, used, visibility("hidden"), no_instrument_function))

STAND_IN void *innards_memcpy(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size);
    return to;
}

STAND_IN void *innards_memset(void *to, int byte, size_t size)
{
    fill_bytes(to, (uint8_t)byte, size);
    return to;
}

#ifndef __clang__
void *memcpy(void *, const void *, size_t) __asm__("innards_memcpy");
void *memset(void *, int, size_t) __asm__("innards_memset");
#elif defined(INNARDS_BUILT_APART)
/* clang ignores such names, so the assembler gives them. With LTO that would reach the program's own code too. */
__asm__("memcpy = innards_memcpy; memset = innards_memset");
#endif

INLINE bool are_same_bytes(const void *a, const void *b, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (((const char *)a)[i] != ((const char *)b)[i])
            return false;
    }
    return true;
}

INLINE size_t length_of(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        KEEP_LOOP(length);
    return length;
}

/* Returns what follows a prefix, or NULL if the text does not start with it. */
INLINE const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++) {
        if (*text != *prefix)
            return NULL;
    }
    return text;
}

/* Returns what follows the first place where a text has a part, or NULL. */
INLINE const char *after_part(const char *text, const char *part)
{
    const char *rest = NULL;
    for (; *text && !rest; text++)
        rest = after_prefix(text, part);
    return rest;
}

INLINE bool is_same_text(const char *a, const char *b)
{
    const char *rest = after_prefix(a, b);
    return rest && !*rest;
}

extern char **environ;

/* The name may have its "=". */
INLINE char **find_variable(const char *name)
{
    for (char **variable = environ; variable && *variable; variable++) {
        const char *rest = after_prefix(*variable, name);
        if (rest && (*rest == '=' || rest[-1] == '='))
            return variable;
    }
    return NULL;
}

/* Returns a variable's value, or NULL. Whoever starts a set-user-ID program must not choose what it does. */
INLINE const char *trusted_variable(const char *name)
{
    char **variable = auxiliary_value(AT_SECURE) ? NULL : find_variable(name);
    return variable ? after_part(*variable, "=") : NULL;
}

#endif
