/* One probe costs more than a whole warm backtrace, so each thread remembers what it has probed of
 * its own stack, which lasts as long as the thread does. Other stacks (a signal's, a coroutine's)
 * may be freed at any time, and are probed anew by each walk.
 *
 * The top of the thread's own stack is known without a lock: the kernel puts the AT_RANDOM bytes
 * there for the first thread, and both C libraries put the descriptor there for any other. A stack
 * pointer is on that stack if no unreadable page, such as a guard, lies between the two. */
#include "stack.h"

#include "system.h"


enum { DEEPEST_OWN_STACK = 64 << 20 };

/* glibc may allocate on the first use of any other model. musl never does, and refuses this one
 * in a library that dlopen loads. */
#ifdef __GLIBC__
#define SIGNAL_SAFE_TLS __attribute__((tls_model("initial-exec")))
#else
#define SIGNAL_SAFE_TLS
#endif

/* A signal handler may come between any two accesses, so each value is true by itself. */
static _Thread_local volatile struct {
    uintptr_t top;   /* 0 until the first walk */
    uintptr_t depth; /* how many bytes under the top were found readable */
    uintptr_t gap;   /* a page under the stack that was not */
} own SIGNAL_SAFE_TLS;

static struct range own_stack(void)
{
    uintptr_t top = own.top;
    if (top == 0) {
        bool is_first = SYSTEM_CALL(SYS_gettid, 0) == SYSTEM_CALL(SYS_getpid, 0);
        own.top = top = page_of(is_first ? auxiliary_value(AT_RANDOM) : thread_pointer()) + PAGE;
    }
    return (struct range){top - own.depth, top};
}

static bool extend_own_stack(struct range known, uintptr_t lowest)
{
    if (lowest <= own.gap || lowest >= known.start || known.end - lowest > DEEPEST_OWN_STACK)
        return false;
    for (uintptr_t page = lowest; page < known.start; page += PAGE) {
        if (!memory_probe(page)) {
            own.gap = page;
            return false;
        }
    }
    own.depth = known.end - lowest;
    return true;
}

struct range stack_window(uintptr_t sp)
{
    struct range known = own_stack();
    return !range_has(known, sp) && extend_own_stack(known, page_of(sp)) ? own_stack() : known;
}

bool stack_is_own(uintptr_t address)
{
    return range_has(own_stack(), address);
}

bool stack_move_window(struct range *window, uintptr_t address)
{
    uintptr_t page = page_of(address);
    if (stack_is_own(address))
        *window = own_stack();
    else if (memory_probe(page))
        *window = (struct range){page == window->end ? window->start : page, page + PAGE};
    else
        return false;
    return true;
}
