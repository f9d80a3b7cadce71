/* Prints the CPU nanoseconds that a warm backtrace takes under 32 distinct functions: ours, glibc's
 * and libunwind's. They take turns, and each figure is a median. */
#define UNW_LOCAL_ONLY
#include <execinfo.h>
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int __backtrace(void **, int); /* glibc's, by its other name */

enum { UNWINDERS = 3, ROUNDS = 21, CALLS = 2000, DEPTH = 32 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

__attribute__((noinline)) static int measure(void)
{
    int (*const unwinders[UNWINDERS])(void **, int) = {backtrace, __backtrace, unw_backtrace};
    double times[UNWINDERS][ROUNDS];
    void *frames[2 * DEPTH];
    for (int round = 0; round < ROUNDS; round++) {
        for (int which = 0; which < UNWINDERS; which++) {
            double start = now();
            for (int call = 0; call < CALLS; call++) {
                if (unwinders[which](frames, 2 * DEPTH) <= DEPTH)
                    exit(1);
            }
            times[which][round] = (now() - start) / CALLS;
        }
    }
    for (int which = 0; which < UNWINDERS; which++) {
        qsort(times[which], ROUNDS, sizeof(double), by_size);
        printf("%.0f\n", times[which][ROUNDS / 2]);
    }
    return 0;
}

/* The volatile local gives each function a frame, and keeps its call from becoming a jump. */
#define CALLER(name, callee) \
    __attribute__((noinline)) int name(void) { volatile int local = 0; return callee() + local; }
#define FOUR(name, callee) CALLER(name##1, callee) CALLER(name##2, name##1) CALLER(name##3, name##2) CALLER(name, name##3)

FOUR(a, measure) FOUR(b, a) FOUR(c, b) FOUR(d, c) FOUR(e, d) FOUR(f, e) FOUR(g, f) FOUR(h, g)

int main(void)
{
    return h();
}
