/* 1000 calls of work() return. Then the process dies, in the way that the argument names, inside main{ outer{ last } }. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "case.h"

static int *volatile nowhere;
static volatile int forever = 1;

CALLED void work(void) { WORK(); }

CALLED void overflow(void) {
	char page[4096];
	KEEP(page);
	if (forever)
		overflow();
	KEEP(page);
}

CALLED void last(const char *how) {
	if (!strcmp(how, "kill"))
		kill(getpid(), SIGKILL);
	if (!strcmp(how, "fault"))
		*nowhere = 1;
	if (!strcmp(how, "overflow"))
		overflow();
	_exit(0);
}

CALLED void outer(const char *how) { last(how); }

int main(int argc, char **argv) {
	for (int i = 0; i < 1000; i++)
		work();
	outer(argv[argc - 1]);
}
