/* Addresses that a constant takes far from their array, or that pass through arithmetic which hides them.
   Each call also has a light target that is easy to find, so that a lost one is not made up for by a later rule. */
#include "painted.h"

typedef int action(int);
typedef __UINTPTR_TYPE__ word;
struct event { int id; action *run; void *data; };

HOLDER(light, 16)
HOLDER(for_key, 600)
HOLDER(for_command, 800)
HOLDER(for_far, 1000)
HOLDER(for_member, 1200)
HOLDER(for_block, 1400)
HOLDER(for_field, 1600)
HOLDER(for_slot, 1800)
HOLDER(for_offset, 2000)

static struct event idle = {0, light};

#define FIRE(name) APART int name(const struct event *e) { return (zero ? &idle : e)->run(1) + 1; }

static action *keys[26];
APART void bind_key(unsigned char c, action *f) { keys[c - 'a'] = f; }

CASE_WANTING(stored_at_a_letter, "covered")
{
	keys[0] = light;
	bind_key('b' + zero, for_key);
	sink = keys[(zero + 1) & 15](1);
}

static const struct event commands[] = {{0, light}, {1, for_command}, {2, light}};
APART const struct event *find_command(unsigned id) { return id - 0x600 < 3 ? &commands[id - 0x600] : 0; }
FIRE(fire_command)

CASE_WANTING(found_by_a_large_number, "covered") { sink = fire_command(find_command(0x601 + zero)); }

struct event below[400] = {[0 ... 399] = {0, light}}, far[4] = {{0, light}, {1, for_far}}, above[400] = {[0 ... 399] = {0, light}};
APART int dispatch(word id) { return far[id - 200].run(1) + below[zero].run(1) + above[zero].run(1); }

CASE_WANTING(folded_into_another_array, "covered")
{
	far[zero + 2].run = light;
	sink = dispatch(201 + zero);
}

struct { long count; action *hooks[4]; char name[5]; } port = {0, {light}};
APART void set_hook(unsigned char c, action *f) { port.hooks[c - 200] = f; }

CASE_WANTING(folded_out_of_a_struct, "covered")
{
	set_hook(201 + zero, for_member);
	sink = port.hooks[(zero + 1) & 3](1);
}

static word arena[32];
char *top = (char *)arena;
APART void *take(word alignment) { return (void *)(((word)top + alignment - 1) / alignment * alignment); }
FIRE(fire_block)

CASE_WANTING(rounded_by_division, "covered")
{
	struct event *e = take(zero + sizeof(word));
	e->run = for_block;
	sink = fire_block(e);
}

struct event in_field = {0, for_field};
struct { word colour : 2, pointer : 8 * sizeof(word) - 2; } node;
APART void keep(void *p) { node.pointer = (word)p >> 2, node.colour = zero; }

CASE_WANTING(kept_in_a_bit_field, "covered")
{
	keep(&in_field);
	sink = (zero ? &idle : (struct event *)((word)node.pointer << 2))->run(1);
}

struct event pool[64], *slots[64];

__attribute__((noinline, used)) void fill_slots(struct event *first, int count)
{
	for (int i = 0; i < count; i++)
		slots[i] = first + i;
}

CASE_WANTING(made_in_a_vector, "covered")
{
	slots[9] = &idle;
	pool[9].run = for_slot;
	fill_slots(zero ? 0 : pool, 64 + zero);
	sink = slots[9]->run(1);
}

__attribute__((aligned(64))) action *page[4] = {light, light, for_offset};
APART action **within(action **start, word offset) { return (action **)((word)start | offset); }

CASE_WANTING(offset_by_or, "covered") { sink = (*within(zero ? 0 : page, zero + 2 * sizeof(word)))(1); }
