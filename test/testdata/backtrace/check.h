/* What the programs in this folder share. Each exits with 0 if all its checks hold. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A function that stays a frame of its own. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define CHECK(condition) \
    ((condition) ? (void)0 : (dprintf(2, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition), _exit(1)))

static inline void handle(int signal, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    CHECK(sigaction(signal, &action, NULL) == 0);
}

static inline void use_alternate_stack(void)
{
    static char memory[1 << 16];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    CHECK(sigaltstack(&stack, NULL) == 0);
}

static inline int holds(void **frames, int count, void *address)
{
    while (count-- > 0) {
        if (frames[count] == address)
            return 1;
    }
    return 0;
}
