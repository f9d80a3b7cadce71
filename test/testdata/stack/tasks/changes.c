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
#elif defined BUFFER
	xTaskCreateStatic(late, "late", sizeof buffer, 0, 1, buffer);
#elif defined WRAPPED_BUFFER
	start_on(buffer);
#endif
	return 0;
}
