/* newlib's recursions and pointers. With a macro defined, the program does what a fact about them does not cover. */
#define _GNU_SOURCE
#include "syscalls.h"

#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static char text[400];
static volatile int depth;

/* Is true on the first few calls that are active at once. */
#define AGAIN (depth++ < 5)

int _write(int file, const char *data, int length)
{
	HOLD(2500);
#if defined WRITE_PRINTS
	if (AGAIN)
		fiprintf(stderr, "%d", length);
#elif defined WRITE_ASSERTS
	assert(!AGAIN);
#endif
	return length;
}

#if defined WRITE_PRINTS

CASE_WANTING(prints_while_printing, "unknown:cycle") { fiprintf(stderr, "%d", zero); }

#elif defined WRITE_ASSERTS

CASE_WANTING(asserts_while_printing, "unknown:cycle") { UNTIL_ABORT(assert(zero)); }

#elif defined OWN_STREAMS

static int send(void *cookie, const char *data, int length)
{
	HOLD(9000);
	return length;
}

static ssize_t store(void *cookie, const char *data, size_t length)
{
	HOLD(12000);
	return length;
}

CASE_WANTING(writes_through_funopen, "covered")
{
	FILE *stream = fwopen(NULL, send);
	fputs("text", stream);
	fclose(stream);
}

CASE_WANTING(writes_through_cookie, "via:store")
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = store});
	fputs("text", stream);
	fclose(stream);
}

#elif defined OWN_SIGNAL

static void last_words(int number) { HOLD(9000); }

CASE_WANTING(handles_abort, "covered")
{
	signal(SIGABRT, last_words);
	UNTIL_ABORT(abort());
}

#elif defined LOCK_ALLOCATES

void __malloc_lock(struct _reent *state)
{
	HOLD(500);
	if (AGAIN)
		sink = malloc(8) != NULL;
}

void __malloc_unlock(struct _reent *state) {}

CASE_WANTING(allocates_in_the_lock, "unknown:cycle") { sink = malloc(8) != NULL; }

#elif defined LOCK_ASSERTS

void __malloc_lock(struct _reent *state)
{
	HOLD(5000);
	assert(depth++ > 0); /* newlib-nano takes the lock again to print this */
}

void __malloc_unlock(struct _reent *state) {}

CASE_WANTING(asserts_in_the_lock, "assumed") { UNTIL_ABORT(sink = malloc(8) != NULL); }

#elif defined OWN_STDERR || defined STDERR_IS_STDOUT

static int send(void *cookie, const char *data, int length) { return length; }

APART void __malloc_lock(struct _reent *state) { HOLD(9000); }
void __malloc_unlock(struct _reent *state) {}

APART static void fail(void)
{
	volatile char held[4000];
	held[zero] = 0;
	assert(held[zero]);
}

CASE_WANTING(asserts_to_a_buffered_stream, "covered")
{
#ifdef OWN_STDERR
	stderr = fwopen(NULL, send);
#else
	stderr = stdout;
#endif
	UNTIL_ABORT(fail());
}

#elif defined COMPARISON_SORTS

static int by_sorting(const void *a, const void *b)
{
	char pair[2] = {2, 1};
	if (AGAIN)
		qsort(pair, 2, 1, by_sorting);
	return pair[0];
}

CASE_WANTING(sorts_while_sorting, "unknown:cycle") { by_sorting(NULL, NULL); }

#elif defined OWN_QSORT

/* It has a frame as large as newlib's, and calls itself in one place. */
__attribute__((noipa)) void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	HOLD(200);
	if (count > 1)
		qsort((char *)base + size, count - 1, size, compare);
	sink = compare(base, base);
}

static int same(const void *a, const void *b) { return 0; }

CASE_WANTING(sorts_with_a_namesake, "unknown:cycle") { qsort(text, 50 + zero, 1, same); }

#elif defined OWN_ASSERT

void __assert_func(const char *file, int line, const char *function, const char *condition)
{
	fiprintf(stdout, "%s", condition); /* which needs a buffer */
	puts("");
	abort();
}

void __malloc_lock(struct _reent *state) { HOLD(9000); }
void __malloc_unlock(struct _reent *state) {}

CASE_WANTING(asserts_with_a_namesake, "covered") { UNTIL_ABORT(assert(zero)); }

#else

CASE_WANTING(fails_assertion, "close") { UNTIL_ABORT(assert(zero)); }

CASE_WANTING(prints_line, "assumed") { printf("%8s|%-6d\n", "text", sink); }

CASE_WANTING(prints_unbuffered, "assumed") { fprintf(stderr, "%d %g", sink, 0.1); }

CASE_WANTING(formats_text, "close:calm")
{
	sink = snprintf(text, sizeof text, "%d %#x %20s %ls %c", sink, 255u, "text", L"wide", 'c');
	sink = snprintf(text, sizeof text, "%f %.30e %g", 1e300, 1e-300, 0.1);
}

CASE_WANTING(formats_time, "assumed")
{
	static struct tm time = {.tm_mday = 1};
	sink = strftime(text, sizeof text, "%c %x %X %r %F", &time);
}

#endif
