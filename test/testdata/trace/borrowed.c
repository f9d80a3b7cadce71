/* The main thread's own stack is suspended, and a second thread runs every other turn of it.
 * The tree is main{ job{ step{ yield } ... } }, where each step lasts one turn. */
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

static ucontext_t job_context, scheduler, worker, *back = &scheduler;

CALLED void yield(void) { swapcontext(&job_context, back); }
CALLED void step(void) { yield(); }

CALLED void job(void) {
	for (int i = 0; i < 4; i++)
		step();
}

#ifdef BARE
UNTRACED
#endif
static void *borrow(void *unused) {
	back = &worker;
	swapcontext(&worker, &job_context);
	return unused;
}

UNTRACED static void schedule(void) {
	for (;;) {
		pthread_t thread;
		usleep(2000);
		pthread_create(&thread, 0, borrow, 0);
		pthread_join(thread, 0);
		usleep(2000);
		back = &scheduler;
		swapcontext(&scheduler, &job_context);
	}
}

int main(void) {
	static char stack[1 << 16];
	getcontext(&scheduler);
	scheduler.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&scheduler, schedule, 0);
	job();
}
