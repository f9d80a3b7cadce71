/* Prints a backtrace that passes through no_cfi.c, on a stack that is full of stale return addresses. */
#include "check.h"

int through_no_cfi(int (*)(void));

FRAME static int stale(int depth) { return depth ? stale(depth - 1) + 1 : 0; }

FRAME static int callback(void)
{
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), 1);
    return 0;
}

FRAME static int outer(void)
{
    stale(200);
    return through_no_cfi(callback);
}

int main(void)
{
    int status = outer();
    exit(status);
}
