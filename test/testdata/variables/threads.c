/* Two threads set their own variables, here and in two libraries. A third sets none. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/syscall.h>

void set_linked(long value);
static void (*set_loaded)(long);

__thread char own = 7;
static __thread _Alignas(128) volatile long aligned;
static pthread_barrier_t done;

static void *work(void *argument)
{
	long n = (long)argument;

	if (n > 0) {
		own = n;
		aligned = 10 + n;
		set_linked(20 + n);
		set_loaded(30 + n);
	}
	printf("%ld %ld\n", n, syscall(SYS_gettid));
	pthread_barrier_wait(&done);
	for (;;)
		pause();
}

int main(void)
{
	pthread_t thread;

	set_loaded = dlsym(dlopen("./libloaded.so", RTLD_NOW), "set_loaded");
	pthread_barrier_init(&done, 0, 4);
	for (long n = 0; n < 3; n++)
		pthread_create(&thread, 0, work, (void *)n);
	pthread_barrier_wait(&done);
	puts("");
	fflush(stdout);
	return getchar();
}
