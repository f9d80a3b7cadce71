/* Works out the sum that it is given: calc '2*(3+4)', or calc -x '16*16' for hexadecimal.
   Its recursion, its function pointer and its use of printf each leave a gap in a stack bound. */
#include <stdio.h>

enum { MOST_BRACKETS = 7 };

static const char *next;
static int open_brackets;

static long sum(void);

static long number(void)
{
	long value = 0;

	while (*next >= '0' && *next <= '9')
		value = value * 10 + (*next++ - '0');
	return value;
}

static long factor(void)
{
	if (*next != '(' || open_brackets == MOST_BRACKETS)
		return number();
	next++;
	open_brackets++;
	long value = sum();
	if (*next == ')') {
		next++;
		open_brackets--;
	}
	return value;
}

static long product(void)
{
	long value = factor();

	while (*next == '*') {
		next++;
		value *= factor();
	}
	return value;
}

static long sum(void)
{
	long value = product();

	while (*next == '+') {
		next++;
		value += product();
	}
	return value;
}

static void show_decimal(long value)
{
	printf("%ld\n", value);
}

static void show_hex(long value)
{
	printf("%#lx\n", value);
}

/* Returns whether all of the text made sense. */
int calculate(const char *text, void (*show)(long))
{
	next = text;
	open_brackets = 0;
	long value = sum();
	if (*next || open_brackets)
		return 0;
	show(value);
	return 1;
}

int main(int argc, char **argv)
{
	if (argc == 2 && calculate(argv[1], show_decimal))
		return 0;
	if (argc == 3 && argv[1][0] == '-' && argv[1][1] == 'x' && calculate(argv[2], show_hex))
		return 0;
	printf("usage: %s [-x] SUM\n", argv[0]);
	return 2;
}
