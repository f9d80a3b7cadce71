/* Threads hand coroutines to each other. Every call returns, and each coroutine has the tree body{ step{ yield } ... }.
 * It prints the nanoseconds that each step took, as seen from inside and from outside.
 * With an argument, one worker pauses the recording for its turns. */
#include <innards.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <ucontext.h>

#include "case.h"

enum { COROUTINES = 3, STEPS = 24, WORKERS = 3, STACK_SIZE = 1 << 16 };

static ucontext_t coroutines[COROUTINES], *schedulers[COROUTINES];
static long inside[COROUTINES][STEPS], outside[COROUTINES][STEPS];
static sem_t turns[WORKERS];
static int pauses;

UNTRACED static long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

CALLED void yield(int id) { swapcontext(&coroutines[id], schedulers[id]); }

CALLED void step(int id, int i) {
	long start = now();
	yield(id);
	inside[id][i] = now() - start;
}

CALLED void body(int id) {
	for (int i = 0; i < STEPS; i++) {
		long start = now();
		step(id, i);
		outside[id][i] = now() - start;
	}
}

UNTRACED static void run(int id) {
	ucontext_t here;
	schedulers[id] = &here;
	swapcontext(&here, &coroutines[id]);
}

CALLED void resume(int id) { run(id); }

/* Worker 1 has no event but those of one coroutine, so nothing in its thread shows that this has been away. */
UNTRACED static void *work(void *turn) {
	int worker = (sem_t *)turn - turns;
	for (int i = worker; i < STEPS; i += WORKERS) {
		sem_wait(turn);
		nanosleep(&(struct timespec){.tv_nsec = 2000000}, 0);
		if (pauses && worker == 1)
			innards_trace_pause();
		if (worker == 1)
			run(0);
		if (pauses && worker == 1)
			innards_trace_resume();
		for (int id = 0; worker != 1 && id < COROUTINES; id++)
			resume(id);
		for (int id = 1; worker == 2 && id < COROUTINES; id++)
			resume(id);
		sem_post(&turns[(worker + 1) % WORKERS]);
	}
	return 0;
}

int main(int argc, char **argv) {
	static char stacks[COROUTINES][STACK_SIZE];
	static ucontext_t finished;
	pthread_t threads[WORKERS];
	pauses = argc > 1;
	for (int id = 0; id < COROUTINES; id++) {
		getcontext(&coroutines[id]);
		coroutines[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK_SIZE};
		coroutines[id].uc_link = &finished;
		makecontext(&coroutines[id], (void (*)(void))body, 1, id);
	}
	for (int i = 0; i < WORKERS; i++)
		sem_init(&turns[i], 0, i == 0);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], 0, work, &turns[i]);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], 0);
	/* The threads that ran the coroutines are gone. */
	for (int id = 0; id < COROUTINES; id++)
		swapcontext(&finished, &coroutines[id]);
	for (int id = 0; id < COROUTINES; id++)
		for (int i = 0; i < STEPS; i++)
			printf("%ld %ld\n", inside[id][i], outside[id][i]);
}
