/* Zephyr's start on a Cortex-M, with assertions: it copies its variables, jumps to the main thread, and creates the others there. */
#include "kernel.h"

#define WHOLE __attribute__((noipa))

volatile unsigned device;
static void *volatile kept[2];
static char stacks[3][1024];

WHOLE void *memcpy(void *to, const void *from, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
	return to;
}

WHOLE void assert_post_action(void) { __asm__ volatile("svc 2"); }
WHOLE void z_thread_entry(entry_t *entry, void *p1) { entry(p1); }

WHOLE void z_setup_new_thread(void *thread, char *stack, size_t size, entry_t *entry, void *p1, void *p2, void *p3,
	int priority, unsigned options, const char *name)
{
	kept[0] = entry, kept[1] = z_thread_entry;
}

static void work_queue_main(void *unused) { device = 1; }
static void sensor(void *unused) { device = 2; }

/* A compiler that knows that a failed assertion ends the thread lets that path run into the other, as this assembly does. */
WHOLE void k_work_queue_start(char *stack, size_t size)
{
	register size_t r2 __asm__("r2") = size;
	__asm__ volatile("cmp %1, #0; bne 1f; bl assert_post_action; 1:" : "+r"(r2) : "r"(device) : "cc", "lr");
	z_setup_new_thread(0, stack, r2, work_queue_main, 0, 0, 0, 1, 0, "queue");
}

struct record {
	size_t size;
	entry_t *entry;
	const char *name;
} _k_thread_data_sensor = {512, sensor, "sensor"};

static void bg_thread_main(void *argument)
{
	struct record *r = &_k_thread_data_sensor;
	if (argument)
		assert_post_action();
	z_setup_new_thread(0, stacks[1], r->size, r->entry, 0, 0, 0, 1, 0, r->name);
	k_work_queue_start(stacks[2], 768);
}

WHOLE void arch_switch_to_main_thread(char *top, entry_t *entry)
{
#ifdef PLANTS
	kept[1] = z_thread_entry;
#endif
	__asm__ volatile("mov r4, %1; msr psp, %0; mov r0, r4; movs r1, #0; ldr r4, =z_thread_entry; bx r4; .ltorg" : : "r"(top), "r"(entry) : "r4");
	__builtin_unreachable();
}

extern char data_start[], data_size[], data_load[];

void _start(void)
{
	memcpy(data_start, data_load, (size_t)data_size);
	z_setup_new_thread(0, stacks[0], 1024, bg_thread_main, 0, 0, 0, 1, 0, "main");
	arch_switch_to_main_thread(stacks[0] + 1024, bg_thread_main);
}
