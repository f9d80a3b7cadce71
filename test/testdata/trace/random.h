/* The frame of a generated program, which logs its own calls. The steps are macros, so that they add no calls. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#include "case.h"

#ifndef MOST_CALLS
#define MOST_CALLS 1500
#endif

enum { DEEPEST = 12 };

static struct call {
	const char *name;
	int parent, depth, returned;
	int landed;       /* a jump came back to it, and it has made no direct call since */
	int follows_jump; /* its parent was in that state */
} calls[2 * MOST_CALLS];

static int count, raiser;
static unsigned state = 1;
static jmp_buf *volatile catcher;

#define ONE_IN(n) ((state = state * 1664525 + 1013904223) / 65536 % (n) == 0)
#define MAY_CALL (count < MOST_CALLS && calls[self].depth < DEEPEST)

#define BEGIN(function) \
	const int self = count++; \
	calls[self] = (struct call){#function, parent, parent < 0 ? 0 : calls[parent].depth + 1, 0, 0, parent >= 0 && calls[parent].landed}
#define END calls[self].returned = 1

#define CALL(function) \
	if (MAY_CALL && !ONE_IN(4)) \
	calls[self].landed = 0, function(self)
#define CALL_UNSEEN(function) \
	if (MAY_CALL) \
	library(function, self)
#define RAISE \
	if (MAY_CALL && ONE_IN(3)) \
	raiser = self, raise(SIGUSR1)
#define THROW_WITH(jump) \
	if (catcher && ONE_IN(4)) \
	jump(*catcher, 1)
#define TRY(function) \
	{ \
		jmp_buf here, *volatile outer = catcher; \
		catcher = &here; \
		if (setjmp(here)) \
			calls[self].landed = 1; \
		else \
			CALL(function); \
		catcher = outer; \
	}
#define FRAME(size, alignment) \
	_Alignas(alignment) char frame[size]; \
	KEEP(frame)
#define GROW \
	{ \
		char *room = alloca(state % 512 + 1); \
		KEEP(room); \
	}

static void f0(int parent);

UNTRACED __attribute__((noreturn, unused)) static void leap(jmp_buf to, int value) { longjmp(to, value); }

UNTRACED __attribute__((unused)) static void library(void (*function)(int), int parent) {
	FRAME(200, 16);
	function(parent);
	KEEP(frame);
}

static void handler(int number) {
	const int parent = raiser;
	BEGIN(handler);
	KEEP(number);
	if (ONE_IN(2))
		CALL(f0);
	THROW_WITH(longjmp);
	END;
}

int main(void) {
	static char alternate[1 << 20];
	const int parent = -1;
	BEGIN(main);
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, 0);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER | SIGNAL_FLAGS}, 0);
	while (MAY_CALL)
		TRY(f0);
	END;
	for (int i = 0; i < count; i++)
		printf("%s %d %d %d\n", calls[i].name, calls[i].parent, calls[i].returned, calls[i].follows_jump);
}
