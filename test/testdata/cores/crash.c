/* Crashes in the way that its argument names, always under main, outer and victim. */
#define _GNU_SOURCE
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static char *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int forever = 1;

static inline __attribute__((always_inline)) void store(char value)
{
	*nowhere = value; /* the faulting line */
}

static KEEP int pong(int depth);

static KEEP int ping(int depth)
{
	volatile int kept = depth;
	return forever ? pong(depth + 1) + kept : 0;
}

static KEEP int pong(int depth)
{
	volatile int kept = depth;
	return forever ? ping(depth + 1) - kept : 0;
}

/* Needs its frame pointer, which the C library saves and reuses. */
static KEEP int with_alloca(void)
{
	volatile char *room = alloca(100 * forever);
	room[0] = 0;
	return raise(SIGABRT) + room[0];
}

/* On x86-64, gcc describes this frame with DWARF expressions. */
static KEEP int realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *room = alloca(100 * forever);
	aligned[0] = room[0] = 0;
	*nowhere = 1;
	return aligned[0] + room[0];
}

static KEEP void handler(int signal)
{
	(void)signal;
	abort();
}

static KEEP void catch_faults(void)
{
	static char other_stack[1 << 16];
	stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};

	sigaltstack(&stack, NULL);
	sigaction(SIGSEGV, &action, NULL);
}

static KEEP int victim(const char *how)
{
	volatile int result = 0;

	if (!strcmp(how, "null"))
		no_function();
	else if (!strcmp(how, "abort"))
		abort();
	else if (!strcmp(how, "strlen"))
		result = strlen(nowhere);
	else if (!strcmp(how, "overflow"))
		result = ping(0);
	else if (!strcmp(how, "alloca"))
		result = with_alloca();
	else if (!strcmp(how, "realigned"))
		result = realigned();
	else if (!strcmp(how, "vdso"))
		result = clock_getres(CLOCK_MONOTONIC, (struct timespec *)(nowhere + 8));
	else {
		if (!strcmp(how, "smash"))
			((void *volatile *)__builtin_dwarf_cfa())[-1] = (void *)0x41414141;
		if (!strcmp(how, "handler"))
			catch_faults();
		store(1);
	}
	return result;
}

static KEEP int outer(const char *how)
{
	volatile int result = victim(how);
	return result + 1;
}

int main(int argc, char **argv)
{
	return argc == 2 ? outer(argv[1]) + 1 : 2;
}
