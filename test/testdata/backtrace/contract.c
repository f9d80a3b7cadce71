/* What the manual promises: the most recent frames, errno left alone, and NULL without memory.
 * Linked with --wrap=malloc. */
#include "check.h"

#include <errno.h>

static int allocations, out_of_memory;
void *__real_malloc(size_t);

void *__wrap_malloc(size_t size)
{
    allocations++;
    return out_of_memory ? NULL : __real_malloc(size);
}

static void *returns[3];

FRAME static int nest(int depth, void **frames, int size)
{
    returns[depth] = __builtin_return_address(0);
    return depth == 0 ? backtrace(frames, size) : nest(depth - 1, frames, size);
}

int main(void)
{
    void *frames[64] = {0};
    allocations = 0;
    errno = EDOM;
    int count = nest(2, frames, 64);
    backtrace_symbols_fd(frames, count, -1);
    CHECK(errno == EDOM && allocations == 0);
    CHECK(count > 4 && count < 9 && memcmp(frames + 1, returns, sizeof returns) == 0);

    for (int size = -1; size <= 3; size++) {
        void *few[4] = {0};
        int stored = size < 0 ? 0 : size;
        CHECK(nest(2, few, size) == stored && memcmp(few, frames, stored * sizeof *few) == 0 && !few[stored]);
    }

    free(backtrace_symbols(frames, count));
    CHECK(allocations >= 1);
    out_of_memory = 1;
    CHECK(backtrace_symbols(frames, count) == NULL);
    return 0;
}
