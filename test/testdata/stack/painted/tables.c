/* Calls through pointers. A function that takes far more stack has its address in a table next to
   the others, so a bound that reads past a table, or falls back to every pointer, is too high. */
#include "painted.h"

#if CONSTANT_POINTERS
typedef int handler(int);

HOLDER(handle_small, 24)
HOLDER(handle_medium, 200)
HOLDER(handle_large, 600)
HOLDER(handle_never, 5000)

#define COUNT(table) (sizeof(table) / sizeof *(table))

handler *const decoy_before[] = {handle_never, handle_never};
handler *const handlers[] = {handle_small, handle_medium, handle_small, handle_large};
handler *const decoy_after[] = {handle_never, handle_never};
handler *const *decoys[] = {decoy_before, decoy_after};

APART int call_checked(unsigned i) { return i < COUNT(handlers) ? handlers[i](1) + zero : 0; }
APART int call_masked(unsigned i) { return handlers[i & 3](1) + zero; }
APART int call_unchecked(unsigned i) { return handlers[i](1) + zero; }
APART int call_in_tail(unsigned i) { return handlers[i % COUNT(handlers)](1); }
APART int call_chosen(unsigned i) { return (i & 1 ? handle_large : handle_small)(1) + zero; }

static handler *const matrix[2][3] = {{handle_small, handle_medium, handle_small}, {handle_medium, handle_small, handle_large}};

APART int call_in_matrix(unsigned i) { return matrix[i & 1][i > 2 ? 2 : i](1) + zero; }

static const struct command {
	const char *name;
	short code;
	handler *run;
} commands[] = {{"a", 0, handle_small}, {"b", 1, handle_medium}, {"c", 2, handle_small}, {"d", 5, handle_medium}, {"e", 3, handle_large}};

APART int call_member(unsigned i) { return i < COUNT(commands) ? commands[i + (i == 3)].run(1) + zero : 0; }

APART int call_found(unsigned code)
{
	for (const struct command *c = commands; c < commands + COUNT(commands); c++)
		if (c->code == (short)code)
			return c->run(1) + zero;
	return 0;
}

#define EVERY_INDEX(name, function) \
	CASE(name) \
	{ \
		for (unsigned i = zero; i < 4; i++) \
			sink = function(i); \
	}
EVERY_INDEX(table_with_checked_index, call_checked)
EVERY_INDEX(table_with_masked_index, call_masked)
EVERY_INDEX(table_with_unchecked_index, call_unchecked)
EVERY_INDEX(table_in_tail_call, call_in_tail)
EVERY_INDEX(choice_of_two_functions, call_chosen)
EVERY_INDEX(table_of_two_dimensions, call_in_matrix)
EVERY_INDEX(table_of_structs, call_member)
EVERY_INDEX(table_of_structs_searched, call_found)

CASE(table_looped_over)
{
	for (unsigned i = 0; i < COUNT(handlers); i++)
		sink = handlers[i](1);
}

/* The compiler folds a subtraction into the address of the table, which may then be that of its neighbour. */
static handler *const first_pair[] = {handle_small, handle_large};
static handler *const second_pair[] = {handle_small, handle_medium};
static handler *const third_pair[] = {handle_medium, handle_large};

APART int call_second(long i) { return second_pair[i](1) + zero; }
APART int call_first_folded(long i) { return i >= 2 ? first_pair[i - 2](1) + zero : 0; }
APART int call_third_folded(long i) { return third_pair[i - 2](1) + zero; }
APART int call_from_end(long i) { return (first_pair + 2)[-i](1) + zero; }

CASE_WANTING(table_with_folded_index, "covered")
{
	sink = call_first_folded(zero + 3);
}

CASE_WANTING(table_with_folded_unchecked_index, "covered")
{
	sink = call_third_folded(zero + 3) + call_second(zero);
}

CASE_WANTING(table_indexed_from_its_end, "covered")
{
	sink = call_from_end(zero + 1);
}

/* What limits one element of an array says nothing of another. */
unsigned char choices[] = {0, 0, 0, 3};

APART int call_after_other_check(long i) { return choices[i] < 2 ? handlers[choices[3 * i]](1) + zero : 0; }

CASE_WANTING(table_after_check_of_other_index, "covered")
{
	sink = call_after_other_check(zero + 1);
}

static handler *const until_null[] = {handle_small, handle_medium, handle_small, handle_medium, handle_large, 0};

CASE(table_ended_by_null)
{
	for (handler *const *h = until_null; *h; h++)
		sink = (*h)(1);
}

CASE_WANTING(table_chosen_and_walked, "covered")
{
	static handler *const one[] = {handle_small, 0}, *const two[] = {handle_small, handle_medium, 0}, *const three[] = {handle_large, 0};
	for (handler *const *h = zero == 1 ? one : zero == 2 ? two : three; *h; h++)
		sink = (*h)(1);
}

/* What these hold when the program starts is not what they hold at the call. */
handler *changing = handle_small;
handler *changing_table[] = {handle_small, handle_small, handle_small};

APART void change(handler **pointer) { *pointer = zero ? handle_small : handle_large; }

CASE_WANTING(writable_pointer, "assumed")
{
	change(&changing);
	sink = changing(1);
}

CASE_WANTING(writable_table, "assumed")
{
	change(&changing_table[1]);
	sink = changing_table[(zero + 1) & 1](1);
}

CASE_WANTING(pointer_changed_on_stack, "covered")
{
	handler *local = handle_small;
	change(&local);
	sink = local(1);
}

CASE_WANTING(array_changed_on_stack, "covered")
{
	handler *local[2] = {handle_small, handle_small};
	local[zero + 1] = handle_large;
	sink = local[1](1);
}
#endif
