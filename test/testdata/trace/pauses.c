/* Recording pauses inside one request, and resumes inside a later one if the argument says which.
 * The first must not seem to have lasted until the second returned, or until the program ended. */
#include <innards.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

CALLED void step(void) { WORK(); }

CALLED void request(int i, int last) {
	if (i == 1)
		innards_trace_pause();
	if (i == last)
		innards_trace_resume();
	step();
}

CALLED void serve(int last) {
	for (int i = 0; i < 5; i++) {
		request(i, last);
		if (i == 2)
			usleep(1000);
	}
}

int main(int argc, char **argv) { serve(argc > 1 ? atoi(argv[1]) : -1); }
