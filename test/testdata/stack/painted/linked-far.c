/* The second library of linked.c. */
#include "linked.h"

HOLDER(far_plain, 1000)
HOLDER(in_both, 4000)

int far_apply(service f, int x) { return f(x) + 1; }
