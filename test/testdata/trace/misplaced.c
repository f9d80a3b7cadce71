/* Arguments that are not where the DWARF says when the entry hook is called. */
#define KEPT __attribute__((noinline))

struct three { int a, b, c; };
struct halves { short a, b; };
struct floats { _Float16 a, b; };

volatile int one = 1;
volatile double sink;

KEPT void take_three(struct three s) { sink = s.a + s.b; }
KEPT void take_halves(struct halves s) { sink = s.a; }
KEPT void take_floats(struct floats s, _Float16 x) { sink = s.a + s.b + x; }
KEPT void take_promoted(x) float x; { volatile float copy = x; sink = copy; }

int main(void)
{
	take_three((struct three){one, one + 1, one + 2});
	take_halves((struct halves){one, one + 1});
	take_floats((struct floats){one, one + 1}, one + 0.5);
	take_promoted(1.5);
}
