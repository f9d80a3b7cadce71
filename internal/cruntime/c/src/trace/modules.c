/* Which program or library an address is in. The loader is asked only about an address that is
 * in none of the known ones, and after dlclose. A module is recorded when a site first needs it. */
#include "runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

enum { MOST_MODULES = 4096, RECENT_RECORDS = 256, MODULE_WORDS = sizeof(struct module) / 8 };

struct loaded {
	uint64_t start, end, bias;
	uint64_t identity; /* the FNV-1a hash of the name and the build ID */
	uint64_t seen;     /* the last survey that found it */
	const char *name;
	const uint8_t *build_id;
	uint32_t build_id_size, id;
};

static struct loaded known[MOST_MODULES];
static unsigned known_count;
static uint64_t surveys;

UNTRACED static void find_build_id(struct loaded *m, const ElfW(Phdr) *segment)
{
	uint64_t pad = segment->p_align == 8 ? 7 : 3, at = m->bias + segment->p_vaddr, end = at + segment->p_memsz;
	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (const void *)at;
		uint64_t contents = (at + sizeof *note + note->n_namesz + pad) & ~pad;
		if (contents + note->n_descsz > end)
			return;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && after_prefix((const char *)(note + 1), "GNU")) {
			m->build_id = (const uint8_t *)contents;
			m->build_id_size = note->n_descsz;
		}
		at = (contents + note->n_descsz + pad) & ~pad;
	}
}

UNTRACED static struct loaded describe(const struct dl_phdr_info *info)
{
	struct loaded m = {.start = UINT64_MAX, .bias = info->dlpi_addr, .name = info->dlpi_name ? info->dlpi_name : ""};
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uint64_t start = m.bias + segment->p_vaddr, end = start + segment->p_memsz;
		if (segment->p_type == PT_NOTE)
			find_build_id(&m, segment);
		if (segment->p_type == PT_LOAD) {
			m.start = start < m.start ? start : m.start;
			m.end = end > m.end ? end : m.end;
		}
	}
	for (const char *c = m.name; *c; c++)
		m.identity = (m.identity ^ (uint8_t)*c) * 0x100000001b3;
	for (uint32_t i = 0; i < m.build_id_size; i++)
		m.identity = (m.identity ^ m.build_id[i]) * 0x100000001b3;
	return m;
}

/* The loader's lock is held here, so ours is only ever taken inside it, never around it. */
UNTRACED static int notice(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size, (void)unused;
	struct loaded m = describe(info);
	lock();
	unsigned i = 0;
	while (i < known_count && (known[i].start != m.start || known[i].end != m.end || known[i].identity != m.identity))
		i++;
	if (i < MOST_MODULES) {
		m.id = i < known_count ? known[i].id : 0;
		m.seen = LOAD(surveys);
		known[i] = m;
		known_count += i == known_count;
	}
	unlock();
	return 0;
}

UNTRACED void innards_survey_modules(void)
{
	uint64_t survey = ADD(surveys, 1);
	dl_iterate_phdr(notice, NULL);
	lock();
	for (unsigned i = known_count; i-- > 0;) {
		if (known[i].seen >= survey)
			continue;
		if (known[i].id)
			innards_forget_sites(known[i].start, known[i].end);
		known[i] = known[--known_count];
	}
	unlock();
}

/* Reads the path of the file that is mapped at an address. A line of the list starts with the
 * range, and has no slash before the path. */
UNTRACED static void find_mapped_path(uint64_t address, char *path, const char *end)
{
	static char text[1024];
	uint64_t range[2] = {0};
	unsigned field = 0;
	char *next = path;
	long fd = open_to_read("/proc/self/maps");
	if (fd < 0)
		return;
	/* The lines are in order of address, so the search ends at the first that starts too high. */
	while (range[0] <= address) {
		long size = SYSTEM(read, fd, text, sizeof text);
		if (size <= 0)
			break;
		for (const char *c = text; c < text + size && range[0] <= address; c++) {
			if (*c == '\n')
				range[0] = range[1] = field = 0;
			else if (field < 2 && (*c == '-' || *c == ' '))
				field++;
			else if (field < 2)
				range[field] = range[field] << 4 | (*c <= '9' ? *c - '0' : *c - 'a' + 10);
			else if (address < range[1] && (next > path || *c == '/') && next + 1 < end)
				*next++ = *c;
		}
	}
	SYSTEM(close, fd);
}

/* Builds that are meant to be reproducible all have one date. The hash takes the file in words, with zeros after its
 * end, at some gigabytes a second. It is 0 if the file cannot be read. */
UNTRACED static uint64_t hash_file(const char *path)
{
	static uint64_t words[4096];
	uint64_t hash = 0;
	long fd = open_to_read(path), size;
	if (fd < 0)
		return 0;
	do {
		size = SYSTEM(read, fd, words, sizeof words);
		for (long i = 0; 8 * i < size; i++) {
			long missing = 8 * (i + 1) - size;
			hash = (hash ^ (missing > 0 ? words[i] & UINT64_MAX >> 8 * missing : words[i])) * 0x9e3779b97f4a7c15;
			hash ^= hash >> 32;
		}
	} while (size == sizeof words);
	SYSTEM(close, fd);
	return size < 0 ? 0 : hash;
}

UNTRACED static void fill_record(struct module *record, const struct loaded *m)
{
	record->bias = m->bias;
	if (m->build_id && m->build_id_size <= sizeof record->build_id) {
		record->build_id_size = m->build_id_size;
		copy_bytes(record->build_id, m->build_id, m->build_id_size);
	}
	/* The loader's name may be relative to a directory that the program has since left. */
	char *end = record->path + sizeof record->path;
	find_mapped_path(m->start, record->path, end);
	if (!*record->path)
		copy_text(record->path, end, *m->name ? m->name : (const char *)auxiliary_value(AT_EXECFN));
	struct stat status = {0};
	SYSTEM(newfstatat, AT_FDCWD, record->path, &status);
	record->size = status.st_size;
	record->modified_s = status.st_mtim.tv_sec;
	record->modified_ns = status.st_mtim.tv_nsec;
	if (!record->build_id_size)
		record->contents = hash_file(record->path);
}

/* A record taken as words, which are cleared, compared and copied with no call of the C library. */
union module_words {
	struct module fields;
	volatile uint64_t words[MODULE_WORDS];
};

UNTRACED static bool is_same_record(const union module_words *a, const union module_words *b)
{
	unsigned i = 0;
	while (i < MODULE_WORDS && a->words[i] == b->words[i])
		i++;
	return i == MODULE_WORDS;
}

/* A library that comes back after dlclose gets its old record, if a new one would be the same in every byte. */
UNTRACED static uint32_t record_module(const struct loaded *m)
{
	static union module_words wanted;
	static uint32_t recent[RECENT_RECORDS], added;
	for (unsigned i = 0; i < MODULE_WORDS; i++)
		wanted.words[i] = 0;
	fill_record(&wanted.fields, m);
	for (unsigned i = 0; i < RECENT_RECORDS && recent[i]; i++) {
		const union module_words *old = innards_record(MODULES, recent[i]);
		if (old && is_same_record(old, &wanted))
			return recent[i];
	}
	uint32_t id = innards_add_record(MODULES);
	union module_words *record = innards_record(MODULES, id);
	if (!record)
		return 0;
	for (unsigned i = 0; i < MODULE_WORDS; i++)
		record->words[i] = wanted.words[i];
	recent[added++ % RECENT_RECORDS] = id;
	return id;
}

UNTRACED bool innards_module_at(uint64_t address, uint32_t *id)
{
	*id = 0;
	for (struct loaded *m = known; m < known + known_count; m++) {
		if (address < m->start || address >= m->end)
			continue;
		if (!m->id && m->start != tracer.vdso)
			m->id = record_module(m);
		*id = m->id;
		return true;
	}
	return false;
}

/* While any thread is inside dlclose the gate is shut, since a known site may then be in another library. */
UNTRACED static void count_unloading(int change)
{
	if (LOAD(tracer.mode) != RUNNING)
		return;
	struct work work = innards_begin_work();
	innards_check_pid();
	if (change < 0)
		innards_survey_modules();
	else
		innards_note_missed_libraries();
	lock();
	if (change > 0 || tracer.unloading > 0) /* the recording may have begun, or forked, inside dlclose */
		ADD(tracer.unloading, change);
	innards_update_gate();
	unlock();
	innards_end_work(work);
}

/* In a static program this takes the place of the C library's, which glibc also has under another name. It is not
 * in a file of its own, which a linker would leave in the archive if only shared libraries call it. */
#pragma weak dlsym
static int static_dlclose(void *) __attribute__((weakref("__dlclose")));

EXPORTED __attribute__((weak)) UNTRACED int dlclose(void *handle)
{
	int (*next)(void *) = dlsym ? (int (*)(void *))dlsym(RTLD_NEXT, "dlclose") : NULL;
	if (!next)
		return static_dlclose ? static_dlclose(handle) : 0;
	count_unloading(+1);
	int result = next(handle);
	count_unloading(-1);
	return result;
}
