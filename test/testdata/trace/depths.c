// Each root prints how far below its own caller the stack pointer went, as the program itself sees it.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLED __attribute__((noinline))
#define UNSEEN __attribute__((noinline, no_instrument_function))
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")

static uintptr_t top, lowest; // one thread runs at a time
volatile int levels = 5, bytes = 1000;

UNSEEN void mark(void) {
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
	if (sp < lowest)
		lowest = sp;
	KEEP(&lowest);
}

#define BEGIN (top = lowest = (uintptr_t)__builtin_dwarf_cfa())

CALLED void leaf(void) {
	char buffer[200];
	KEEP(buffer);
	mark();
}

CALLED void descend(int n) {
	char buffer[40];
	KEEP(buffer);
	if (n > 1)
		descend(n - 1);
	else
		leaf();
	KEEP(buffer);
}

CALLED void cmd_small(void) { mark(); }
CALLED void cmd_large(void) { leaf(); }
CALLED void cmd_idle(void) { KEEP(0); }
UNSEEN void jump_to_large(void) { cmd_large(); }
void (*volatile commands[])(void) = {cmd_small, cmd_large, cmd_idle};

CALLED void dispatch(int i) { commands[i](); }

CALLED void grow(void) {
	KEEP(alloca(bytes));
	leaf();
}

CALLED int by_value(const void *a, const void *b) {
	mark();
	return *(const int *)a - *(const int *)b;
}

CALLED void on_signal(int number) {
	KEEP(number);
	leaf();
}

CALLED void plain(void) { BEGIN, leaf(), jump_to_large(); }
CALLED void recursive(void) { BEGIN, descend(levels); }
CALLED void indirect(void) { BEGIN, dispatch(0), dispatch(1); }
CALLED void dynamic(void) { BEGIN, grow(); }
CALLED void signalled(void) { BEGIN, raise(SIGUSR1); }
CALLED void never_run(void) { leaf(); }

CALLED void sorting(void) {
	int numbers[] = {3, 1, 2};
	BEGIN, qsort(numbers, 3, sizeof *numbers, by_value);
}

#define MEASURE(root) (root(), printf(#root " %zu\n", (size_t)(top - lowest)))

CALLED void *worker(void *unused) {
	BEGIN, leaf();
	return unused ? unused : (void *)(top - lowest);
}

int main(int argc, char **argv) {
	if (argc > 1)
		levels = atoi(argv[1]);
	if (argc > 9) // so that the library might change the table
		fread((void *)commands, 1, sizeof commands, stdin);
	signal(SIGUSR1, on_signal);
	MEASURE(plain), MEASURE(recursive), MEASURE(indirect), MEASURE(dynamic), MEASURE(sorting), MEASURE(signalled);

	pthread_t thread;
	void *used;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, &used);
	printf("worker %zu\n", (size_t)used);
}
