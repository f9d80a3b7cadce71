/* The innermost call of a recursive function jumps to the one before, which grows its frame over it and returns.
 * The tree is main{ level{ level{ level! } } }. */
#include <alloca.h>
#include <setjmp.h>

#include "case.h"

static jmp_buf back;
static volatile int size = 4096;

CALLED void level(int n) {
	if (n == 2)
		longjmp(back, 1);
	if (!setjmp(back)) {
		level(n + 1);
	} else {
		char *room = alloca(size);
		KEEP(*room);
	}
}

int main(void) { level(0); }
