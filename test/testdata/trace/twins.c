/* A linker folds balance with state, and count_in with count_out. main calls them 3, 5, 1 and 2 times, and once through a pointer. */
#include "case.h"

int value;

CALLED int balance(int *p) { return *p; }
CALLED int state(int *p) { return *p; }
CALLED int tick(void) { return ++value; }
CALLED int count_in(void) { return tick() + 1; }
CALLED int count_out(void) { return tick() + 1; }

int main(void) {
	int (*volatile either)(int *) = state;
	for (volatile int i = 0; i < 3; i++)
		value += balance(&value);
	for (volatile int i = 0; i < 5; i++)
		value += state(&value);
	value += either(&value);
	value += count_in() + count_out() + count_out();
}
