/* The first library of linked.c. */
#include "linked.h"

HOLDER(near_plain, 300)
HOLDER(in_both, 400)
HOLDER(replaced, 3000)
static HOLDER(helper, 500)
static HOLDER(first_hook, 600)
static HOLDER(in_table, 700)

int near_to_far(int x) { return far_plain(x) + 1; }
int near_to_program(int x) { return in_program(x) + 1; }
int near_to_replaced(int x) { return replaced(x) + 1; }
int near_apply(service f, int x) { return f(x) + 1; }
int near_via_far(service f, int x) { return far_apply(f, x) + 1; }
service near_lend(void) { return helper; }

static service listener;
void near_listen(service f) { listener = f; }
int near_fire(int x) { return listener(x) + 1; }

service near_hook = first_hook;
int near_through_hook(int x) { return near_hook(x) + 1; }
const service near_table[2] = {near_plain, in_table};

static HOLDER(one_choice, 800)
static service choose(void) { return one_choice; }
int near_chosen(int) __attribute__((ifunc("choose")));

HOLDER(old_version, 2000)
HOLDER(new_version, 900)
__asm__(".symver old_version, versioned@OLD\n.symver new_version, versioned@@NEW");
