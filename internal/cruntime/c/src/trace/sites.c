/* Recording a site when a hook first meets it: its three addresses, and the module that each is in. */
#include "runtime.h"

#include <errno.h>

/* Returns its code, which is its ID with room for the bit that marks an exit. */
UNTRACED static uint64_t add_site(const struct site *site, bool leaving)
{
	uint32_t id = innards_make_room_for_site() ? innards_add_record(SITES) : 0;
	struct site *record = innards_record(SITES, id);
	if (!record)
		return 0;
	*record = *site;
	uint64_t key[SITE_ADDRESSES] = {site->address[AT_FUNCTION], site->address[AT_CALLER], site->address[AT_HOOK]};
	if (innards_ask_for_plan(record, leaving))
		key[AT_FUNCTION] = planned(key[AT_FUNCTION]);
	innards_insert_site(tracer.sites, key, (uint64_t)id << 1, RECORD);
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

/* The first function of a fiber often has a made-up return address, such as 0. */
UNTRACED static uint32_t classify_stray(uint64_t address)
{
	/* A futex that wakes nobody has the kernel compare a word, which may not be there to read. */
	const int compare = 4 | 128; /* FUTEX_CMP_REQUEUE_PRIVATE */
	uint32_t other = 0;
	long result = SYSTEM(futex, address & -4, compare, 0, 0, &other, SIGNAL_RETURN_START);
	if (result == -EFAULT)
		return STRAY_UNMAPPED;
	return result == -EAGAIN ? STRAY_GENERATED : STRAY_SIGNAL_RETURN;
}

UNTRACED uint64_t innards_intern_site(const uint64_t address[SITE_ADDRESSES], bool leaving)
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
		if (!site.module[AT_CALLER])
			site.stray_caller = classify_stray(address[AT_CALLER]);
	}
	/* Another thread may have added it since the hook looked. */
	uint64_t code = find_code(address[AT_FUNCTION], address[AT_CALLER], address[AT_HOOK]);
	if (!code)
		code = add_site(&site, leaving);
	unlock();
	return code;
}
