/* A thread's first calls are on two coroutines, whose first functions have no hooks. Each has the tree
 * body{ work work }, and is suspended in between. The thread's own stack has the one call of after.
 * With LOCAL, the stacks lie in a frame that has no hooks, and one coroutine is never resumed. */
#include <pthread.h>
#include <ucontext.h>

#include "case.h"

#ifdef LOCAL
enum { IS_LOCAL = 1, FIRST = LOCAL };
#else
enum { IS_LOCAL, FIRST };
#endif

#ifndef SIZE
#define SIZE (1 << 16)
#endif

static ucontext_t scheduler, coroutines[2];

UNTRACED static void yield(int id) { swapcontext(&coroutines[id], &scheduler); }
CALLED void work(void) { WORK(); }
CALLED void after(void) { WORK(); }

CALLED void body(int id) {
	work();
	if (!IS_LOCAL || id == FIRST)
		yield(id);
	work();
}

UNTRACED static void start(int id) {
	body(id);
	WORK();
}

UNTRACED static void *schedule(void *unused) {
#ifndef LOCAL
	static
#endif
	char stacks[2][SIZE];
	for (int id = 0; id < 2; id++) {
		getcontext(&coroutines[id]);
		coroutines[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = SIZE};
		coroutines[id].uc_link = &scheduler;
		makecontext(&coroutines[id], (void (*)(void))start, 1, id);
	}
	for (int turn = 0; turn < (IS_LOCAL ? 2 : 4); turn++)
		swapcontext(&scheduler, &coroutines[(turn + FIRST) % 2]);
	after();
	return unused;
}

UNTRACED int main(int count, char **arguments) {
	pthread_t thread;
	if (count == 1)
		return schedule(0) != 0;
	pthread_create(&thread, 0, schedule, 0);
	pthread_join(thread, 0);
}
