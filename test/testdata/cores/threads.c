/* 32 threads that wait 21 calls deep. With "crash" the main one then faults; otherwise it waits too. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { WORKERS = 32, DEPTH = 20 };

static pthread_barrier_t all_there;
static int *volatile nowhere;

static inline __attribute__((always_inline)) void rest(pthread_barrier_t *barrier)
{
	pthread_barrier_wait(barrier);
	pause();
}

static __attribute__((noinline)) int descend(int levels)
{
	volatile int kept = levels;

	if (levels > 0)
		return descend(levels - 1) + kept;
	rest(&all_there);
	return kept;
}

static void *worker(void *unused)
{
	return (char *)unused + descend(DEPTH);
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, only a parent may attach */
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 18);
	pthread_barrier_init(&all_there, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&thread, &small, worker, NULL);
	pthread_barrier_wait(&all_there);
	usleep(200000); /* for the workers to get from the barrier into pause */
	if (argc == 2 && !strcmp(argv[1], "crash"))
		*nowhere = 1;
	puts("ready");
	fflush(stdout);
	return sleep(600);
}
