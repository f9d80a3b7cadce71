/* Three coroutines take turns with main: two on stacks side by side, and one on an array in main's frame.
 * The first is abandoned while it is suspended, and its stack is used again. */
#include <ucontext.h>

#include "case.h"

enum { STACK_SIZE = 1 << 16 };

static ucontext_t scheduler, coroutines[3];

CALLED void yield(int id) { swapcontext(&coroutines[id], &scheduler); }
CALLED void step(int id) { yield(id); }
CALLED void between(void) { WORK(); }
CALLED void finish(void) { WORK(); }
CALLED void resume(int id) { swapcontext(&scheduler, &coroutines[id]); }

CALLED void body(int id) {
	step(id);
	finish();
}

UNTRACED static void create(int id, char *stack) {
	getcontext(&coroutines[id]);
	coroutines[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
	coroutines[id].uc_link = &scheduler;
	makecontext(&coroutines[id], (void (*)(void))body, 1, id);
}

int main(void) {
	static char side_by_side[2][STACK_SIZE];
	char inside[STACK_SIZE];
	for (int id = 0; id < 3; id++) {
		create(id, id < 2 ? side_by_side[id] : inside);
		resume(id);
	}
	between();
	create(0, side_by_side[0]);
	resume(0);
	for (int id = 0; id < 3; id++)
		resume(id);
}
