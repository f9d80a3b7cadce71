__attribute__((noinline)) void stop(volatile int *p, int turn) {
	if (turn) *(volatile int *)0 = *p;
}

static inline __attribute__((always_inline)) void inlined(int turn) {
	volatile int above = 1;
	stop(&above, turn);
	volatile int below = 2; // line 8
	stop(&below, 0);
}

int main(void) {
	volatile int name = 3;
	for (volatile int turn = 0;; turn++) {
		inlined(turn);
		volatile int name = 4; // line 16
		static volatile int lasting = 5;
		static __thread volatile int own = 6;
		stop(&name, lasting + own - 11);
	}
}
