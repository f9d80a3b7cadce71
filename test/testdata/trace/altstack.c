/* A handler runs on a stack below the thread's, and then on one inside main's frame. On each it returns once and jumps out once:
 * main{ twice: try{ raises{ handler{ leaf } } leaf } try{ raises{ handler{ leaf } } leaf } }. */
#include <setjmp.h>
#include <signal.h>

#include "case.h"

static sigjmp_buf back;
static volatile int jumps;

CALLED void leaf(void) { WORK(); }

CALLED void handler(int number) {
	leaf();
	if (jumps)
		siglongjmp(back, number);
}

CALLED void raises(void) { raise(SIGUSR1); }

CALLED void try(void) {
	if (!sigsetjmp(back, 1))
		raises();
	leaf();
}

int main(void) {
	static char below[1 << 16];
	char inside[1 << 16];
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
	for (int i = 0; i < 4; i++) {
		sigaltstack(&(stack_t){.ss_sp = i < 2 ? below : inside, .ss_size = sizeof below}, 0);
		jumps = i % 2;
		try();
	}
}
