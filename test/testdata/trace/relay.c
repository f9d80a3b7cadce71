/* Threads run a coroutine whose tree is session{ request{ before yield after } ... }, and which never ends.
 * The first argument has letters:
 *   b  the second thread only keeps busy, and never runs the coroutine
 *   f  the child of a fork takes more turns at the end
 *   h  the scheduler has no hooks
 *   p  the second thread pauses the recording for some of its turns
 * The second is the number of turns, and the third shifts the start of each ring. */
#include <innards.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

static ucontext_t coroutine, *scheduler;
static sem_t turns[2];
static const char *scene;
static int count, shift;

CALLED void tick(void) {}
CALLED void before(void) {}
CALLED void after(void) {}
CALLED void yield(void) { swapcontext(&coroutine, scheduler); }

CALLED void request(void) {
	before();
	yield();
	after();
}

CALLED void session(void) {
	for (;;)
		request();
}

UNTRACED static void run(void) {
	ucontext_t here;
	scheduler = &here;
	swapcontext(&here, &coroutine);
}

CALLED void resume(void) { run(); }

CALLED void *serve(void *turn) {
	int second = turn == &turns[1];
	for (int i = 0; i < shift; i++)
		tick();
	for (int i = 0; i < count; i++) {
		int pauses = second && strchr(scene, 'p') && i % 16 == 5;
		sem_wait(turn);
		if (pauses)
			innards_trace_pause();
		if (!second || !strchr(scene, 'b'))
			strchr(scene, 'h') ? run() : resume();
		if (pauses)
			innards_trace_resume();
		for (int k = 0; second && k < 8; k++)
			tick();
		sem_post(&turns[!second]);
	}
	return 0;
}

int main(int argc, char **argv) {
	static char stack[1 << 16];
	pthread_t thread;
	scene = argv[1];
	count = atoi(argv[2]);
	shift = atoi(argv[3]);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&coroutine, session, 0);
	int forks = strchr(scene, 'f') != 0;
	sem_init(&turns[0], 0, !forks); /* so that the second thread starts the coroutine */
	sem_init(&turns[1], 0, forks);
	pthread_create(&thread, 0, serve, &turns[1]);
	serve(&turns[0]);
	pthread_join(thread, 0);
	if (forks && fork() == 0)
		for (int i = 0; i < count; i++)
			resume();
	wait(0);
}
