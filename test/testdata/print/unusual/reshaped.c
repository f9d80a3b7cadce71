/* clang -O2 stores none of these statics as it is declared. */
#include <stdio.h>
#include <stdlib.h>

static int retries = 3;
static long floor_ = -40;
static _Bool running = 1;
static unsigned untouched = 17;
static enum mode { SLOW = 4, FAST = 9 } mode = SLOW;
static struct { int unused, limit; long total; } budget = {1, 20, 300};

__attribute__((noinline)) void change(long n)
{
	retries = 250;
	floor_ = -273;
	running = 0;
	mode = FAST;
	budget.limit = 45;
	budget.total += n;
	if (n > 100)
		untouched = 99;
}

__attribute__((noinline)) int level(int raise)
{
	static int depth = 8;
	if (raise > 0)
		depth = 64;
	return depth;
}

__attribute__((noinline)) void show(int raise)
{
	printf("retries = %d\nfloor_ = %ld\nrunning = %s\nuntouched = %u\n", retries, floor_, running ? "true" : "false", untouched);
	printf("mode = %s\nbudget.limit = %d\nbudget.total = %ld\n", mode == FAST ? "FAST" : "SLOW", budget.limit, budget.total);
	printf("level:depth = %d\n", level(raise));
	fflush(stdout);
}

int main(int count, char **words)
{
	if (count > 0)
		change(count);
	show(count);
	abort();
}
