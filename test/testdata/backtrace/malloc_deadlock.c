/* glibc aborts on a double free while it holds the heap's lock, so a first backtrace that
 * allocates never returns. The thread is there to make glibc take its locks at all. */
#include "check.h"

#include <pthread.h>

static void print_backtrace(int signal)
{
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), 1);
    _exit(3);
}

static void *do_nothing(void *unused) { return unused; }

FRAME static void corrupt(void)
{
    char *volatile first = malloc(5000), *volatile second = malloc(5000);
    free(first);
    free(first);
    free(second);
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    alarm(30);
    handle(SIGABRT, print_backtrace, 0);
    corrupt();
    return 0;
}
