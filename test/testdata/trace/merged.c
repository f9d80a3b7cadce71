/* gcc merges the like calls in each of these functions. Each call is given its own line, and prints it. */
#include <stdio.h>

#include "case.h"

volatile int sink;

CALLED void called(int line) { printf("%d\n", line); }
INLINED void inlined(int line) { called(line); }
INLINED void wrapper(int line) {
	sink = line;
	inlined(line + 0 * sink);
}

CALLED void ends(int way) {
	if (way == 0) {
		sink = 1;
		called(__LINE__);
	} else {
		sink += 2;
		called(__LINE__);
	}
}

CALLED void nested(int way, int a, int b) {
	if (way == 0)
		inlined(a); /* 27 */
	else {
		called(__LINE__);
		if (sink != way + 100)
			inlined(b); /* 31 */
	}
	sink = 0;
}

CALLED void cases(int way, int a, int b) {
	switch (way) {
	case 0: sink = 5; wrapper(a); break; /* 38 */
	case 1: sink = 6; wrapper(b); break; /* 39 */
	}
}

/* This one has nothing to merge. */
CALLED void apart(int way, int line) {
	if (way == 0 || sink != 100)
		inlined(line); /* 46 */
}

int main(int count, char **arguments) {
	for (int way = 0; way < count + 1; way++) {
		ends(way);
		nested(way, count + 26, count + 30);
		cases(way, count + 37, count + 38);
		apart(way, count + 45);
	}
}
