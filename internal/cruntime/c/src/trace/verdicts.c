/* Taking over what a recorder has decided about the sites. No hook waits for that: a site is recorded until its verdict comes. */
#include "runtime.h"

/* Turns `call hook` into `test $offset, %eax`, which changes only the flags, as the call did. That is one byte,
 * so another thread runs either instruction whole. The kernel writes to a private copy of the page, which stays read-only. */
UNTRACED static void remove_call(long *memory, uint64_t return_address)
{
#ifdef __x86_64__
	enum { CALL = 0xe8, TEST = 0xa9, LENGTH = 5 };
	if (*memory == -1)
		*memory = SYSTEM(openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);
	uint8_t opcode = 0, replacement = TEST;
	SYSTEM(pread64, *memory, &opcode, 1, return_address - LENGTH);
	if (opcode == CALL) /* and not a debugger's breakpoint */
		SYSTEM(pwrite64, *memory, &replacement, 1, return_address - LENGTH);
#else
	(void)memory, (void)return_address;
#endif
}

UNTRACED static void copy_verdicts(struct site_table *table)
{
	long memory = -1;
	for (struct site_entry *entry = table->entries; entry <= &table->entries[table->mask]; entry++) {
		struct site *site = is_live(entry) ? innards_record(SITES, entry->code >> 1) : NULL;
		uint32_t verdict = site ? LOAD(site->verdict) : entry->verdict;
		if (verdict == entry->verdict)
			continue;
		STORE(entry->verdict, verdict);
		if (VERDICT_ACTION(verdict) == REMOVE)
			remove_call(&memory, entry->address[AT_HOOK]);
	}
	if (memory >= 0)
		SYSTEM(close, memory);
}

UNTRACED void innards_take_verdicts(void)
{
	lock();
	/* During dlclose, a site's code may be gone. */
	if (!tracer.unloading) {
		STORE(tracer.verdicts, LOAD(tracer.control->verdicts));
		copy_verdicts(tracer.sites);
		innards_update_gate();
	}
	unlock();
}
