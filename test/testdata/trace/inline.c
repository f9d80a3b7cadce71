/* The hooks of an inlined function see its host's stack pointer and call site: main{ host{ tiny small{ tiny leaf } } }. */
#include "case.h"

CALLED void leaf(void) { WORK(); }

INLINED int tiny(int x) { return x + 1; }

INLINED int small(int x) {
	x = tiny(x);
	leaf();
	return x;
}

CALLED int host(int x) { return small(tiny(x)); }

static volatile int input = 11;

int main(void) { return host(input) != 13; }
