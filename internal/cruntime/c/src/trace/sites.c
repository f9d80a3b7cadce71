/* The table from a hook's three addresses to a site. Hooks read it with no lock, so an entry is
 * never reused, and a table that was outgrown is never unmapped. */
#include "runtime.h"

#include <errno.h>

#define FORGOTTEN UINT64_MAX

/* Few enough entries are used that a hook seldom looks at two. */
enum { SPARSENESS = 4 };

UNTRACED struct site_table *innards_new_site_table(uint64_t size)
{
	struct site_table *table = map_memory(sizeof *table + size * sizeof(struct site_entry));
	if (table)
		table->mask = size - 1;
	return table;
}

INLINE struct site_entry *probe(struct site_table *table, const uint64_t address[SITE_ADDRESSES], bool *found)
{
	return probe_site(table, address[AT_FUNCTION], address[AT_CALLER], address[AT_HOOK], found);
}

INLINE bool is_live(const struct site_entry *entry)
{
	return entry->address[AT_FUNCTION] != 0 && entry->address[AT_FUNCTION] != FORGOTTEN;
}

UNTRACED static void insert(struct site_table *table, const uint64_t address[SITE_ADDRESSES], uint64_t code)
{
	bool found;
	struct site_entry *entry = probe(table, address, &found);
	table->used++;
	entry->address[AT_CALLER] = address[AT_CALLER];
	entry->address[AT_HOOK] = address[AT_HOOK];
	entry->code = code;
	STORE(entry->address[AT_FUNCTION], address[AT_FUNCTION]);
}

UNTRACED static bool make_room(void)
{
	struct site_table *old = tracer.sites;
	uint64_t size = old->mask + 1, live = 0;
	if (old->used * SPARSENESS < size)
		return true;
	for (uint64_t i = 0; i < size; i++)
		live += is_live(&old->entries[i]);
	struct site_table *table = innards_new_site_table(2 * live > old->used ? 2 * size : size);
	if (!table) {
		innards_stop(ENOMEM);
		return false;
	}
	for (uint64_t i = 0; i < size; i++)
		if (is_live(&old->entries[i]))
			insert(table, old->entries[i].address, old->entries[i].code);
	STORE(tracer.sites, table);
	innards_update_gate();
	return true;
}

UNTRACED static uint64_t add_site(const struct site *site)
{
	uint32_t id = make_room() ? innards_add_record(SITES) : 0;
	struct site *record = innards_record(SITES, id);
	if (!record)
		return 0;
	*record = *site;
	insert(tracer.sites, site->address, (uint64_t)id << 1);
	return (uint64_t)id << 1;
}

/* Returns whether each address is in a known module. */
UNTRACED static bool place(struct site *site)
{
	/* Not a loop: gcc 12 at -O1 takes that for free of effects, and drops a call whose result is unused. */
	bool placed = innards_module_at(site->address[AT_FUNCTION], &site->module[AT_FUNCTION]);
	placed &= innards_module_at(site->address[AT_CALLER], &site->module[AT_CALLER]);
	placed &= innards_module_at(site->address[AT_HOOK], &site->module[AT_HOOK]);
	return placed;
}

UNTRACED uint64_t innards_intern_site(const uint64_t address[SITE_ADDRESSES])
{
	struct site site = {.address = {address[AT_FUNCTION], address[AT_CALLER], address[AT_HOOK]}};
	/* While one thread unloads a library, another may already have loaded one in its place. */
	if (LOAD(tracer.unloading))
		innards_survey_modules();
	lock();
	if (!place(&site)) {
		unlock();
		innards_survey_modules();
		lock();
		place(&site);
	}
	bool found;
	struct site_entry *entry = probe(tracer.sites, address, &found);
	uint64_t code = found ? entry->code : add_site(&site);
	unlock();
	return code;
}

UNTRACED void innards_forget_sites(uint64_t start, uint64_t end)
{
	struct site_table *table = tracer.sites;
	for (struct site_entry *entry = table->entries; entry <= &table->entries[table->mask]; entry++)
		for (int i = 0; i < SITE_ADDRESSES && is_live(entry); i++)
			if (entry->address[i] >= start && entry->address[i] < end)
				STORE(entry->address[AT_FUNCTION], FORGOTTEN);
}
