/* Indexes that lead out of what the code seems to address. */
#include "painted.h"

typedef int action(int);

HOLDER(light_action, 16)
HOLDER(other_action, 40)
HOLDER(heavy_action, 800)

volatile long minus_three = -3, three = 3;

action *const before_all[] = {light_action, heavy_action, light_action, other_action};
action *const in_between[] = {light_action, other_action, other_action, light_action};
action *const after_all[] = {other_action, light_action, light_action, heavy_action};

APART int use_all(unsigned i) { return before_all[i & 3](1) + in_between[i & 3](1) + after_all[i & 3](1); }

CASE_WANTING(index_back_from_the_end, "covered") { sink = before_all[4 + minus_three](1); }
CASE_WANTING(index_less_a_constant, "covered") { sink = after_all[three + three + 1 - 4](1); }

APART int count_around(long from_middle)
{
	volatile short counts[50];
	counts[25 + from_middle] = 1;
	return counts[25];
}

CASE_WANTING(red_zone_below_the_index, "bound") { sink = count_around(8 * minus_three - 1); }

/* The linker gathers these, in an order of its own. */
struct driver { const char *name; action *start; };
#define DRIVERS __attribute__((used, section("drivers"), aligned(sizeof(void *))))
static const struct driver buses[] DRIVERS = {{"i2c", light_action}, {"spi", other_action}};
static const struct driver disks[] DRIVERS = {{"sd", heavy_action}};
static const struct driver ports[] DRIVERS = {{"uart", light_action}, {"usb", other_action}};
extern const struct driver __start_drivers[], __stop_drivers[];

CASE_WANTING(list_stepped_through, "covered")
{
	for (const struct driver *d = __start_drivers; d < __stop_drivers; d++)
		sink = d->start(1);
}

CASE_WANTING(list_indexed, "covered")
{
	for (long i = zero; i < three + 2; i++)
		sink = __start_drivers[i].start(1);
}

HOLDER(only_added_to, 1500)

CASE_WANTING(address_with_an_addend, "covered") { sink = ((action *)((char *)only_added_to + (long)zero))(1); }

/* The code chooses among tables, and then indexes the one that it chose. */
action *variable_actions[] = {heavy_action, heavy_action};
static action *late_actions[2];
static const struct { action *near[2]; long between[600]; action *far[2]; } spread = {
	{light_action, other_action}, {1}, {heavy_action, heavy_action}};
static action *const near_actions[] = {light_action, other_action};
const long between_actions[600] = {1};
static action *const far_actions[] = {heavy_action, heavy_action};

CASE_WANTING(chosen_constant_or_variable, "covered") { sink = (zero ? near_actions : variable_actions)[zero & 1](1); }
CASE_WANTING(chosen_far_apart, "covered") { sink = (zero ? near_actions : far_actions)[zero & 1](1); }
CASE_WANTING(chosen_in_one_object, "covered") { sink = (zero ? spread.near : spread.far)[zero & 1](1); }

CASE_WANTING(chosen_then_checked, "covered")
{
	late_actions[0] = late_actions[1] = heavy_action;
	action *const *table = near_actions;
	if (!zero) {
		sink = 1;
		table = late_actions;
	}
	unsigned i = zero;
	if (i < 2)
		sink = table[i](1);
}

CASE_WANTING(chosen_in_a_loop, "covered")
{
	action *const *table = near_actions;
	for (long turn = 0; turn < three; turn++) {
		sink = table[zero & 1](1);
		table = variable_actions;
	}
}
