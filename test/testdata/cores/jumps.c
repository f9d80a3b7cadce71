/* Reaches a fault by tail calls. The argument's first letter chooses the way. */
#define KEPT __attribute__((noinline, used))

volatile int noise, *volatile nowhere;
extern void (*volatile hook)(void), left(void);
KEPT void fault(void) { hook = left; *nowhere = 1; }
KEPT void harmless(void) { noise = 2; }

KEPT void second(void) { noise = 3; fault(); }
KEPT void first(int fails) { noise = 4; if (fails) second(); else harmless(); }

KEPT void left(void) { noise = 5; fault(); }
KEPT void right(void) { noise = 6; fault(); }
KEPT void either(int side) { noise = 7; if (side) left(); else right(); }

void (*volatile hook)(void) = second;
KEPT void by_pointer(void) { noise = 8; hook(); }

int main(int count, char **words)
{
	if (*words[1] == 'c')
		first(count);
	else if (*words[1] == 'e')
		either(count);
	else
		by_pointer();
	return noise;
}
