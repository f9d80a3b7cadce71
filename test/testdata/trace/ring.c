/* Dies in calls that were entered long before. The argument chooses what happens in between. */
#include <alloca.h>
#include <innards.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SHOWN __attribute__((noinline))

static char scene;
static jmp_buf back;
static ucontext_t outside, inside;

SHOWN void leaf(void) { __asm__ volatile(""); }
static inline __attribute__((always_inline)) void inlined(void) { leaf(); }

SHOWN void grows(int size)
{
	char *volatile room = alloca(size);
	(void)room;
	inlined();
}

SHOWN void throws(int depth)
{
	char frame[5000];
	__asm__ volatile("" : : "r"(frame) : "memory");
	if (depth == 0)
		longjmp(back, 1);
	throws(depth - 1);
	leaf();
}

SHOWN void catches(int depth)
{
	if (!setjmp(back))
		throws(depth);
}

SHOWN void yields(void) { swapcontext(&inside, &outside); }
SHOWN void resumes(void) { swapcontext(&outside, &inside); }

SHOWN void coroutine(void)
{
	for (;;)
		yields();
}

SHOWN void handler(int number) { grows(number); }

SHOWN void busy(void)
{
	for (int i = 0; i < 5000; i++) {
		grows(16 + i % 9000);
		if (scene == 'j')
			catches(i % 4);
		if (scene == 'c')
			resumes();
		if (scene == 's')
			raise(SIGUSR1);
	}
}

SHOWN void dies(void)
{
	for (int i = 0; i < 5000; i++)
		leaf();
	raise(SIGKILL);
}

SHOWN void descends(int depth, void (*then)(void))
{
	if (depth == 0)
		then();
	else
		descends(depth - 1, then);
	leaf();
}

SHOWN void *serves(void *unused)
{
	busy();
	if (scene == 'p') {
		innards_trace_pause();
		leaf();
		innards_trace_resume();
	}
	if ((scene == 'f' || scene == 'e') && fork() > 0) {
		busy();
		wait(NULL);
		return unused;
	}
	if (scene == 'e')
		raise(SIGKILL);
	descends(scene == 'u' ? 20000 : 2, busy);
	descends(scene == 'd' ? 3000 : 1, dies);
	return unused;
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	getcontext(&inside);
	inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&inside, coroutine, 0);
	signal(SIGUSR1, handler);
	scene = *argv[argc - 1];
	pthread_t thread;
	if (scene == 't' && pthread_create(&thread, NULL, serves, NULL) == 0)
		pthread_join(thread, NULL);
	serves(NULL);
}
