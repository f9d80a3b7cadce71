/* What linked.c and its two libraries share. */
#include "painted.h"

typedef int (*service)(int);

int near_plain(int), near_to_far(int), near_apply(service, int), near_fire(int), near_to_program(int);
int near_to_replaced(int), near_chosen(int), near_through_hook(int), near_via_far(service, int);
int in_both(int), replaced(int), in_program(int), far_plain(int), far_apply(service, int);
void near_listen(service);
service near_lend(void);
extern service near_hook;
extern const service near_table[2];
