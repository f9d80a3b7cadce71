/* Long runs of tiny_* calls, with a wanted call deep inside a few. Once the hooks have had time to drop those, the
 * argument chooses what else happens. It prints whether its own code has changed, and how many signals it has handled. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { ROUNDS = 20 };

static void (*volatile action)(void);
static jmp_buf catcher;
static volatile int signals;

CALLED void wanted(void) { WORK(); }

INLINED void tiny_inlined(int acts) {
	if (acts)
		action();
}

CALLED void tiny_inner(int acts) {
	char frame[40];
	KEEP(frame);
	tiny_inlined(acts);
	KEEP(frame);
}

CALLED void tiny_outer(int acts) {
	tiny_inner(0);
	tiny_inner(acts);
	WORK();
}

CALLED void churn(int count) {
	for (int i = count; i-- > 0;)
		tiny_outer(i == 0);
}

CALLED void jumps(void) { longjmp(catcher, 1); }

CALLED void catches(void) {
	action = jumps;
	if (!setjmp(catcher))
		churn(1000);
	action = wanted;
	churn(1000);
}

CALLED void handler(int number) {
	tiny_outer(0);
	signals += number > 0;
}

CALLED void forks(void) {
	if (fork() == 0) {
		wanted();
		action = wanted;
		churn(1000);
		_exit(0);
	}
	wait(0);
}

CALLED void dies(void) { raise(SIGKILL); }

#ifdef __GLIBC__
static ucontext_t coroutine, *scheduler;

CALLED void yields(void) { swapcontext(&coroutine, scheduler); }

CALLED void body(void) {
	for (int i = 0; i < ROUNDS; i++)
		churn(1000);
}

CALLED void *resume(void *unused) {
	static ucontext_t here;
	scheduler = &here;
	swapcontext(&here, &coroutine);
	return unused;
}

/* Every other turn is taken by a thread of its own. */
UNTRACED static void take_turns(void) {
	static char stack[1 << 16];
	static ucontext_t finished;
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	coroutine.uc_link = &finished;
	makecontext(&coroutine, body, 0);
	action = yields;
	for (int i = 0; i < ROUNDS / 2; i++) {
		pthread_t thread;
		resume(0);
		pthread_create(&thread, 0, resume, 0);
		pthread_join(thread, 0);
	}
	swapcontext(&finished, &coroutine);
}
#endif

int main(int argc, char **argv) {
	enum { WATCHED = 64 };
	unsigned char code[WATCHED];
	memcpy(code, (void *)tiny_inner, WATCHED);
	action = wanted;
	churn(300000); /* more than the recorder lets a thread get ahead */
	churn(300000);
	printf("%d ", memcmp(code, (void *)tiny_inner, WATCHED) != 0);
	fflush(stdout);
	switch (argv[argc - 1][0]) {
	case 'j':
		for (int i = 0; i < ROUNDS; i++)
			catches();
		break;
	case 's':
		signal(SIGALRM, handler);
		setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
		while (signals < 300)
			churn(3000);
		signal(SIGALRM, SIG_IGN);
		break;
	case 'f':
		action = forks;
		churn(1000);
		break;
	case 'k':
		action = dies;
		churn(1000);
		break;
#ifdef __GLIBC__
	case 'c':
		take_turns();
#endif
	}
	printf("%d\n", signals);
}
