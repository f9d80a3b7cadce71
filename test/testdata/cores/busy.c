/* Starts threads and queues signals without rest, until its input ends. It fails if a signal was lost. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static atomic_long sent, taken;
static atomic_bool done;

static void count(int signal)
{
	(void)signal;
	taken++;
}

static void *send_signals(void *unused)
{
	for (int i = 0; i < 20; i++)
		if (pthread_kill(pthread_self(), SIGRTMIN) == 0)
			sent++;
	return unused;
}

static void *start_threads(void *unused)
{
	while (!done) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, send_signals, NULL) == 0)
			pthread_join(thread, NULL);
	}
	return unused;
}

int main(void)
{
	struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
	pthread_t starter;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, only a parent may attach */
	sigaction(SIGRTMIN, &action, NULL);
	pthread_create(&starter, NULL, start_threads, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	done = 1;
	pthread_join(starter, NULL);
	printf("sent %ld, taken %ld\n", sent, taken);
	return sent != taken;
}
