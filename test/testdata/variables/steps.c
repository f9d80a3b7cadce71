/* Each argument has the value that its name ends in, wherever the program is stopped. */
#define APART __attribute__((noinline))

volatile long sink, zero;

APART void look(const long *address) { sink = *address; }

APART long many(long is_1, long is_2, long is_3, long is_4, long is_5, long is_6, long is_7, long is_8, double is_9)
{
	sink = is_1 + is_2 + is_3 + is_4 + is_5 + is_6;
	look((const long *)&zero);
	return is_7 * is_8 + is_9;
}

APART void pushes(long is_11, register long is_12, int is_13)
{
	look(&is_11);
	sink = many(zero + 1, zero + 2, 3, 4, 5, 6, zero + 7, 8, zero + 9);
	sink = is_12 + is_13;
}

APART void leaves(long is_21)
{
	sink = is_21;
	pushes(zero + 11, 12, zero + 13);
}

int main(void)
{
	leaves(21 + zero);
	return 0;
}
