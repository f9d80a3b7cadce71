/* Reads and sets the action of a fatal signal in each of glibc's ways, and then crashes. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>

struct vector {
	sighandler_t function;
	int mask, flags;
};

int __sigaction(int, const struct sigaction *, struct sigaction *), sigvec(int, const struct vector *, struct vector *);
sighandler_t bsd_signal(int, sighandler_t);
#ifdef __x86_64__
__asm__(".symver sigvec, sigvec@GLIBC_2.2.5");
#else
__asm__(".symver sigvec, sigvec@GLIBC_2.17");
#endif

static void own(int number) { (void)number; }

static void show(sighandler_t old)
{
	struct sigaction now;
	struct vector vector;
	__sigaction(SIGSEGV, NULL, &now);
	sigvec(SIGSEGV, NULL, &vector);
	printf("was %d %d, is %d %d, flags %#x, masks %d; vector %d %#x %#x\n", old == SIG_DFL, old == own, now.sa_handler == SIG_DFL,
	       now.sa_handler == own, now.sa_flags, sigismember(&now.sa_mask, SIGSEGV), vector.function == now.sa_handler, vector.mask, vector.flags);
}

int main(void)
{
	sighandler_t (*const setters[])(int, sighandler_t) = {ssignal, signal, bsd_signal, sysv_signal, __sysv_signal, sigset};
	for (unsigned i = 0; i < sizeof setters / sizeof *setters; i++) {
		show(setters[i](SIGSEGV, own));
		raise(SIGSEGV);
		show(setters[i](SIGSEGV, SIG_DFL));
	}
	for (int flags = 0; flags < 8; flags++) {
		struct vector old;
		sigvec(SIGSEGV, &(struct vector){own, 1 << flags, flags}, &old);
		raise(SIGSEGV);
		show(old.function);
	}
	for (int interrupts = 0; interrupts < 2; interrupts++) {
		siginterrupt(SIGSEGV, interrupts);
		show(SIG_DFL);
	}
	sigignore(SIGSEGV);
	show(ssignal(SIGSEGV, SIG_DFL));
	fflush(stdout);
	return raise(SIGSEGV);
}
