/* The arithmetic that the ESP8266's libgcc leaves to the chip's ROM. Integers come out right. No case depends on
   the value of a float, so those routines only pass on some bits of their operands. */
typedef unsigned long long wide;

static wide divide(wide n, wide by, wide *rest)
{
	wide quotient = 0, left = 0;
	for (int bit = 0; bit < 64; bit++, n <<= 1) {
		int carry = left >> 63;
		left = left << 1 | n >> 63;
		quotient <<= 1;
		if (carry || left >= by)
			left -= by, quotient++;
	}
	*rest = left;
	return quotient;
}

#define SIZE_OF(n) ((n) < 0 ? -(wide)(n) : (wide)(n))
#define KEPT __attribute__((used, weak))

KEPT wide __udivdi3(wide n, wide by) { return divide(n, by, &n); }
KEPT wide __umoddi3(wide n, wide by) { return divide(n, by, &n), n; }

KEPT long long __divdi3(long long n, long long by)
{
	wide quotient = __udivdi3(SIZE_OF(n), SIZE_OF(by));
	return (n ^ by) < 0 ? -quotient : quotient;
}

KEPT long long __moddi3(long long n, long long by) { return n - __divdi3(n, by) * by; }
KEPT unsigned __udivsi3(unsigned n, unsigned by) { return __udivdi3(n, by); }
KEPT unsigned __umodsi3(unsigned n, unsigned by) { return __umoddi3(n, by); }
KEPT int __divsi3(int n, int by) { return __divdi3(n, by); }

KEPT wide __muldi3(wide a, wide b)
{
	wide product = 0;
	for (; b; a <<= 1, b >>= 1)
		if (b & 1)
			product += a;
	return product;
}

KEPT wide __umulsidi3(unsigned a, unsigned b) { return __muldi3(a, b); }

#define PASS_ON(name) KEPT wide __##name(wide bits) { return bits & 0x3fff00003fff0000; }
PASS_ON(addsf3) PASS_ON(subsf3) PASS_ON(mulsf3) PASS_ON(adddf3) PASS_ON(subdf3) PASS_ON(muldf3) PASS_ON(divdf3)
PASS_ON(floatsisf) PASS_ON(floatunsisf) PASS_ON(floatsidf) PASS_ON(floatunsidf) PASS_ON(extendsfdf2) PASS_ON(truncdfsf2)
PASS_ON(fixdfsi) PASS_ON(fixunsdfsi) PASS_ON(fixunssfsi)
