/* A server that answers each line of its input, as inetd would run it. One key in a few thousand is slow. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SHARDS = 4096, ARCHIVED_SHARD = 7 };

static unsigned hash(const char *key)
{
	unsigned sum = 0;
	while (*key)
		sum = 31 * sum + (unsigned char)*key++;
	return sum;
}

/* Stands for a request to another machine. */
static unsigned fetch_from_archive(unsigned shard)
{
	usleep(200 * 1000);
	return shard;
}

static unsigned look_up(const char *key)
{
	unsigned shard = hash(key) % SHARDS;
	return shard == ARCHIVED_SHARD ? fetch_from_archive(shard) : shard;
}

static void reply(unsigned value) { printf("%u\n", value); }

static void handle(const char *key) { reply(look_up(key)); }

int main(void)
{
	char line[256];
	while (fgets(line, sizeof line, stdin)) {
		line[strcspn(line, "\n")] = '\0';
		handle(line);
	}
}
