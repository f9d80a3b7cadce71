/* Recursion as deep as the argument says. */
#include <stdlib.h>

#include "case.h"

CALLED int down(int levels) { return levels ? down(levels - 1) + 1 : 0; }

int main(int argc, char **argv) {
	int levels = argc > 1 ? atoi(argv[1]) : 0;
	return down(levels) != levels;
}
