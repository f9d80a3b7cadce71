/* A port of FreeRTOS that gives its tasks a return address, by a constant or, with VARIABLE, as those for RISC-V do. */
#include "kernel.h"

volatile unsigned device;
void *pxCurrentTCB;
static uintptr_t *volatile next_stack;

static void after_return(void) { DEEP(700); }

#ifdef VARIABLE
uintptr_t xTaskReturnAddress = (uintptr_t)after_return;
#define RETURN_ADDRESS xTaskReturnAddress
#else
#define RETURN_ADDRESS (uintptr_t)after_return
#endif

PORT uintptr_t *pxPortInitialiseStack(uintptr_t *top, entry_t *entry, void *argument)
{
	*--top = (uintptr_t)entry;
	*--top = RETURN_ADDRESS;
	*--top = (uintptr_t)argument;
	return top;
}

__attribute__((noipa)) long xTaskCreate(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void **handle)
{
	pxCurrentTCB = pxPortInitialiseStack(next_stack + words, entry, argument);
	return 1;
}

__attribute__((noipa)) void vTaskDelete(void *task) { pxCurrentTCB = task; }

static void returns(void *unused) { device = 1; }
static void deletes_other(void *other) { vTaskDelete(other); }
static void deletes_itself(void *unused) { vTaskDelete(0); }
static void loops(void *unused) { for (;;) device = 2; }

void _start(void)
{
#ifdef CHANGED
	xTaskReturnAddress = device;
#endif
	xTaskCreate(returns, "returns", 100, 0, 1, 0);
	xTaskCreate(deletes_other, "deletes_other", 100, pxCurrentTCB, 1, 0);
	xTaskCreate(deletes_itself, "deletes_itself", 100, 0, 1, 0);
	xTaskCreate(loops, "loops", 100, 0, 1, 0);
}
