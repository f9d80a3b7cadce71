// An exception passes an inlined function and a destructor. gcc runs the exit hooks on its way, and clang does not:
// main{ mid{ inlined{ thrower } Guard::~Guard } caught after }.
#include "case.h"

struct Guard {
	CALLED ~Guard() { WORK(); }
};

extern "C" CALLED void thrower() { throw 1; }
INLINED void inlined() { thrower(); }

extern "C" {
CALLED void mid() {
	Guard guard;
	inlined();
}

CALLED void caught() { WORK(); }

CALLED void after() {
	char large[512];
	KEEP(large);
}
}

int main() {
	try {
		mid();
	} catch (int) {
		caught();
	}
	after();
}
