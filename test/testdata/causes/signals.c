/* Dies of a signal that bears its own process ID, in the way that its argument names. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_t watched;

static void *watch(void *unused)
{
	usleep(50000);
	pthread_kill(watched, SIGABRT);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	const struct rlimit limit = {1 << 30, 1 << 30};
	pthread_t watchdog;
	if (strcmp(how, "abort") == 0)
		abort();
	if (strcmp(how, "kill") == 0)
		kill(getpid(), SIGXFSZ);
	if (strcmp(how, "limit") == 0 && setrlimit(RLIMIT_FSIZE, &limit) == 0)
		return (int)pwrite(open("large", O_WRONLY | O_CREAT, 0600), "x", 1, (off_t)limit.rlim_cur);
	watched = pthread_self();
	pthread_create(&watchdog, NULL, watch, NULL);
	for (int is_asleep = strcmp(how, "asleep") == 0;;) {
		if (is_asleep)
			sleep(1);
	}
}
