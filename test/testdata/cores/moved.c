/* Faults after it has replaced its code with an anonymous copy, or mapped its own source many times. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int answer = 42;
int *volatile nowhere;

static int move_code(struct dl_phdr_info *module, size_t size, void *unused)
{
	for (const ElfW(Phdr) *s = module->dlpi_phdr; s < module->dlpi_phdr + module->dlpi_phnum; s++) {
		if (s->p_type != PT_LOAD || !(s->p_flags & PF_X))
			continue;
		char *start = (char *)((module->dlpi_addr + s->p_vaddr) & ~4095ul);
		size = (s->p_vaddr % 4096 + s->p_memsz + 4095) & ~4095ul;
		char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (mremap(memcpy(copy, start, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
			exit(1);
	}
	return 1; /* the program comes first, and is enough */
}

__attribute__((noinline)) int victim(void) { return *nowhere; }
__attribute__((noinline)) int outer(void) { return victim() + answer; }

int main(int count, char **words)
{
	if (strcmp(words[1], "move") == 0)
		dl_iterate_phdr(move_code, NULL);
	int file = open("moved.c", O_RDONLY);
	for (int i = atoi(words[1]); i > 0; i--)
		mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
	return outer() + 1;
}
