/* As followed.c, beside newlib's own pointers. */
#include "syscalls.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

int _write(int file, const char *data, int length)
{
	HOLD(2500);
	return length;
}

static HOLDER(wanted, 5000)
static HOLDER(huge, 30000)

/* With the full library the program is too large for blocks from the heap to be told apart. */
#ifdef _NANO_FORMATTED_IO
struct watcher { int id; int (*changed)(int); };
__attribute__((noipa)) struct watcher *watch(int (*changed)(int))
{
	struct watcher *w = malloc(sizeof *w);
	w->changed = changed;
	return w;
}
struct watcher *volatile first, *volatile second;

CASE_WANTING(callback_on_the_heap, "near") { if (!first) first = watch(wanted); sink = first->changed(zero); }
CASE_WANTING(other_callback_on_the_heap, "near") { if (!second) second = watch(huge); sink = second->changed(zero); }
#endif

CASE_WANTING(prints, "close:calm") { fprintf(stderr, "%d", zero); }
CASE_WANTING(fails_an_assertion, "near") { UNTIL_ABORT(assert(zero)); }

static int by_size(const void *a, const void *b) { return wanted(*(int *)a - *(int *)b); }
static int by_name(const void *a, const void *b) { return huge(0); }
static int numbers[3] = {3, 1, 2};
CASE_WANTING(sorts, "near") { qsort(numbers, 3, sizeof *numbers, by_size); }
CASE_WANTING(searches, "near") { sink = !bsearch(numbers, numbers, 3 + zero, sizeof *numbers, by_name); }

CASE_WANTING(formats, "near")
{
	char line[12000];
	sink = line[sizeof line - 1] = snprintf(line, sizeof line, "%g", zero + 0.5);
}
