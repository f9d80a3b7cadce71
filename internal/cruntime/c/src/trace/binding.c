/* Libraries that bind past our hooks.
 *
 * glibc has empty hooks, and a library that is opened with RTLD_DEEPBIND finds those before ours. So
 * their entries in glibc's symbol table are pointed at ours. Wrapping dlopen would be too late for
 * the library's constructors, and would change whose run path is searched.
 *
 * One that dlmopen puts in another namespace has a glibc of its own, so it is only noted as missed. */
#include "runtime.h"

#include "dynamic.h"

struct hooks {
	uint64_t enter, exit;
};

UNTRACED static bool is_glibc(const char *path)
{
	const char *name = path;
	for (const char *c = path; *c; c++)
		if (*c == '/')
			name = c + 1;
	return is_same_text(name, "libc.so.6");
}

UNTRACED static void redirect(const struct dl_phdr_info *library, ElfW(Sym) *symbol, uint64_t target)
{
	if (!symbol)
		return;
	uint64_t place = (uint64_t)&symbol->st_value, page = place & -auxiliary_value(AT_PAGESZ);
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

UNTRACED static int redirect_glibc(struct dl_phdr_info *library, size_t size, void *argument)
{
	(void)size;
	const struct hooks *ours = argument;
	if (!library->dlpi_name || !is_glibc(library->dlpi_name))
		return 0;
	redirect(library, find_symbol(library, "__cyg_profile_func_enter"), ours->enter);
	redirect(library, find_symbol(library, "__cyg_profile_func_exit"), ours->exit);
	return 1;
}

UNTRACED void innards_replace_empty_hooks(uint64_t enter, uint64_t exit)
{
	uint64_t mask = enter_guard();
	dl_iterate_phdr(redirect_glibc, &(struct hooks){enter, exit});
	leave_guard(mask);
}

/* What the loader keeps for debuggers. From version 2, which glibc 2.35 brought, there is a list of these. */
struct namespace {
	struct r_debug debug;
	const struct namespace *next;
};

UNTRACED static bool names_a_hook(const struct link_map *library)
{
	const char *names = find_address(library->l_ld, DT_STRTAB, library->l_addr);
	for (uint64_t i = 0, size = names ? find_value(library->l_ld, DT_STRSZ) : 0; i < size; i++)
		if (is_same_text(names + i, "__cyg_profile_func_enter"))
			return true;
	return false;
}

/* The first module is the program, and the loader's lock is held meanwhile. */
UNTRACED static int search_namespaces(struct dl_phdr_info *program, size_t size, void *unused)
{
	(void)size, (void)unused;
	const struct namespace *first = (const void *)find_value(find_dynamic(program), DT_DEBUG);
	if (!first || first->debug.r_version < 2)
		return 1;
	char *missed = tracer.control->missed;
	for (const struct namespace *other = first->next; other; other = other->next)
		for (const struct link_map *library = other->debug.r_map; library && !*missed; library = library->l_next)
			if (!is_glibc(library->l_name) && names_a_hook(library))
				copy_text(missed, missed + sizeof tracer.control->missed, library->l_name);
	return 1;
}

UNTRACED void innards_note_missed_libraries(void) { dl_iterate_phdr(search_namespaces, NULL); }
