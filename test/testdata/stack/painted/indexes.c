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
