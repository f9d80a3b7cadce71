/* glibc has empty hooks, and a library that is opened with RTLD_DEEPBIND finds those before ours. So
 * their entries in glibc's symbol table are pointed at ours. Wrapping dlopen would be too late for
 * the library's constructors, and would change whose run path is searched. */
#include "runtime.h"

#include <link.h>
#include <sys/auxv.h>

struct symbol_table {
	ElfW(Sym) *symbols;
	const char *names;
	const uint32_t *hash;
};

struct hooks {
	uint64_t enter, exit;
};

UNTRACED static bool is_same(const char *a, const char *b)
{
	const char *rest = after_prefix(a, b);
	return rest && !*rest;
}

UNTRACED static bool is_glibc(const char *path)
{
	const char *name = path;
	for (const char *c = path; *c; c++)
		if (*c == '/')
			name = c + 1;
	return is_same(name, "libc.so.6");
}

UNTRACED static struct symbol_table find_table(const struct dl_phdr_info *library)
{
	struct symbol_table table = {0};
	for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
		if (segment->p_type != PT_DYNAMIC)
			continue;
		for (const ElfW(Dyn) *entry = (const void *)(library->dlpi_addr + segment->p_vaddr); entry->d_tag != DT_NULL; entry++) {
			/* The loader adds the bias to these, unless the section is read-only. */
			uint64_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < library->dlpi_addr ? library->dlpi_addr : 0);
			if (entry->d_tag == DT_SYMTAB)
				table.symbols = (ElfW(Sym) *)address;
			else if (entry->d_tag == DT_STRTAB)
				table.names = (const char *)address;
			else if (entry->d_tag == DT_GNU_HASH)
				table.hash = (const uint32_t *)address;
		}
	}
	return table;
}

/* A GNU hash table is four words, a Bloom filter, buckets, and chains whose last word is odd. */
UNTRACED static ElfW(Sym) *find_symbol(const struct symbol_table *table, const char *name)
{
	uint32_t bucket_count = table->hash[0], first_symbol = table->hash[1], filter_size = table->hash[2];
	const uint32_t *buckets = table->hash + 4 + 2 * filter_size, *chains = buckets + bucket_count;
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t i = buckets[hash % bucket_count]; i != 0; i++) {
		if (is_same(table->names + table->symbols[i].st_name, name))
			return &table->symbols[i];
		if (chains[i - first_symbol] & 1)
			break;
	}
	return NULL;
}

UNTRACED static void redirect(const struct dl_phdr_info *library, ElfW(Sym) *symbol, uint64_t target)
{
	if (!symbol)
		return;
	uint64_t place = (uint64_t)&symbol->st_value, page = place & -getauxval(AT_PAGESZ);
	for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
		if (segment->p_type != PT_LOAD || place - library->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
			continue;
		int rights = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
		if (SYSTEM(mprotect, page, 1, rights | PROT_WRITE) == 0) {
			symbol->st_value = target - library->dlpi_addr;
			SYSTEM(mprotect, page, 1, rights);
		}
	}
}

UNTRACED static int visit(struct dl_phdr_info *library, size_t size, void *argument)
{
	(void)size;
	const struct hooks *ours = argument;
	if (!library->dlpi_name || !is_glibc(library->dlpi_name))
		return 0;
	struct symbol_table table = find_table(library);
	if (table.symbols && table.names && table.hash) {
		redirect(library, find_symbol(&table, "__cyg_profile_func_enter"), ours->enter);
		redirect(library, find_symbol(&table, "__cyg_profile_func_exit"), ours->exit);
	}
	return 1;
}

UNTRACED void innards_replace_empty_hooks(uint64_t enter, uint64_t exit)
{
	uint64_t mask = enter_guard();
	dl_iterate_phdr(visit, &(struct hooks){enter, exit});
	leave_guard(mask);
}
