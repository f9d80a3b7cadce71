/* gcc stores these members in the other byte order. */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned short port_t;
enum kind { PING = 1, PONG = 0x100 };

struct __attribute__((scalar_storage_order("big-endian"))) packet {
	port_t port;
	const int delta;
	unsigned hops : 3, window : 17;
	int drift : 7;
	long long sequence[2];
	float ratio;
	double mean;
	enum kind kind;
	unsigned char high : 3, low : 5;
	const char *note;
	struct { int native; } inner;
} packet = {443, -2, 5, 70000, -9, {1, -300}, 0.5f, 2.25, PING, 2, 21, 0, {6}};

#define SHOW(format, member) printf("packet." #member " = " format "\n", packet.member)

int main(void)
{
	SHOW("%d", port), SHOW("%d", delta), SHOW("%d", hops), SHOW("%d", window), SHOW("%d", drift);
	SHOW("%lld", sequence[0]), SHOW("%lld", sequence[1]), SHOW("%g", ratio), SHOW("%g", mean);
	SHOW("%d", high), SHOW("%d", low), SHOW("%d", inner.native);
	printf("packet.kind = %s\n", packet.kind == PING ? "PING" : "PONG");
	fflush(stdout);
	abort();
}
