/* Enough of Zephyr to create threads: one from a record in a section, and one that is named after its creation. */
#include "kernel.h"

struct thread {
	entry_t *volatile entry;
	void (*volatile start)(entry_t *, void *);
	const char *volatile name;
};
volatile unsigned device;

void z_thread_entry(entry_t *entry, void *p1)
{
	entry(p1);
	device = 0;
}

__attribute__((noipa)) void z_setup_new_thread(struct thread *t, char *stack, size_t size, entry_t *entry, void *p1, void *p2, void *p3,
	int priority, unsigned options, const char *name)
{
	t->entry = entry, t->start = z_thread_entry, t->name = name;
}

__attribute__((noipa)) struct thread *z_impl_k_thread_create(struct thread *t, char *stack, size_t size, entry_t *entry, void *p1)
{
	z_setup_new_thread(t, stack, size, entry, p1, 0, 0, 1, 0, 0);
	return t;
}

__attribute__((noipa)) void z_impl_k_thread_name_set(struct thread *t, const char *name) { t->name = name; }

static void small(void *unused) { DEEP(16); }
static void large(void *unused) { DEEP(900); }

static struct thread threads[2];
static char stacks[2560];

struct record {
	struct thread *thread;
	size_t size;
	entry_t *entry;
	const char *name;
};
__attribute__((section("records"), used)) static struct record defined = {&threads[0], 512, small, "small"};
extern struct record __start_records[], __stop_records[];

void _start(void)
{
	for (struct record *r = __start_records; r < __stop_records; r++)
		z_setup_new_thread(r->thread, stacks, r->size, r->entry, 0, 0, 0, 1, 0, r->name);
	z_impl_k_thread_name_set(z_impl_k_thread_create(&threads[1], stacks + 512, 2048, large, 0), "large");
}
