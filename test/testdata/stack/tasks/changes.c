/* Creations that depend on memory which other code changes. A macro chooses one. */
#include <setjmp.h>

#include "kernel.h"

TASK(late) TASK(spare)

volatile uint32_t setting;
volatile uint32_t *volatile pending;
static jmp_buf resume;
static uint32_t buffer[50];
static const struct { entry_t *entry; const char *name; uint32_t words; } table[] = {{late, "late", 100}, {spare, "spare", 200}};

static void other(void *flag)
{
	setting = 1;
	*(flag ? (volatile uint32_t *)flag : pending) = 1;
}

__attribute__((noipa)) void xTaskCreateStatic(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void *stack) {}

static struct { uint32_t words; } options = {200};

#if defined POINTER || defined SET_THEN_POINTER
static uint32_t *volatile chosen[2] = {&options.words, buffer};
__attribute__((noipa)) void shrink(void) { *chosen[setting] = 100; }
#elif defined HANDED
static void edits(void *words) { *(uint32_t *)words = 100; }
static void launches(void *unused) { xTaskCreate(late, "late", options.words, 0, 1, 0); }
#endif

#ifdef WRAPPED_BUFFER
__attribute__((noipa)) void start_on(void *stack) { xTaskCreateStatic(late, "late", 200, 0, 1, stack); }
#endif

int main(void)
{
	volatile uint32_t local = 0;
#ifdef WAITS
	xTaskCreate(other, "other", 64, (void *)&local, 1, 0);
	while (!local)
		note("waiting");
	xTaskCreate(late, "late", 100, 0, 1, 0);
#else
	xTaskCreate(other, "other", 64, 0, 1, 0);
#endif

#if defined SPINS
	pending = &local;
	while (!local) {
	}
	xTaskCreate(late, "late", local, 0, 1, 0);
#elif defined UNSEEN /* a debugger sets it */
	if (local)
		xTaskCreate(late, "late", 100, 0, 1, 0);
#elif defined JUMPS
	local = 200;
	if (!setjmp(resume)) {
		local = 100;
		longjmp(resume, 1);
	}
	xTaskCreate(late, "late", local, 0, 1, 0);
#elif defined INDEX
	xTaskCreate(table[setting].entry, table[setting].name, table[setting].words, 0, 1, 0);
#elif defined SUM
	xTaskCreate(late, "late", 100 + setting, 0, 1, 0);
#elif defined UNSET
	xTaskCreate(late, "late", setting, 0, 1, 0);
#elif defined RACE
	setting = 200;
	xTaskCreate(late, "late", setting, 0, 1, 0);
#elif defined POINTER
	shrink();
	xTaskCreate(late, "late", options.words, 0, 1, 0);
#elif defined SET_THEN_POINTER
	options.words = 300;
	*chosen[setting] = 100;
	xTaskCreate(late, "late", options.words, 0, 1, 0);
#elif defined HANDED
	xTaskCreate(edits, "edits", 64, &options, 1, 0);
	xTaskCreate(launches, "launches", 64, 0, 1, 0);
#elif defined BUFFER
	xTaskCreateStatic(late, "late", sizeof buffer, 0, 1, buffer);
#elif defined WRAPPED_BUFFER
	start_on(buffer);
#endif
	return 0;
}
