/* A handler aborts, on an alternate stack that holds one more signal and little else. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { GUARD = 64 << 10, ROOM = 64 << 10, SLACK = 1280 };

static char *bottom;
static volatile long signal_size;

static void measure(int number) { signal_size = bottom + ROOM - (char *)__builtin_frame_address(0); }
static void give_up(int number) { abort(); }

static void raise_on_stack(void (*handler)(int), size_t size)
{
	sigaltstack(&(stack_t){.ss_sp = bottom, .ss_size = size}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
	raise(SIGUSR1);
}

int main(void)
{
	bottom = (char *)mmap(NULL, GUARD + ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + GUARD;
	mprotect(bottom, ROOM, PROT_READ | PROT_WRITE);
	raise_on_stack(measure, ROOM);
	raise_on_stack(give_up, 2 * signal_size + SLACK);
}
