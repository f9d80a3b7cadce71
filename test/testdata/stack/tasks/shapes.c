/* The ways in which programs hand a kernel their tasks. Sizes are in words. */
#include "kernel.h"

TASK(direct) TASK(wrapped) TASK(row_a) TASK(row_b) TASK(listed) TASK(changeable) TASK(local) TASK(copy) TASK(filled) TASK(shared)
TASK(asked) TASK(chosen) TASK(left) TASK(right) TASK(child) TASK(hooked) TASK(numbered) TASK(preset)

struct row {
	const char *name;
	entry_t *entry;
	uint16_t words;
	uint8_t is_wanted;
};

APART void spawn(const char *name, entry_t *entry, size_t bytes) { xTaskCreate(entry, name, bytes / WORD, 0, 1, 0); }
APART void spawn_small(entry_t *entry, const char *name) { spawn(name, entry, 72 * WORD); }
APART void spawn_row(const struct row *row) { xTaskCreate(row->entry, row->name, row->words ? row->words : 77, 0, 1, 0); }

static const struct row table[] = {{"a0", row_a, 100, 1}, {"unwanted", row_a, 101, 0}, {"b0", row_b, 102, 1}, {"a1", row_a, 103, 1}};
const struct row list[] = {{"l0", listed, 110}, {"l1", listed, 111}, {0}};
struct row variable_table[] = {{"v0", changeable, 120}, {"v1", changeable, 121}, {"v2", changeable, 0}};

APART void from_tables(void)
{
	void *handles[4];
	for (unsigned i = 0; i < sizeof table / sizeof *table; i++)
		if (table[i].is_wanted)
			xTaskCreate(table[i].entry, table[i].name, table[i].words, 0, 1, &handles[i]);
	for (const struct row *row = list; row->entry; row++)
		spawn_row(row);
	for (int i = 2; i >= 0; i--)
		spawn_row(&variable_table[i]);
}

APART void from_frame(void)
{
	struct row rows[] = {{"f0", local, 130}, {"f1", local, 131}, {"f2", local, 132}, {"f3", local, 133}, {"f4", local, 134}};
	for (int i = 0; i < 5; i++)
		spawn_row(&rows[i]);
	struct row one = {0};
	one.entry = filled, one.name = "first";
	spawn_row(&one);
	one.name = "second", one.words = 140;
	spawn_row(&one);
}

struct row reused, set_early;

APART void set_up(void) { set_early.name = "preset", set_early.entry = preset; }

APART void from_variables(void)
{
	reused.entry = shared, reused.name = "s0", reused.words = 150;
	spawn_row(&reused);
	reused.name = "s1", reused.words = 151;
	spawn_row(&reused);
	xTaskCreate(set_early.entry, set_early.name, 152, 0, 1, 0);
}

APART void ask(uint32_t *words, const char **name) { *words = 160, *name = "asked"; }
APART uint32_t usual_words(void) { return 161; }

APART void by_number(int number)
{
	switch (number) {
	case 0: spawn("zero", chosen, 170 * WORD); break;
	case 1: device = 1; spawn("one", chosen, 171 * WORD); break;
	case 2: device = 7; device = 2; break;
	case 3: spawn("three", chosen, 173 * WORD); device = 3; break;
	case 4: device += 4; break;
	case 5: device *= 5; break;
	}
}

/* Compilers make one call of the two. */
APART void either(void)
{
	if (device & 1)
		xTaskCreate(left, "left", 180, 0, 1, 0);
	else
		xTaskCreate(right, "right", 181, 0, 2, 0);
}

static void parent(void *argument)
{
	note("parent");
	spawn("child", child, 190 * WORD);
}

static void hook(void) { xTaskCreate(hooked, "hooked", 191, 0, 1, 0); }
void (*volatile start_hook)(void) = hook;

int main(void)
{
	set_up();
	xTaskCreate(direct, "direct", 64, 0, 1, 0);
	xTaskCreate(direct, 0, 65, 0, 1, 0);
	spawn_small(wrapped, "wrapped");
	from_tables();
	from_frame();
	from_variables();
	for (int i = 0; i < 3; i++)
		xTaskCreate(copy, "copy", 80, 0, 1, 0);
	char name[] = "n0";
	for (int i = 0; i < 2; i++, name[1]++)
		xTaskCreate(numbered, name, 90 + i, 0, 1, 0);

	uint32_t words;
	const char *asked_name;
	ask(&words, &asked_name);
	xTaskCreate(asked, asked_name, words, 0, 1, 0);
	xTaskCreate(asked, "usual", usual_words(), 0, 1, 0);
	by_number(0), by_number(1), by_number(3);
	either(), device++, either();
	xTaskCreate(parent, "parent", 192, 0, 1, 0);
	start_hook();
	return 0;
}
