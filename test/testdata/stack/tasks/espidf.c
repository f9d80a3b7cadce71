/* What sets ESP-IDF apart: sizes in bytes, tasks for each core, constants in a section that is marked writable, and its first frame. */
#include "kernel.h"

#define WHOLE __attribute__((noipa, used))
#define CORES 2
#define SAVE_AREA 96
#define FRAME 192

volatile unsigned device;
void *volatile pxCurrentTCBs[CORES];
extern char _thread_local_start[], _thread_local_end[];

WHOLE void ENTRY(void) {}
WHOLE void vPortTaskWrapper(entry_t *entry, void *argument) { DEEP(64); entry(argument); for (;;) device = 0; }

WHOLE void *pxPortInitialiseStack(void *top, entry_t *entry, void *argument)
{
	uintptr_t at = (uintptr_t)top - SAVE_AREA;
#ifdef VARIES
	at -= device;
#endif
	at = (at - (uintptr_t)(_thread_local_end - _thread_local_start)) & ~15;
	void **frame = (void **)(at - FRAME);
	frame[0] = vPortTaskWrapper, frame[1] = entry, frame[2] = argument;
	return frame;
}

WHOLE long xTaskCreatePinnedToCore(entry_t *entry, const char *name, uint32_t bytes, void *argument, unsigned priority, void **handle, int core)
{
	pxCurrentTCBs[core] = pxPortInitialiseStack((char *)device + bytes, entry, argument);
	return device;
}

static void idle(void *unused) { DEEP(100); }
static void timer(void *unused) { DEEP(500); }

__attribute__((section(".flash.rodata"))) char idle_name[] = "IDLE";

WHOLE void start_idle(void)
{
	for (int core = 0; core < CORES; core++) {
		char name[16];
		int i = 0;
#ifdef UNREAD_NAME
		for (; i < 14 && (name[i] = ((volatile char *)0x40000000)[i]); i++) {}
#else
		for (; i < 14 && (name[i] = idle_name[i]); i++) {}
#endif
		name[i] = '0' + core, name[i + 1] = 0;
		xTaskCreatePinnedToCore(idle, name, 1536, 0, 0, 0, core);
	}
}

static void start_timer(void) { xTaskCreatePinnedToCore(timer, (const char *)device, 4096, 0, 0, 0, 0); }
static void start_other(void) { device = 1; }
static void (*volatile steps[8])(void) = {start_other, start_timer, start_other, start_other, start_other, start_other, start_other, start_other};

void _start(void)
{
	for (int i = 0; i < 8; i++)
		steps[i]();
	start_idle();
}
