/* Crashes in the way that its first argument names. The second says who reports it: "own" is a
 * handler that calls backtrace, "installed" is the runtime's, and "both" is that over our own. */
#include "check.h"

#include <innards.h>
#include <pthread.h>

#ifdef WITHOUT_RUNTIME /* as a program that `innards catch` is given */
#define innards_install_crash_handler() (-1)
#define backtrace_symbols_fd(...) (void)frames
#endif

static const char *how;
static void (*volatile no_function)(void);
static char *volatile nowhere;

static int is(const char *name) { return strcmp(how, name) == 0; }

__attribute__((always_inline)) static inline void store(void)
{
    *nowhere = 1; /* the bad store */
}

FRAME static int ping(int depth);
FRAME static int pong(int depth) { return ping(depth + 1) + 1; }
FRAME static int ping(int depth) { return nowhere ? 0 : pong(depth + 1) + 1; }

FRAME static int victim(int overflow)
{
    volatile char locals[256];
    locals[0] = 0;
    if (overflow)
        return victim(overflow) + locals[0];
    if (is("mutual"))
        return ping(0);
    if (is("null"))
        no_function();
    if (is("abort"))
        abort();
    if (is("libc"))
        return (int)strlen(nowhere);
    if (is("stdio"))
        return printf("%d%s", 1, nowhere + 8);
    if (is("raise"))
        return raise(SIGBUS);
    if (is("smash")) {
        for (void *volatile *slot = __builtin_frame_address(0);; slot++) {
            if ((uint32_t)(uintptr_t)*slot == (uint32_t)(uintptr_t)__builtin_return_address(0)) { /* may be signed */
                *slot = (void *)0x41414140;
                break;
            }
        }
    }
    store();
    return locals[0];
}

FRAME static int outer(void) { return victim(is("overflow") || is("thread")) + 1; }

FRAME static void *worker(void *unused)
{
    outer();
    return unused;
}

static void print_backtrace(int signal)
{
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), 1);
    _exit(3);
}

int main(int argc, char **argv)
{
    how = argv[1];
    const char *reporter = argc > 2 ? argv[2] : "";
    if (strcmp(reporter, "own") == 0 || strcmp(reporter, "both") == 0) {
        use_alternate_stack();
        handle(SIGSEGV, print_backtrace, SA_ONSTACK);
        handle(SIGABRT, print_backtrace, SA_ONSTACK);
    }
    if (strcmp(reporter, "installed") == 0 || strcmp(reporter, "both") == 0)
        CHECK(innards_install_crash_handler() == 0);
    if (is("thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, NULL);
    }
    return outer() + 1;
}
