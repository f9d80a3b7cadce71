/* Frames whose size is not fixed: main{ grows{ mid{ deep } inlined{ leaf } aligned{ leaf } } leaf }. */
#include <alloca.h>
#include <setjmp.h>

#include "case.h"

static jmp_buf back;
static volatile int size = 3 << 20;

CALLED void leaf(void) { WORK(); }
CALLED void deep(void) { longjmp(back, 1); }
CALLED void mid(void) { deep(); }
INLINED void inlined(void) { leaf(); }

CALLED void aligned(void) {
	_Alignas(256) char block[256];
	KEEP(block);
	leaf();
}

CALLED void grows(void) {
	if (!setjmp(back))
		mid();
	char *room = alloca(size);
	KEEP(room);
	inlined();
	aligned();
}

int main(void) {
	grows();
	leaf();
}
