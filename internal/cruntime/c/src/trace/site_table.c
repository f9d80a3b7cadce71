/* The table from a hook's three addresses to a site. Hooks read it with no lock, so an entry is
 * never reused, and a table that was outgrown is never unmapped. */
#include "runtime.h"

#include <errno.h>

/* Few enough entries are used that a hook seldom looks at two. */
enum { SPARSENESS = 4 };

UNTRACED struct site_table *innards_new_site_table(uint64_t size)
{
	struct site_table *table = map_memory(sizeof *table + size * sizeof(struct site_entry));
	if (table)
		table->mask = size - 1;
	return table;
}

UNTRACED void innards_insert_site(struct site_table *table, const uint64_t address[SITE_ADDRESSES], uint64_t code, uint32_t verdict)
{
	bool found;
	struct site_entry *entry = probe_site(table, address[AT_FUNCTION], address[AT_CALLER], address[AT_HOOK], &found);
	table->used++;
	entry->address[AT_CALLER] = address[AT_CALLER];
	entry->address[AT_HOOK] = address[AT_HOOK];
	entry->code = code;
	entry->verdict = verdict;
	STORE(entry->address[AT_FUNCTION], address[AT_FUNCTION]);
}

UNTRACED bool innards_make_room_for_site(void)
{
	struct site_table *old = tracer.sites;
	uint64_t size = old->mask + 1, live = 0;
	if (old->used * SPARSENESS < size)
		return true;
	for (uint64_t i = 0; i < size; i++)
		live += is_live(&old->entries[i]);
	/* If most entries are forgotten ones, a table of the same size will do. */
	struct site_table *table = innards_new_site_table(2 * live > old->used ? 2 * size : size);
	if (!table) {
		innards_stop(ENOMEM);
		return false;
	}
	for (uint64_t i = 0; i < size; i++)
		if (is_live(&old->entries[i]))
			innards_insert_site(table, old->entries[i].address, old->entries[i].code, old->entries[i].verdict);
	STORE(tracer.sites, table);
	innards_update_gate();
	return true;
}

UNTRACED void innards_forget_sites(uint64_t start, uint64_t end)
{
	struct site_table *table = tracer.sites;
	for (struct site_entry *entry = table->entries; entry <= &table->entries[table->mask]; entry++)
		for (int i = 0; i < SITE_ADDRESSES && is_live(entry); i++)
			if (entry->address[i] >= start && entry->address[i] < end)
				STORE(entry->address[AT_FUNCTION], FORGOTTEN);
}
