/* Three jumps to main, each followed by a call whose frame reaches below those that were left:
 * main{ mid{ deep } after  inlined{ deep } after  leaps after }. */
#include <setjmp.h>

#include "case.h"

static jmp_buf back;

UNTRACED static void jump(void) { longjmp(back, 1); }

CALLED void deep(void) { longjmp(back, 1); }
CALLED void mid(void) { deep(); }
INLINED void inlined(void) { deep(); }
INLINED void leaps(void) { jump(); }

CALLED void after(void) {
	char large[512];
	KEEP(large);
}

int main(void) {
	if (!setjmp(back))
		mid();
	after();
	if (!setjmp(back))
		inlined();
	after();
	if (!setjmp(back))
		leaps();
	after();
}
