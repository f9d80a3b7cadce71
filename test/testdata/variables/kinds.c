/* Crashes below frames whose variables compilers describe in many ways. */
#include <signal.h>
#include <stdlib.h>

#if defined __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

struct pair { long first, second; };
enum colour { RED, GREEN };

volatile long sink, one = 1;
volatile double real_sink;
int *volatile nowhere;
int count = 1;

APART void crash(long a, long b, long c, long d, long e, long f, double ratio)
{
	*nowhere = 0;
	sink = a, sink = b, sink = c, sink = d, sink = e, sink = f;
	real_sink = ratio;
}

void (*volatile opaque)(long, long, long, long, long, long, double) = crash;

INLINE void peek(const long *gone, enum colour colour)
{
	opaque(-1, -2, -3, -4, -5, -6, one * 0.25);
	sink = *gone + colour;
}

APART void pieces(struct pair both, double kept, long dead)
{
	static volatile int calls = 40;
	const short below = -7;
	long held = one + 10;
	int count = one + 76;
	double half = count / 2.0;

	calls++;
	sink = dead;
	if (one == 0) {
		volatile int not_entered = 1;
		sink = not_entered;
	}
	peek(&held, GREEN);
	sink = both.first;
	sink = both.second;
	sink = count;
	real_sink = kept;
}

APART void forgetful(long passed)
{
	sink = passed;
	pieces((struct pair){one + 20, one + 21}, one * 1.5, one + 98);
	sink = 0;
}

APART void jumps(long on)
{
	sink = on;
	forgetful(555);
}

APART void through_pointer(void (*function)(long))
{
	function(9);
	function(10);
	sink = 0;
}

APART void sized(int length)
{
	volatile int squares[length];

	for (int i = 0; i < length; i++)
		squares[i] = i * i;
	through_pointer(jumps);
	sink = squares[0];
	sink = length;
}

static void on_signal(int number) { abort(); }

int main(int argc, char **argv)
{
	if (argc > 1)
		signal(SIGSEGV, on_signal);
	sized(one + 3);
	return 0;
}
