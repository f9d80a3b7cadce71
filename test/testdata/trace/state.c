/* Prints what a program can see of its own state, which no runtime of ours may change. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

typedef double pair __attribute__((vector_size(16)));

__attribute__((noinline)) static pair same(pair p) { return p; }

static void *work(void *title)
{
	int first = errno, changed = 0;
	sigset_t mask;
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	int flags = fetestexcept(FE_ALL_EXCEPT);
	errno = EDOM;
	for (int i = 0; i < 20000; i++)
		changed += same((pair){1, i})[1] != i;
	int last = errno;
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	printf("%s: errno %d %d, flags %d %d, traps %d, rounding %d, vectors %d, blocked %d %d, locale %s, stderr %d\n",
	       (char *)title, first, last, flags, fetestexcept(FE_ALL_EXCEPT), fegetexcept(), fegetround(), changed,
	       sigismember(&mask, SIGUSR1), sigismember(&mask, SIGUSR2), setlocale(LC_ALL, NULL), fwide(stderr, 0));
	fflush(stdout);
	return NULL;
}

int main(void)
{
	work("main");
	fesetround(FE_UPWARD);
	feenableexcept(FE_ALL_EXCEPT);
	dlopen("./absent.so", RTLD_NOW);
	errno = 0;
	pthread_t thread;
	pthread_create(&thread, NULL, work, "thread");
	pthread_join(thread, NULL);
	printf("dlerror %d\n", dlerror() != NULL);
	fflush(stdout);
	if (fork() == 0)
		work("child");
	wait(NULL);
	return 0;
}
