/* Nearly all the calls are of hash_byte, which has a frame of its own. It writes down its own CPU time. */
#include <stdio.h>
#include <time.h>

static volatile unsigned hash;

__attribute__((noinline)) void hash_byte(int byte) { hash = hash * 31 + byte; }

__attribute__((noinline)) void request(void)
{
	for (int i = 0; i < 2000; i++)
		hash_byte(i);
}

int main(void)
{
	for (int i = 0; i < 10000; i++)
		request();
	return fprintf(fopen("own-time", "w"), "%f", (double)clock() / CLOCKS_PER_SEC) < 0;
}
