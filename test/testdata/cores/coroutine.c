/* Faults on a stack that makecontext set up, where no call leads to the first function. */
#include <ucontext.h>

int switches;

static int *volatile nowhere;
static char stack[1 << 16];

static void coroutine(void)
{
	*nowhere = 1;
}

int main(void)
{
	ucontext_t own, other;

	getcontext(&other);
	other.uc_stack.ss_sp = stack;
	other.uc_stack.ss_size = sizeof stack;
	other.uc_link = &own;
	makecontext(&other, coroutine, 0);
	switches++;
	return swapcontext(&own, &other);
}
