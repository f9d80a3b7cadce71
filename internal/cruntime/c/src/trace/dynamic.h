/* The dynamic section and the symbols of a module in memory. */
#ifndef INNARDS_TRACE_DYNAMIC_H
#define INNARDS_TRACE_DYNAMIC_H

#include "runtime.h"

#include <link.h>

INLINE const ElfW(Dyn) *find_dynamic(const struct dl_phdr_info *library)
{
	for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++)
		if (segment->p_type == PT_DYNAMIC)
			return (const void *)(library->dlpi_addr + segment->p_vaddr);
	return NULL;
}

INLINE uint64_t find_value(const ElfW(Dyn) *entry, int64_t tag)
{
	for (; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader has added the bias, unless the section is read-only. */
INLINE void *find_address(const ElfW(Dyn) *dynamic, int64_t tag, uint64_t bias)
{
	uint64_t address = find_value(dynamic, tag);
	return (void *)(address && address < bias ? address + bias : address);
}

/* A GNU hash table is four words, a Bloom filter, buckets, and chains whose last word is odd.
 * A vDSO may have only the older table, whose second word counts the symbols. */
INLINE ElfW(Sym) *find_symbol(const struct dl_phdr_info *library, const char *name)
{
	const ElfW(Dyn) *dynamic = find_dynamic(library);
	ElfW(Sym) *symbols = find_address(dynamic, DT_SYMTAB, library->dlpi_addr);
	const char *names = find_address(dynamic, DT_STRTAB, library->dlpi_addr);
	const uint32_t *table = find_address(dynamic, DT_GNU_HASH, library->dlpi_addr);
	if (!symbols || !names)
		return NULL;
	if (!table) {
		const uint32_t *older = find_address(dynamic, DT_HASH, library->dlpi_addr);
		for (uint32_t i = 1; older && i < older[1]; i++)
			if (symbols[i].st_shndx != SHN_UNDEF && is_same_text(names + symbols[i].st_name, name))
				return &symbols[i];
		return NULL;
	}
	uint32_t bucket_count = table[0], first_symbol = table[1], filter_size = table[2];
	const uint32_t *buckets = table + 4 + 2 * filter_size, *chains = buckets + bucket_count;
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t i = buckets[hash % bucket_count]; i != 0; i++) {
		if (is_same_text(names + symbols[i].st_name, name))
			return &symbols[i];
		if (chains[i - first_symbol] & 1)
			break;
	}
	return NULL;
}

#endif
