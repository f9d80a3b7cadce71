/* Functions whose time goes to known ends. The argument chooses a scene. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define HIDDEN static __attribute__((no_instrument_function))
#define SHOWN __attribute__((noinline))

HIDDEN long microseconds(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000 + t.tv_nsec / 1000;
}

HIDDEN void burn(long ms)
{
	long start = microseconds(CLOCK_THREAD_CPUTIME_ID);
	while (microseconds(CLOCK_THREAD_CPUTIME_ID) - start < 1000 * ms)
		;
}

HIDDEN void stay_here(void)
{
	cpu_set_t here = {0};
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof here, &here);
}

SHOWN void works(void) { burn(40); }
SHOWN void naps(void) { usleep(60000); }
SHOWN void shares(void) { burn(40); }
SHOWN void *in_thread(void *unused) { return burn(20), usleep(30000), unused; }
SHOWN void in_child(void) { burn(20), usleep(30000); }
HIDDEN void *rival(void *unused) { return burn(5000), unused; }

static ucontext_t outside, inside;
SHOWN void yields(void) { swapcontext(&inside, &outside); }
SHOWN void coroutine(void) { yields(); }

HIDDEN void prepare(void (*start)(void))
{
	static char stack[1 << 16];
	getcontext(&inside);
	inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	inside.uc_link = &outside;
	makecontext(&inside, start, 0);
}

HIDDEN void split(void)
{
	prepare(coroutine);
	swapcontext(&outside, &inside);
	works();
	swapcontext(&outside, &inside);
	naps();
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	stay_here();
	pthread_create(&thread, NULL, rival, NULL);
	shares();
}

SHOWN void resumes(void) { swapcontext(&outside, &inside); }
SHOWN void after_the_end(void) { swapcontext(&outside, &inside), burn(40); }
SHOWN void after_a_yield(void) { swapcontext(&outside, &inside), burn(40); }
SHOWN void *takes_over(void *unused) { return resumes(), unused; }
SHOWN void forks(void) { fork() ? (void)wait(NULL) : (works(), _exit(0)); }

SHOWN void hands_over(void)
{
	pthread_t thread;
	swapcontext(&outside, &inside);
	pthread_create(&thread, NULL, takes_over, NULL);
	pthread_join(thread, NULL);
	works();
}

/* In each scene one stack computes for 40 ms while another is suspended. */
HIDDEN void suspend(char scene)
{
	prepare(scene == 'i' ? forks : coroutine);
	if (scene == 'f' || scene == 'e')
		resumes();
	if (scene == 'f')
		forks();
	else if (scene == 'i')
		resumes();
	else if (scene == 'e')
		after_the_end();
	else if (scene == 'y')
		after_a_yield();
	else
		hands_over();
}

static int there[2], back[2];

HIDDEN void *echo(void *unused)
{
	for (char c; read(there[0], &c, 1) == 1 && write(back[1], &c, 1) == 1;)
		;
	return unused;
}

SHOWN void chatters(void)
{
	char c = 0;
	for (int i = 0; i < 20000 && write(there[1], &c, 1) == 1 && read(back[0], &c, 1) == 1; i++)
		;
}

/* The recorder is halted while the kernel's buffer overflows. */
HIDDEN void overflow(void)
{
	pthread_t thread;
	stay_here();
	if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
		return;
	kill(getppid(), SIGSTOP);
	chatters();
	naps();
	kill(getppid(), SIGCONT);
	usleep(300000);
	works();
}

SHOWN void tick(void) { __asm__ volatile(""); }

SHOWN void ticks(void)
{
	for (int i = 0; i < 400000; i++)
		tick();
}

/* The hooks wait a tenth of a second for a recorder that is halted. */
HIDDEN void stall(void)
{
	usleep(100000);
	kill(getppid(), SIGSTOP);
	long start = microseconds(CLOCK_MONOTONIC);
	ticks();
	printf("%ld\n", microseconds(CLOCK_MONOTONIC) - start);
	kill(getppid(), SIGCONT);
}

#define FOUR(x) x x x x
SHOWN void request(void) { FOUR(FOUR(FOUR(tick();))) }

SHOWN void says(const char *word) { dprintf(1, "%s\n", word); }
SHOWN void *says_in_thread(void *word) { return says(word), NULL; }

HIDDEN void talk(void)
{
	pthread_t thread;
	for (int i = 0; i < 300; i++)
		says("said");
	pthread_create(&thread, NULL, says_in_thread, "said");
	pthread_join(thread, NULL);
	if (fork() == 0) {
		says("said");
		_exit(0);
	}
	wait(NULL);
	says("said");
}

int main(int argc, char **argv)
{
	const char *scene = argv[argc - 1];
	if (!strcmp(scene, "split"))
		split();
	else if (argc == 3)
		suspend(*scene);
	else if (!strcmp(scene, "overflow"))
		overflow();
	else if (!strcmp(scene, "stall"))
		stall();
	else if (!strcmp(scene, "talk"))
		talk();
	else
		for (volatile int i = 0; i < 2; i++)
			request();
}
