/* Calls that come through code with no hooks. Only the last has a parent that a jump may have left:
 * main{ sorts{ compare } catches{ through_library  deep{ through_library } } }. */
#include <setjmp.h>
#include <stdlib.h>

#include "case.h"

static jmp_buf back;

CALLED int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
CALLED void through_library(void) { WORK(); }

UNTRACED static void library(void) {
	char large[512];
	through_library();
	KEEP(large);
}

CALLED void sorts(void) {
	int pair[] = {2, 1};
	qsort(pair, 2, sizeof *pair, compare);
}

CALLED void deep(void) {
	library();
	longjmp(back, 1);
}

CALLED void catches(void) {
	library();
	if (!setjmp(back))
		deep();
}

int main(void) {
	sorts();
	catches();
}
