/* Three stacks take turns at random depths in one function, and now and then leave some calls by a jump. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t contexts[3];
static int running, calls;

__attribute__((noinline)) void wander(int depth, jmp_buf back)
{
	if (++calls == 30000)
		raise(SIGKILL);
	for (int i = depth < 8 ? rand() % 3 : 0; i > 0; i--)
		wander(depth + 1, back);
	int from = running;
	if (rand() % 4 == 0 && (running = rand() % 3) != from)
		swapcontext(&contexts[from], &contexts[running]);
	if (rand() % 30 == 0)
		longjmp(back, 1);
}

__attribute__((noinline)) void attempt(void)
{
	jmp_buf back;
	if (!setjmp(back))
		wander(0, back);
}

void roam(void)
{
	for (;;)
		attempt();
}

int main(void)
{
	static char stacks[2][1 << 16];
	for (int i = 0; i < 2; i++) {
		getcontext(&contexts[i + 1]);
		contexts[i + 1].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
		makecontext(&contexts[i + 1], roam, 0);
	}
	roam();
}
