/* Two coroutines take turns on the thread's own stack, whose frames are copied out and in again. No call is ever
 * unwound: each has the tree body{ nap nap nap }. With JUMPS, the switch is made of setjmp and longjmp.
 * With an argument they hand over to each other and never end, so that every event fits the open calls.
 * With HIDDEN, the function in which they call setjmp has no hooks. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { SIZE = 4096, NAPS = 3 };

#ifdef JUMPS
static jmp_buf contexts[3];
#define SWITCH(from, to) (setjmp(contexts[from]) ? (void)0 : go(from, to))
#define RESTORE(id) longjmp(contexts[id], 1)
#else
static ucontext_t contexts[3], nowhere;
#define SWITCH(from, to) (target = to, source = from, swapcontext(&contexts[from], &copier))
#define RESTORE(id) swapcontext(&nowhere, &contexts[id])
#endif

enum { MAIN = 2 };
static char saved[2][SIZE], copier_stack[1 << 16], *top;
static ucontext_t copier;
static int source, target, is_started[2], is_symmetric;

CALLED void nap(int id);

CALLED void body(int id) {
	for (int i = 0; i < NAPS; i++)
		nap(id);
}

/* Runs on a stack of its own. */
UNTRACED static void copy(void) {
	if (source != MAIN)
		memcpy(saved[source], top - SIZE, SIZE);
	if (target != MAIN)
		memcpy(top - SIZE, saved[target], SIZE);
	RESTORE(target);
}

UNTRACED static void go(int from, int to) {
	source = from, target = to;
	setcontext(&copier);
}

#ifdef HIDDEN
UNTRACED static void hand_over(int from, int to) { SWITCH(from, to); }
#else
#define hand_over SWITCH
#endif

CALLED void nap(int id) {
	static int naps;
	if (is_symmetric && ++naps == 2 * NAPS)
		_exit(0);
	hand_over(id, is_symmetric && is_started[!id] ? !id : MAIN);
}

/* Keeps the frames of the coroutines clear of those of main. */
UNTRACED static void launch(int id) {
	char room[1024];
	top = room + sizeof room / 2;
	body(id);
	KEEP(room);
	go(id, MAIN);
}

CALLED void resume(int id) {
	SWITCH(MAIN, is_started[id] ? id : MAIN);
	if (!is_started[id]) {
		is_started[id] = 1;
		launch(id);
	}
}

UNTRACED static void prepare(void) {
	getcontext(&copier);
	copier.uc_stack = (stack_t){.ss_sp = copier_stack, .ss_size = sizeof copier_stack};
	makecontext(&copier, copy, 0);
}

int main(int count, char **arguments) {
	is_symmetric = count > 1;
	prepare();
	for (int round = 0; round <= NAPS; round++) {
		resume(0);
		resume(1);
	}
}
