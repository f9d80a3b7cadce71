/* Things that programs do to a recorder. The first argument names one, and the second is a count. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <innards.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#define UNTRACED __attribute__((no_instrument_function))

static long count;

TRACED void leaf(void) { __asm__ volatile(""); }
TRACED void last(void) { __asm__ volatile(""); }
TRACED void middle(void) { leaf(); }
TRACED void top(void) { middle(); }

UNTRACED static void repeat(void (*function)(void), long times)
{
	while (times-- > 0)
		function();
}

UNTRACED static void loop(void)
{
	repeat(leaf, count);
	last();
}

UNTRACED static void print_folder_size(void)
{
	DIR *folder = opendir(getenv("INNARDS_TRACE"));
	long size = 0;
	struct stat status;
	for (struct dirent *file; (file = readdir(folder));)
		if (fstatat(dirfd(folder), file->d_name, &status, 0) == 0)
			size += status.st_size;
	printf("%ld\n", size);
}

UNTRACED static void long_loop(void)
{
	loop();
	print_folder_size();
}

UNTRACED static void echo(void)
{
	for (int c; (c = getchar()) != EOF;)
		putchar(c);
	fputs("to stderr\n", stderr);
	exit(count);
}

/* Waits to be ended. */
UNTRACED static void linger(void)
{
	top();
	alarm(60);
	pause();
}

UNTRACED static void daemonize(void)
{
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	if (chdir("/") != 0)
		exit(10);
	for (long i = 0; i < count; i++) {
		errno = EDOM;
		leaf();
		if (*(volatile int *)&errno != EDOM)
			exit(11);
	}
	if (open("/dev/null", O_RDONLY) != 0)
		exit(12);
}

static pthread_key_t key;

TRACED static void destructor(void *unused) { last(); }

TRACED static void *short_thread(void *unused)
{
	pthread_setspecific(key, &key);
	leaf();
	return NULL;
}

TRACED static void *busy_thread(void *unused)
{
	repeat(top, count);
	return NULL;
}

UNTRACED static void run_threads(void *(*function)(void *))
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, function, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

UNTRACED static void short_threads(void)
{
	pthread_key_create(&key, destructor);
	for (long i = 0; i < count; i += 4)
		run_threads(short_thread);
	print_folder_size();
}

UNTRACED static void busy_threads(void) { run_threads(busy_thread); }

static volatile long handled;
static sigjmp_buf escape;

UNTRACED static void set_timer(void (*handler)(int))
{
	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
}

/* Fills more than a chunk, while the hook that it interrupted may hold a slot. */
TRACED static void long_handler(int number)
{
	repeat(last, 9000);
	handled++;
}

UNTRACED static void long_handlers(void)
{
	long leaves = 0;
	for (long i = 0; i < count; i++)
		for (set_timer(long_handler); handled == i; leaves++)
			leaf();
	printf("%ld\n", leaves);
}

TRACED static void jumping_handler(int number) { siglongjmp(escape, 1); }

UNTRACED static void jumping_handlers(void)
{
	sigsetjmp(escape, 1);
	if (handled++ < count)
		for (set_timer(jumping_handler);;)
			leaf();
	last();
}

UNTRACED static void small_files(void)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
	loop();
}

UNTRACED static void kill_recorder(void)
{
	repeat(leaf, count);
	kill(getppid(), SIGKILL);
	loop();
	puts("finished");
}

UNTRACED static void halt_recorder(void)
{
	usleep(20000);
	kill(getppid(), SIGSTOP);
	loop();
	kill(getppid(), SIGCONT);
}

TRACED static void pauser(void) { innards_trace_pause(); }

TRACED static void resumer(void)
{
	leaf();
	innards_trace_resume();
	last();
}

UNTRACED static void pausing(void)
{
	top();
	pauser();
	top();
	resumer();
	middle();
}

/* The C library knows nothing of this child, and runs no handlers for it. */
UNTRACED static void bare_fork(void)
{
	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
		repeat(last, count);
		_exit(0);
	}
	repeat(leaf, count);
	wait(NULL);
}

UNTRACED static int cloned(void *unused)
{
	repeat(last, count);
	return unused != NULL;
}

/* This child has its parent's thread-local variables. */
UNTRACED static void bare_thread(void)
{
	static _Alignas(16) char stack[1 << 16];
	clone(cloned, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
	wait(NULL);
}

UNTRACED static void many_forks(void)
{
	for (long i = 0; i < count; i++) {
		if ((i % 2 ? fork() : vfork()) == 0) {
			last();
			_exit(0);
		}
		leaf();
		wait(NULL);
	}
}

UNTRACED static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long inside;

TRACED static void sleeper(void)
{
	long start = now();
	usleep(count);
	inside = now() - start;
}

UNTRACED static void sleeping(void)
{
	long start = now();
	sleeper();
	printf("%ld %ld\n", inside, now() - start);
}

#define CASE(name) if (strcmp(argv[1], #name) == 0) name()

int main(int argc, char **argv)
{
	count = argc > 2 ? atol(argv[2]) : 0;
	CASE(top);
	CASE(loop);
	CASE(long_loop);
	CASE(echo);
	CASE(linger);
	CASE(daemonize);
	CASE(short_threads);
	CASE(busy_threads);
	CASE(long_handlers);
	CASE(jumping_handlers);
	CASE(small_files);
	CASE(kill_recorder);
	CASE(halt_recorder);
	CASE(pausing);
	CASE(bare_fork);
	CASE(bare_thread);
	CASE(many_forks);
	CASE(sleeping);
	return 0;
}
