/* Serves ten requests for each line of its input, and answers with how many it has served.
 * With an argument, another thread makes calls all the while. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int sink;

static void leaf(void) { sink++; }

static void pair(void)
{
	leaf();
	leaf();
}

static void *spin(void *unused)
{
	for (;;)
		pair();
	return unused;
}

static void request(int is_slow)
{
	if (is_slow)
		usleep(60 * 1000);
}

static void serve(void)
{
	for (int served = 0; getchar() != EOF; dprintf(1, "%d\n", served))
		for (int i = 0; i < 10; i++, served++)
			request(i == 3);
}

int main(int count, char **arguments)
{
	pthread_t thread;
	if (count > 1 && arguments[1])
		pthread_create(&thread, NULL, spin, NULL);
	serve();
}
