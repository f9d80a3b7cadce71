/* Firmware that divides by zero, prints its stack, and waits in its fault handler. */
#include <stdint.h>
#define KEPT __attribute__((noipa))
#define WORD(address) (*(volatile uint32_t *)(address))
#ifndef RESETS
#define RESETS 5
#endif

extern uint32_t data_start[], data_end[], data_image[], stack_top[];

struct valve {
	enum { SHUT, OPENING, OPEN } state;
	int trim : 6;
	unsigned stuck : 2;
	const char *label;
	int64_t litres;
	struct valve *twin;
};

const short curve[] = { -5, 40, 900 };
struct valve drain = { .label = "drain" }, inlet = { .label = "unset" };
__attribute__((section(".battery"))) int resets = 2;
int strokes;

KEPT int per_stroke(int volume, int count)
{
	return volume / count;
}

KEPT int meter(struct valve *v, long long since)
{
	volatile short samples[3] = { 7, -8, 3 };
	volatile long long later = since + 1;
	return per_stroke(v->trim * samples[2], strokes) + samples[0] + (int)later;
}

KEPT static void say(const char *text)
{
	register int operation __asm__("r0") = 4;
	register const char *argument __asm__("r1") = text;
	__asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

static void say_hex(const char *label, uint32_t value)
{
	char digits[9];
	digits[8] = 0;
	for (int i = 8; i--; value >>= 4)
		digits[i] = "0123456789abcdef"[value & 15];
	say(label);
	say(digits);
}

KEPT void halt(void)
{
	for (;;)
		__asm__ volatile("wfi");
}

void (*volatile hooks[])(void) = { halt, halt };

/* This prints in CmBacktrace's layout. */
__attribute__((used)) static void report(uint32_t *frame)
{
	static const char *const labels[] = { "\n  R0 : ", "  R1 : ", "  R2 : ", "  R3 : ", "\n  R12: ", "  LR : ", "  PC : ", "  PSR: " };
	for (uint32_t *p = frame + 8; p < stack_top; p++) {
		say_hex("\n  addr: ", (uint32_t)p);
		say_hex("    data: ", *p);
	}
	for (int i = 0; i < 8; i++)
		say_hex(labels[i], frame[i]);
	say("\nUsage fault is caused by Indicates a divide by zero has taken place\nhalted\n");
	halt();
}

__attribute__((naked)) void on_fault(void)
{
	__asm__("mov r0, sp; b report");
}

void reset(void)
{
	for (volatile uint32_t *to = data_start, *from = data_image; to < data_end;)
		*to++ = *from++;
	WORD(0xe000ed14) |= 1 << 4;
	inlet.state = OPEN;
	inlet.trim = -9;
	inlet.stuck = 3;
	inlet.label = "inlet";
	inlet.litres = -6000000000;
	inlet.twin = &drain;
	resets = RESETS;
	strokes = meter(&inlet, 1LL << 33);
	halt();
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = { stack_top, reset, 0, on_fault };
