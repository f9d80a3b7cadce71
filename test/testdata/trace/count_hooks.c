/* Hooks that only count entries. At exit they print each function's address and its count. */
#include <stdint.h>
#include <stdio.h>

enum { SLOTS = 1 << 14 };

static struct {
	void *function;
	unsigned long calls;
} table[SLOTS];

void __cyg_profile_func_enter(void *function, void *caller) {
	uintptr_t slot = (uintptr_t)function % SLOTS;
	(void)caller;
	while (table[slot].function && table[slot].function != function)
		slot = (slot + 1) % SLOTS;
	table[slot].function = function;
	table[slot].calls++;
}

void __cyg_profile_func_exit(void *function, void *caller) { (void)function, (void)caller; }

__attribute__((destructor)) static void print_counts(void) {
	for (int slot = 0; slot < SLOTS; slot++)
		if (table[slot].function)
			printf("%lx %lu\n", (unsigned long)table[slot].function, table[slot].calls);
}
