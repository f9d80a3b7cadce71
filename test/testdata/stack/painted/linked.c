/* Calls into two shared libraries and the C library, which call back. */
#include "linked.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

HOLDER(in_program, 1100)
HOLDER(replaced, 200)
static HOLDER(helper, 1200)
static HOLDER(passed_twice, 1300)
static HOLDER(listening, 1400)
static HOLDER(second_hook, 1500)

int versioned(int), as_it_was(int);
__asm__(".symver as_it_was, versioned@OLD");

CASE(plain_call) { sink = near_plain(1); }
CASE(library_to_library) { sink = near_to_far(1); }
CASE(library_to_program) { sink = near_to_program(1); }
CASE(first_definition) { sink = in_both(1); }
CASE(interposed_by_program) { sink = near_to_replaced(1); }
CASE(indirect_function) { sink = near_chosen(1); }
CASE(default_version) { sink = versioned(1); }
CASE(older_version) { sink = as_it_was(1); }

CASE_WANTING(callback, "near") { sink = near_apply(helper, 1); }
CASE_WANTING(callback_through_two, "near") { sink = near_via_far(passed_twice, 1); }
CASE_WANTING(callback_that_is_kept, "near") { near_listen(listening); sink = near_fire(1); }
CASE_WANTING(pointer_from_library, "near") { sink = near_lend()(1); }
CASE_WANTING(table_of_library, "near") { sink = near_table[(zero + 1) & 1](1); }
CASE_WANTING(first_value_of_hook, "via:first_hook") { sink = near_hook(1); }
CASE_WANTING(hook_set_by_program, "near")
{
	service old = near_hook;
	near_hook = second_hook;
	sink = near_through_hook(1);
	near_hook = old;
}

static int compare(const void *a, const void *b)
{
	HOLD(5000);
	return *(const int *)a - *(const int *)b;
}

static char text[64] = "text";

CASE_WANTING(length_of_string, "known") { sink = strlen(text); }
CASE_WANTING(printing, "honest") { sink = snprintf(text, sizeof text, "%d", zero); }
static int differs(const void *a, const void *b)
{
	HOLD(1600);
	return a != b;
}

CASE_WANTING(searching, "near")
{
	size_t count = 2;
	sink = lfind(text + 1, text, &count, 1, differs) != 0;
}

CASE_WANTING(sorting, "covered")
{
	int numbers[2] = {zero, 1};
	qsort(numbers, 2, sizeof *numbers, compare);
}
