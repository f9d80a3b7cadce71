/* One call of each kind. */
volatile int zero, sink;

#define APART __attribute__((noipa))
#define HOLD(bytes) volatile char held[bytes]; held[zero] = 1

APART int direct(void) { return zero; }
APART int first(void) { HOLD(24); return held[0]; }
APART int second(void) { return zero + 2; }
APART int last(void) { HOLD(200); return held[0]; }
APART int passes_on(void) { return last(); }

int (*const table[])(void) = {first, second};

APART void work(void)
{
	HOLD(40);
	sink = direct();
	for (int i = zero; i < 2; i++)
		sink = table[i]();
	sink = passes_on();
}
