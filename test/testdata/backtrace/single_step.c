/* Takes a backtrace at every instruction of some library calls, by the x86 trap flag: in prologues,
 * epilogues, PLT entries and lazy binding. Prints how many in 1000 have just the right frames of ours. */
#include "check.h"

extern char __start_traced, __stop_traced;
#define TRACED FRAME __attribute__((section("traced")))

static void *returns[2];
static int steps, right;

static void check_step(int signal)
{
    void *frames[64];
    int count = backtrace(frames, 64), first = 0;
    while (first < count && ((char *)frames[first] < &__start_traced || (char *)frames[first] >= &__stop_traced))
        first++;
    steps++;
    right += first + 2 < count && memcmp(frames + first + 1, returns, sizeof returns) == 0;
}

static int by_byte(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

TRACED static void call_library(void)
{
    char text[64];
    returns[0] = __builtin_return_address(0);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
    snprintf(text, sizeof text, "%d %s %g", steps, "text", 1.5);
    qsort(text, 8, 1, by_byte);
    void *volatile block = malloc(strtol("1000", NULL, 10));
    free(block);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100);
}

TRACED static void outer(void)
{
    returns[1] = __builtin_return_address(0);
    call_library();
}

int main(void)
{
    handle(SIGTRAP, check_step, 0);
    outer();
    CHECK(steps > 1000);
    printf("%d\n", (int)(1000L * right / steps));
    return 0;
}
