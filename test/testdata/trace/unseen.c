/* Jumps that show in no call of setjmp from traced code. Each is followed by a callback from below the frame
 * that was left, whose parent must not pass for certain. */
#include <setjmp.h>

#include "case.h"

static void *registers[5];
static jmp_buf back;

CALLED void called_back(void) { WORK(); }
CALLED void after(void) { WORK(); }
CALLED void jumps(void) { longjmp(back, 1); }
CALLED void leaps(void) { __builtin_longjmp(registers, 1); }

UNTRACED static void dispatch(void) {
	called_back();
	WORK();
}

UNTRACED static void report(void) {
	char large[512];
	dispatch();
	KEEP(large);
}

CALLED void builtin(void) {
	if (!__builtin_setjmp(registers))
		leaps();
	report();
}

UNTRACED static void library(void) {
	if (!setjmp(back))
		jumps();
	report();
	WORK();
}

int main(int argc, char **argv) {
	if (argc > 1) {
		library();
		after();
	} else {
		builtin();
	}
}
