/* Taking over what a recorder has decided about the sites. No hook waits for that: a site is recorded until its verdict comes. */
#include "runtime.h"

/* `call hook` becomes `test $offset, %eax`, which changes only the flags, as the call did. `jmp hook` becomes `ret`.
 * Each is a change of one byte, so another thread runs either the old instruction or the new one. */
enum { CALL = 0xe8, TEST = 0xa9, JUMP = 0xe9, RETURN = 0xc3, CALL_LENGTH = 5 };

/* The kernel writes to a private copy of the page, which stays read-only. If it refuses, or may not be asked, the hook is just ignored. */
UNTRACED static void replace_opcode(long *memory, uint64_t address, uint8_t old, uint8_t opcode)
{
#ifdef __x86_64__
	if (*memory == -1 && !LOAD(tracer.is_restricted))
		innards_look_for_filters();
	if (LOAD(tracer.is_restricted))
		return;
	if (*memory == -1)
		*memory = SYSTEM(openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);
	uint8_t found = 0;
	SYSTEM(pread64, *memory, &found, 1, address);
	if (found == old) /* and not a debugger's breakpoint */
		SYSTEM(pwrite64, *memory, &opcode, 1, address);
#else
	(void)memory, (void)address, (void)old, (void)opcode;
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
			replace_opcode(&memory, entry->address[AT_HOOK] - CALL_LENGTH, CALL, TEST);
		if (VERDICT_ACTION(verdict) >= IGNORE && VERDICT_OPERAND(verdict))
			replace_opcode(&memory, entry->address[AT_FUNCTION] + VERDICT_OPERAND(verdict), JUMP, RETURN);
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
