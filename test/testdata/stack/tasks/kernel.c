/* With LIST it runs each task at once, and prints its function, name and words. Otherwise it only keeps what it is given. */
#include "kernel.h"

volatile unsigned device;

#ifdef LIST
#include <stdio.h>
static const char *task_name;
static unsigned task_words;

void note(const char *function) { printf("%s %s %u\n", function, task_name ? task_name : "-", task_words); }

long xTaskCreate(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void **handle)
{
	task_name = name, task_words = words;
	entry(argument);
	return 1;
}
#else
static volatile uintptr_t kept[5];

APART void note(const char *function) { kept[0] = (uintptr_t)function; }

APART long xTaskCreate(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void **handle)
{
	kept[0] = priority, kept[1] = (uintptr_t)entry, kept[2] = (uintptr_t)name, kept[3] = words, kept[4] = (uintptr_t)argument;
	__asm__ volatile("" : : "r"(argument) : "memory");
	if (handle)
		*handle = (void *)kept;
	return device;
}
#endif

#if !__STDC_HOSTED__
int main(void);
__attribute__((used)) void _start(void) { main(); }

__attribute__((used)) void *memset(void *to, int byte, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = byte;
	return to;
}

__attribute__((used)) void *memcpy(void *to, const void *from, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
	return to;
}
#endif
