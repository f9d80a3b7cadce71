/* A coroutine with no hooks at its start lies in a frame that has none either, and is never resumed. */
#include <setjmp.h>
#include <ucontext.h>

#include "case.h"

static ucontext_t scheduler, coroutine;
static jmp_buf target;

UNTRACED static void yield(void) { swapcontext(&coroutine, &scheduler); WORK(); }
CALLED void inner(void) { yield(); }
CALLED void body(void) { inner(); }
UNTRACED static void start(void) { body(); WORK(); }
CALLED void after(void) { WORK(); }

UNTRACED static void run(void)
{
	char stack[16384];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	makecontext(&coroutine, start, 0);
	swapcontext(&scheduler, &coroutine);
	after();
}

int main(void)
{
	if (!setjmp(target))
		run();
	return 0;
}
