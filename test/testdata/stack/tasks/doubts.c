/* Creations of which something is known only at run time. CASE chooses one. */
#include "kernel.h"

TASK(sure) TASK(other)

entry_t *volatile plugin;
uint32_t setting = 100;
static const struct { entry_t *entry; uint32_t words; } table[] = {{other, 100}, {other, 101}};

APART void configure(uint32_t *words) { *words = device; }
APART void spawn(entry_t *entry) { xTaskCreate(entry, "spawned", 100, 0, 1, 0); }

int main(void)
{
	xTaskCreate(sure, "sure", 64, 0, 1, 0);
#if CASE == 1
	xTaskCreate(other, "other", device, 0, 1, 0);
#elif CASE == 2
	xTaskCreate(other, "other", device ? 100 : 200, 0, 1, 0);
#elif CASE == 3
	if (device)
		configure(&setting);
	xTaskCreate(other, "other", setting, 0, 1, 0);
#elif CASE == 4
	uint32_t words = 100;
	*(uint32_t *volatile *)0x40000000 = &words;
	**(uint32_t *volatile *)0x40000004 = 7;
	xTaskCreate(other, "other", words, 0, 1, 0);
#elif CASE == 5
	xTaskCreate(*(entry_t *volatile *)0x40000000, "plugin", 100, 0, 1, 0);
#elif CASE == 6
	device = (uintptr_t)xTaskCreate;
#elif CASE == 7
	device = (uintptr_t)spawn;
#elif CASE == 8
	xTaskCreate(table[device].entry, "row", table[device].words, 0, 1, 0);
#elif CASE == 9
	while (device)
		xTaskCreate(other, "other", 100, (void *)(uintptr_t)setting++, 1, 0);
#endif
	return 0;
}
