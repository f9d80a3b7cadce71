/* Serves pages from the cache in ../cache, and crashes on one that has no template. */
#include "cache.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum method { GET, POST };
enum option { KEEP_ALIVE = 1, COMPRESS = 2, SECURE = 4 };

struct request {
	enum method method;
	enum option options;
	const char *path;
	long (*render)(const char *);
};

static const char *template_of(const char *path)
{
	return strcmp(path, "/pay") == 0 ? NULL : "<html>";
}

static long checksum(const char *text)
{
	long sum = 0;

	while (*text)
		sum = sum * 31 + *text++;
	return sum;
}

static long render(const char *path)
{
	return checksum(template_of(path));
}

static struct request requests[] = {
	{ GET, KEEP_ALIVE, "/", render },
	{ GET, KEEP_ALIVE, "/", render },
	{ POST, KEEP_ALIVE | SECURE, "/pay", render },
};
struct request *current;
struct cache *pages;

/* For machines that keep no cores: stop at the crash, and let our parent's other children look. */
static void hold(int signal_number)
{
	(void)signal_number;
	prctl(PR_SET_PTRACER, getppid());
	raise(SIGSTOP);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "--hold") == 0)
		signal(SIGSEGV, hold);
	pages = cache_new(3);
	for (current = requests; current < requests + sizeof requests / sizeof requests[0]; current++)
		cache_get(pages, current->path, current->render);
	return 0;
}
