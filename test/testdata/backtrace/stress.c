/* A profiling timer takes backtraces while threads allocate, load and unload libraries. */
#include "check.h"

#include "plugins.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/time.h>

static atomic_int samples, complete;
static int wanted, sink;
static _Thread_local void *volatile outermost;

static void sample(int signal)
{
    void *frames[64];
    int count = backtrace(frames, 64);
    backtrace_symbols_fd(frames, count, sink);
    complete += !outermost || holds(frames, count, outermost);
    samples++;
}

FRAME static void churn(int loads)
{
    outermost = __builtin_return_address(0);
    for (unsigned i = loads; samples < wanted; i++) {
        void *volatile block = malloc(i * 7919 % 200000);
        free(block);
        if (loads)
            visit_plugin(i);
    }
    outermost = NULL;
}

FRAME static void *work(void *loads) { return churn((int)(intptr_t)loads), NULL; }

int main(int argc, char **argv)
{
    wanted = atoi(argv[1]);
    sink = open("/dev/null", O_WRONLY);
    alarm(120);
    handle(SIGPROF, sample, SA_RESTART);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    pthread_t threads[4];
    for (intptr_t i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("%d of %d backtraces were complete\n", complete, samples);
    CHECK(complete >= samples * 3 / 4);
    return 0;
}
