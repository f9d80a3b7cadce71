/* Dies in the way that its argument names. With a second argument, a crash handler runs after that. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct big { long first, second; char room[100000]; long last; };
struct big *volatile object;
void (*volatile callback)(void);
volatile int zero, limit = 3;
volatile long sink;

APART long second_of(struct big *b) { return b->second; }
APART void set_first(struct big *b) { b->first = 1; }
APART int odd(int n);
APART int even(int n) { volatile char room[100]; room[0] = n; return odd(n + 1) + room[0]; }
APART int odd(int n) { volatile char room[40]; room[0] = n; return even(n + 1) + room[0]; }
APART void check(int n) { assert(n < limit); assert(n > 0); }
APART void give_up(void) { abort(); }
APART void my_assert_failed(const char *condition) { fputs(condition, stderr); abort(); }
APART void demand(int n) { if (n <= 1) my_assert_failed("zero > 1"); sink++; }
APART void insist(int n) { if (n <= 2) my_assert_failed("zero > 2"); sink++; }
APART void retry(int n) { if (n == 0) give_up(); sink++; }
APART void release(void *block) { free(block); sink++; }
APART void vast(long size) { volatile char room[size]; room[0] = 1; sink = room[0]; }
APART void nest(int depth) { if (depth) nest(depth - 1); else sink = object->first; sink++; }
static void *descend(void *unused) { return (void *)(long)even(0); }
static void *read_null(void *unused) { return (void *)second_of(object); }

static const char *reaction;

static void handle(int number)
{
	if (!strcmp(reaction, "abort")) {
		signal(SIGABRT, SIG_DFL);
		abort();
	}
	if (!strcmp(reaction, "fault"))
		sink = *(volatile long *)0x123450000;
	if (!strcmp(reaction, "wait")) {
		puts("ready");
		fflush(stdout);
		pause();
	}
	signal(number, SIG_DFL);
	if (!strcmp(reaction, "kill")) {
		kill(getpid(), number);
		pause();
	}
	raise(number);
}

static void install(const char *how)
{
	static char room[1 << 16];
	struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
	reaction = how + (*how == '+');
	action.sa_flags |= *how == '+' ? SA_SIGINFO : 0;
	action.sa_flags |= strcmp(reaction, "return") ? SA_NODEFER | SA_RESETHAND : 0;
	sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGABRT, &action, NULL);
}

#define WHEN(name) if (!strcmp(argv[1], name))

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc > 2)
		install(argv[2]);
	WHEN("read") sink = second_of(object);
	WHEN("write") set_first(object);
	WHEN("call") callback();
	WHEN("strlen") sink = strlen((char *)object);
	WHEN("wild") sink = second_of((void *)0x123450000);
#ifdef __x86_64__
	WHEN("wild-index") __asm__ volatile("movb (%0,%1,1), %%al" : : "r"(0L), "r"(0x12345L) : "rax");
	WHEN("element") __asm__ volatile("movb (%0,%1,8), %%al" : : "r"(0L), "r"(0x2000L) : "rax");
#endif
	WHEN("map-failed") sink = second_of((void *)-1);
	WHEN("poison") sink = second_of((void *)0x00adbeefdeadbe00);
	WHEN("constant") set_first((void *)"a constant string");
	WHEN("shallow") nest(zero);
	WHEN("deep") nest(zero + 50);
	WHEN("overflow") sink = even(0);
	WHEN("overflow-later") sink = odd(0);
	WHEN("vast") vast(zero + (1L << 32));
	WHEN("thread-overflow") pthread_create(&thread, NULL, descend, NULL), pthread_join(thread, NULL);
	WHEN("thread-read") pthread_create(&thread, NULL, read_null, NULL), pthread_join(thread, NULL);
	WHEN("assert") check(zero + 5);
	WHEN("assert-other") check(zero);
	WHEN("abort") give_up();
	WHEN("abort-other") retry(zero);
	WHEN("own") demand(zero);
	WHEN("own-other") insist(zero);
	WHEN("divide") sink = argc / zero;
	WHEN("illegal") __asm__ volatile(
#ifdef __x86_64__
		"ud2"
#else
		".inst 0"
#endif
	);
	WHEN("heap") {
		void *block = malloc(24);
		release(block);
		release(block);
	}
	WHEN("sent") {
		if (fork() == 0) {
			printf("%d\n", getpid());
			fflush(stdout);
			_exit(kill(getppid(), SIGABRT));
		}
		pause();
	}
	return 0;
}
