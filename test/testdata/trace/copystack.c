/* Two coroutines take turns on one stack, whose bytes are copied out and in again. Each nap lasts a round.
 * With an argument, the second naps from another depth. With BARE, a coroutine's first function has no hooks. */
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { STACK_SIZE = 1 << 16, ROUNDS = 4 };

static ucontext_t scheduler, coroutines[2];
static char shared[STACK_SIZE], saved[2][STACK_SIZE];
static int is_unlike;

CALLED void nap(int id) { swapcontext(&coroutines[id], &scheduler); }
CALLED void doze(int id) { nap(id); }

CALLED void body(int id) {
	for (;;) {
		if (id && is_unlike)
			doze(id);
		else
			nap(id);
	}
}

#ifdef BARE
UNTRACED
#endif
static void start(int id) {
	body(id);
	WORK();
}

int main(int count, char **arguments) {
	is_unlike = count > 1;
	for (int round = 0; round < ROUNDS; round++) {
		for (int id = 0; id < 2; id++) {
			if (round == 0) {
				getcontext(&coroutines[id]);
				coroutines[id].uc_stack = (stack_t){.ss_sp = shared, .ss_size = STACK_SIZE};
				makecontext(&coroutines[id], (void (*)(void))start, 1, id);
			} else {
				memcpy(shared, saved[id], STACK_SIZE);
			}
			swapcontext(&scheduler, &coroutines[id]);
			memcpy(saved[id], shared, STACK_SIZE);
		}
		usleep(5000);
	}
}
