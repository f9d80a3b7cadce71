/* Ways to the kernel that leave errno alone, and that no other library can interpose or cancel. */
#ifndef INNARDS_SYSTEM_H
#define INNARDS_SYSTEM_H

#include "base.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

/* Makes a system call with up to six arguments. A failure gives the negated error number. */
#define SYSTEM_CALL(number, ...) SYSTEM_CALL_PADDED(number, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
    return x0;
#endif
}

static inline uintptr_t auxiliary_value(unsigned long type)
{
    int saved = errno;
    uintptr_t value = getauxval(type);
    errno = saved;
    return value;
}

#endif
