/* Events are timed in ticks. Each chunk says how to turn its ticks into nanoseconds. */
#include "runtime.h"

#include "dynamic.h"

#include <time.h>

enum { CALIBRATION_NS = 200000, MOMENT_TRIES = 4 };

struct moment {
	uint64_t ticks, ns;
};

static struct moment origin;

#ifdef __x86_64__
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

/* The kernel's own code, which needs no system call. The name clock_gettime may be a test's fake clock. */
typedef int clock_function(clockid_t, struct timespec *);
static clock_function *vdso_clock;

UNTRACED static clock_function *find_vdso_clock(void)
{
	const ElfW(Ehdr) *header = (const void *)tracer.vdso;
	if (!header)
		return NULL;
	struct dl_phdr_info vdso;
	vdso.dlpi_phdr = (const void *)(tracer.vdso + header->e_phoff);
	vdso.dlpi_phnum = header->e_phnum;
	for (const ElfW(Phdr) *segment = vdso.dlpi_phdr; segment < vdso.dlpi_phdr + vdso.dlpi_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		vdso.dlpi_addr = tracer.vdso + segment->p_offset - segment->p_vaddr;
		/* One that was linked for an address of its own would mislead find_address. */
		const ElfW(Sym) *symbol = segment->p_vaddr == 0 ? find_symbol(&vdso, VDSO_CLOCK) : NULL;
		return symbol ? (clock_function *)(vdso.dlpi_addr + symbol->st_value) : NULL;
	}
	return NULL;
}

UNTRACED uint64_t innards_nanoseconds(void)
{
	struct timespec now = {0};
	if (!vdso_clock || vdso_clock(CLOCK_MONOTONIC, &now) != 0)
		SYSTEM(clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Reads both clocks, and keeps the try that was least disturbed. */
UNTRACED static struct moment read_moment(void)
{
	struct moment best = {0};
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < MOMENT_TRIES; i++) {
		uint64_t before = read_counter(), ns = innards_nanoseconds(), took = read_counter() - before;
		if (took < shortest) {
			shortest = took;
			best = (struct moment){before + took / 2, ns};
		}
	}
	return best;
}

UNTRACED static bool counter_is_reliable(void)
{
#ifdef __x86_64__
	/* The kernel takes the counter off this list if it drifts, halts or differs between cores. */
	char sources[128] = {0};
	read_start("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources, sizeof sources);
	for (const char *source = sources; *source; source++)
		if (after_prefix(source, "tsc ") && (source == sources || source[-1] == ' '))
			return true;
	return false;
#else
	return true;
#endif
}

UNTRACED void innards_start_clock(void)
{
	vdso_clock = find_vdso_clock();
	const char *choice = innards_setting("INNARDS_TRACE_CLOCK=");
	tracer.has_counter = !(choice && after_prefix(choice, "system")) && counter_is_reliable();
	if (tracer.has_counter)
		origin = read_moment();
}

/* Returns the bits of the double a / b, rounded down, or 0 if a clock stood still or ran back.
 * Dividing doubles would set the program's exception flags, or trap.
 * For 3 / 8, a is doubled twice to 12 / 8 = 1.1 in binary, and the exponent is -2. */
UNTRACED static uint64_t quotient_bits(uint64_t a, uint64_t b)
{
	enum { BIAS = 1023, FRACTION_BITS = 52 };
	if ((int64_t)a <= 0 || (int64_t)b <= 0)
		return 0;
	uint64_t bits = BIAS;
	for (; a / 2 >= b; b *= 2)
		bits++;
	for (; a < b; a *= 2)
		bits--;
	a -= b; /* the leading 1 is not stored */
	for (int i = 0; i < FRACTION_BITS; i++) {
		a *= 2;
		bits = bits << 1 | (a >= b);
		a -= a >= b ? b : 0;
	}
	return bits;
}

UNTRACED void innards_date_chunk(struct chunk *chunk)
{
	struct moment now;
	if (tracer.has_counter) {
		/* The rate comes from two moments, which must be far enough apart. */
		do
			now = read_moment();
		while (now.ns - origin.ns < CALIBRATION_NS && now.ticks - origin.ticks < 16 * CALIBRATION_NS);
		chunk->ns_per_tick = quotient_bits(now.ns - origin.ns, now.ticks - origin.ticks);
	} else {
		now.ticks = now.ns = innards_nanoseconds();
		chunk->ns_per_tick = quotient_bits(1, 1);
	}
	chunk->ticks = now.ticks;
	chunk->ns = now.ns;
}
