/* A timer's signals land anywhere, mostly inside the hooks. Prints how often handler{ in_handler } and work{ inner } ran. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "case.h"

static volatile int signals;

CALLED void in_handler(void) { signals++; }

CALLED void handler(int number) {
	KEEP(number);
	in_handler();
}

CALLED void inner(void) { WORK(); }

/* Its frame is larger than a signal's, and is gone before a tail jump to the exit hook. */
CALLED void work(void) {
	char large[8192];
	KEEP(large);
	inner();
}

int main(void) {
	int rounds = 0;
	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
	for (; signals < 20; rounds++)
		work();
	signal(SIGALRM, SIG_IGN);
	printf("%d %d\n", signals, rounds);
}
